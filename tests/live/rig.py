"""A private JACK server with a dummy clock, and stream-asa running on it."""

import os
import signal
import subprocess
import uuid
from contextlib import ExitStack, closing

import numpy as np
import psutil

from tests.helpers import COMMAND, wait_for


class Server:
    """Runs in sync mode, where the server waits for late clients and so loses no audio."""

    def __init__(self, folder, rate, period, inputs, outputs):
        self.folder, self.name = folder, f"asa-{uuid.uuid4().hex[:8]}"
        (folder / "alsa.conf").write_text("pcm.default { type hw card 31 }")  # hides real cards
        self.env = os.environ | {
            "JACK_DEFAULT_SERVER": self.name,
            "JACK_NO_START_SERVER": "1",
            "JACK_NO_AUDIO_RESERVATION": "1",
            "XDG_RUNTIME_DIR": str(folder),
            "ALSA_CONFIG_PATH": str(folder / "alsa.conf"),
        }
        options = f"-r -S -t 200 -d dummy -r {rate} -p {period} -C {inputs} -P {outputs}".split()
        quiet = {"env": self.env, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._jackd = subprocess.Popen(["jackd", "-n", self.name, *options], **quiet)
        subprocess.run(["jack_wait", "-s", self.name, "-w", "-t", "20"], check=True, **quiet)

    def stop(self):
        self._jackd.terminate()
        self._jackd.wait()

    def loop(self, audio, outputs, channel=1):
        """Feeds stream-asa's input from its next block on, and records its outputs in step."""
        import jack

        recorded = np.zeros((outputs, len(audio) + 8192), np.float32)
        padded = np.pad(audio, (0, 8192))
        state = {"armed": False, "span": None, "fed": 0, "done": False}
        with ExitStack() as stack:
            # One client doing both would be a feedback loop, which JACK delays by a block.
            feeder, recorder = (
                stack.enter_context(
                    closing(jack.Client(n, no_start_server=True, servername=self.name))
                )
                for n in ("feeder", "recorder")
            )
            source = feeder.outports.register("out")
            sinks = [recorder.inports.register(f"in{n}") for n in range(outputs)]

            @feeder.set_process_callback
            def feed(frames):
                start, state["span"] = state["fed"], None
                source.get_array()[:] = 0
                if state["armed"] and start < len(audio):
                    source.get_array()[:] = padded[start : start + frames]
                    state["span"], state["fed"] = slice(start, start + frames), start + frames

            @recorder.set_process_callback
            def record(frames):
                if span := state["span"]:
                    recorded[:, span] = [sink.get_array() for sink in sinks]
                    state["done"] = span.stop >= len(audio)

            feeder.activate()
            recorder.activate()
            feeder.connect(source, f"PortAudio:in_{channel - 1}")
            for n, sink in enumerate(sinks):
                recorder.connect(f"PortAudio:out_{n}", sink)
            connected_at = feeder.last_frame_time
            wait_for(lambda: feeder.last_frame_time > connected_at + 8192)
            state["armed"] = True
            wait_for(lambda: state["done"])
        return recorded[:, : len(audio)]


class Run:
    """`stream-asa run`, piped, in a process group of its own."""

    def __init__(self, server, arguments, stdin):
        self._out, self._err = (server.folder / f"{uuid.uuid4().hex}.txt" for _ in range(2))
        with open(self._out, "w") as out, open(self._err, "w") as err:
            self.process = subprocess.Popen(
                [*COMMAND, "run", *arguments],
                env=server.env,
                stdin=stdin,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )

    @property
    def stdout(self):
        return self._out.read_text()

    @property
    def stderr(self):
        return self._err.read_text()

    def engine(self):
        return wait_for(psutil.Process(self.process.pid).children)[0]

    def playing(self):
        wait_for(lambda: "dropouts" in self.stdout or self.process.poll() is not None, 240)
        assert self.process.poll() is None, self.stderr
        return self

    def ctrl_c(self):
        os.killpg(self.process.pid, signal.SIGINT)
        return self.process.wait(10)
