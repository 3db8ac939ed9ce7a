"""The engine's hold on a chain's process."""

import os
import pickle
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from stream_asa.child import Failed, spawn, write
from stream_asa.dsp.arrays import Floats
from stream_asa.live.messages import Build, Built, Plan, Report
from stream_asa.live.priority import lower_process, raise_this_thread


class RemoteChain:
    """It is built in the background, until there is `built` or a `problem`."""

    def __init__(self, plan: Plan, rate_hz: int, benched: frozenset[int] = frozenset()) -> None:
        self.streams = plan.streams
        self.settings = self._sent_settings = plan.chain
        """Any thread may put new live settings here."""
        self.built: Built | None = None
        self.problem: str | None = None
        self.is_dead = False
        self.open_call = 0
        """The number of the call that is under way, or 0."""
        self._calls = self._frames = 0
        descriptor, name = tempfile.mkstemp(prefix="stream-asa-")
        self._marker, self._marker_path = os.fdopen(descriptor, "r+b", 0), Path(name)
        self._marker.write(b"\0")
        self._lock, self._is_closed = threading.Lock(), False
        self._process = spawn("stream_asa.live.chain_process")
        build = Build(plan.chain, rate_hz, benched, self._marker_path, os.getpid())
        threading.Thread(target=self._build, args=[build], daemon=True).start()

    def begin(self, block: Floats) -> None:
        """Audio thread. Returns at once, so that two chains can work side by side."""
        settings, self._frames = self.settings, len(block)
        news = None if settings is self._sent_settings else settings
        self._sent_settings = settings
        if self.is_dead:
            return
        with self._watched():
            self._tell((block.tobytes(), news))

    def finish(self) -> tuple[Floats | None, Report | None]:
        """Audio thread. Waits for that block's streams; None once the process is dead."""
        with self._watched():
            reply = None if self.is_dead else self._hear()
        if not isinstance(reply, tuple):
            self.is_dead = True
            return None, None
        streams = np.frombuffer(bytearray(reply[0]), np.float32)
        return streams.reshape(len(self.streams), self._frames), reply[1]

    def last_report(self) -> Report:
        """Once the audio has stopped."""
        reply = None if self.is_dead or self.open_call else self._ask(())
        return reply if isinstance(reply, Report) else Report()

    def running_place(self) -> int | None:
        """Of the plugin that is running, or was when the process died."""
        self._marker.seek(0)
        return place - 1 if (place := self._marker.read(1)[0]) else None

    def kill(self) -> None:
        if self._process.poll() is None:
            lower_process(self._process.pid)
        self._process.kill()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._end_process()
        self._marker.close()
        self._remove_marker()

    def _end_process(self) -> None:
        self.kill()
        self._process.wait()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()

    def _remove_marker(self) -> None:
        with suppress(OSError):  # Windows refuses while it is open
            self._marker_path.unlink()

    @contextmanager
    def _watched(self) -> Iterator[None]:
        self.open_call = self._calls = self._calls + 1
        yield
        self.open_call = 0

    def _tell(self, request: object) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):  # the missing reply shows that it is dead
            write(self._process.stdin, request)

    def _hear(self) -> Any:
        assert self._process.stdout
        with suppress(OSError, EOFError, ValueError, pickle.UnpicklingError):
            return pickle.load(self._process.stdout)
        return None

    def _ask(self, request: object) -> Any:
        self._tell(request)
        return self._hear()

    def _build(self, build: Build) -> None:
        raise_this_thread()
        reply = self._ask(build)
        if isinstance(reply, Built) and reply.has_compiled:
            # The compiler's memory is never given back, so a fresh process loads what it made.
            with self._lock:
                if self._is_closed:
                    return
                self._end_process()
                self._process = spawn("stream_asa.live.chain_process")
            reply = self._ask(build)
        self._remove_marker()
        if isinstance(reply, Built):
            self.built = reply
        elif isinstance(reply, Failed):
            self.problem = reply.message
        else:
            self.problem = (
                f"the chain's process died as it started (exit code {self._process.wait()}). "
                "Set STREAM_ASA_DEBUG=1 to see its last words."
            )
