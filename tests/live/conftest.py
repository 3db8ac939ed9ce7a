import ctypes.util
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from tests.live.rig import Run, Server


@pytest.fixture
def cleanup():
    if not (shutil.which("jackd") and ctypes.util.find_library("portaudio")):
        pytest.skip("needs jackd and PortAudio; see docs/development.md")
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def jack_server(cleanup, tmp_path):
    def start(rate=48_000, period=256, inputs=1, outputs=8):
        server = Server(tmp_path, rate, period, inputs, outputs)
        cleanup.callback(server.stop)
        return server

    return start


@pytest.fixture
def run(cleanup):
    def start(server, *arguments, settings=(), stdin=subprocess.DEVNULL):
        running = Run(server, [*arguments, *(f"--set={line}" for line in settings)], stdin)
        cleanup.callback(lambda: running.process.poll() is None and running.ctrl_c())
        return running

    return start
