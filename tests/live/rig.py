"""A private JACK server with a dummy clock, and stream-asa running on it."""

import os
import signal
import subprocess
import uuid
from collections import deque
from contextlib import ExitStack, closing

import numpy as np
import psutil

from tests.helpers import COMMAND, RATE, level_db, sine, wait_for

HALVES = "chain: [{plugin: halves}]\n"
TONE = 0.5 * sine(200, 2 * RATE)


def gain_db(output):
    """Of the tone, at its end."""
    return level_db(output[-9_600:]) - level_db(TONE)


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
        self._options = f"-r -S -t 200 -d dummy -r {rate} -p {period} -C {inputs} -P {outputs}"
        self.start()

    def start(self):
        options = self._options.split()
        quiet = {"env": self.env, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._jackd = subprocess.Popen(["jackd", "-n", self.name, *options], **quiet)
        subprocess.run(["jack_wait", "-s", self.name, "-w", "-t", "20"], check=True, **quiet)

    def stop(self):
        self._jackd.terminate()
        self._jackd.wait()

    def loop(self, audio, outputs, channel=1, meanwhile=lambda: None):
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
            meanwhile()
            wait_for(lambda: state["done"])
        return recorded[:, : len(audio)]


class Run:
    """`stream-asa run`, piped, in a process group of its own."""

    def __init__(self, server, arguments, stdin, command="run"):
        self._out, self._err = (server.folder / f"{uuid.uuid4().hex}.txt" for _ in range(2))
        with open(self._out, "w") as out, open(self._err, "w") as err:
            self.process = subprocess.Popen(
                [*COMMAND, command, *arguments],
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

    def chain(self):
        return wait_for(self.engine().children)[0]

    def says(self, text, times=1, seconds=120):
        def has_said():
            assert self.process.poll() is None, self.stderr
            return (self.stdout + self.stderr).count(text) >= times

        wait_for(has_said, seconds)

    def playing(self):
        wait_for(lambda: "dropouts" in self.stdout or self.process.poll() is not None, 240)
        assert self.process.poll() is None, self.stderr
        return self

    def ctrl_c(self):
        os.killpg(self.process.pid, signal.SIGINT)
        return self.process.wait(10)


class Controller:
    """A MIDI device on the server, in the test's own process."""

    def __init__(self, server, name):
        import jack

        self._client = client = jack.Client(name, no_start_server=True, servername=server.name)
        self._out, self._in = (
            client.midi_outports.register("out"),
            client.midi_inports.register("in"),
        )
        self._waiting, self.received = deque(), []

        @client.set_process_callback
        def exchange(frames):
            self._out.clear_buffer()
            for _ in range(min(len(self._waiting), 100)):
                self._out.write_midi_event(0, self._waiting.popleft())
            self.received += [list(bytes(data)) for _, data in self._in.incoming_midi_events()]

        client.activate()

    def ports_of(self, client):
        return self._client.get_ports(client, is_midi=True)

    def connect(self):
        """To stream-asa's virtual input."""
        (port,) = wait_for(
            lambda: self._client.get_ports("stream-asa", is_midi=True, is_input=True)
        )
        self._client.connect(self._out, port)
        return self.connected()

    def connected(self):
        wait_for(lambda: self._out.connections)
        since = self._client.last_frame_time
        wait_for(lambda: self._client.last_frame_time > since + 2048)
        return self

    def send(self, *messages):
        self._waiting.extend(messages)

    def close(self):
        self._client.close()
