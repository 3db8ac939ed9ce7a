import ctypes.util
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from tests.live.rig import LoopServer
from tools.stage.rig import WAITS_FOR_CLIENTS, Controller, Run


@pytest.fixture
def cleanup():
    if not (shutil.which("jackd") and ctypes.util.find_library("portaudio")):
        pytest.skip("needs jackd and PortAudio; see docs/development.md")
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def jack_server(cleanup, tmp_path):
    def start(rate=48_000, period=256, inputs=1, outputs=8):
        server = LoopServer(tmp_path, WAITS_FOR_CLIENTS, rate, period, inputs, outputs)
        cleanup.callback(server.stop)
        return server

    return start


@pytest.fixture
def run(cleanup):
    def start(server, *arguments, settings=(), stdin=subprocess.DEVNULL, command="run"):
        running = Run(server, [command, *arguments, *(f"--set={line}" for line in settings)], stdin)
        cleanup.callback(running.ctrl_c)
        return running

    return start


@pytest.fixture
def controller(cleanup):
    def plug_in(server, name="pad"):
        device = Controller(server, name)
        cleanup.callback(device.close)
        return device

    return plug_in


@pytest.fixture
def preset(tmp_path):
    """Saves a preset that processes inside the callback, where the server waits for it."""

    def save(text, name="show.yaml", buffer_ms=0):
        (tmp_path / name).write_text(f"audio: {{buffer_ms: {buffer_ms}}}\n{text}\n")
        return tmp_path / name

    return save


@pytest.fixture
def server(jack_server, faulty_plugins):
    server = jack_server()
    server.env |= faulty_plugins
    return server
