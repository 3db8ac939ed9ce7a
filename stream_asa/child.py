"""Child processes that talk through their standard streams and never outlive their parent.

multiprocessing would add a tracker process that lingers, and its workers survive a killed parent.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from queue import SimpleQueue
from typing import IO, Any, NoReturn

from stream_asa.errors import UserError

Send = Callable[[object], None]
_ORPHAN_GRACE_S = 1.0


@dataclass(frozen=True)
class Failed:
    """A child's last message."""

    message: str


@dataclass(frozen=True)
class Ended:
    """Follows the last message of every child."""

    exit_code: int


class Child:
    """Runs `python -m module`, whose `__main__` calls `serve`."""

    def __init__(self, module: str, on_message: Send) -> None:
        """`on_message` is called on another thread."""
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Idle BLAS threads would spin beside the audio.
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
        )
        threading.Thread(target=self._listen, args=[on_message], daemon=True).start()

    def send(self, message: object) -> None:
        assert self._process.stdin
        with suppress(OSError):  # its death is reported by `Ended`
            _write(self._process.stdin, message)

    def stop(self, grace_s: float = 0.0) -> None:
        """Closes its input, and kills it if it has not left by itself in time."""
        assert self._process.stdin
        try:
            with suppress(OSError, subprocess.TimeoutExpired):
                self._process.stdin.close()
                self._process.wait(grace_s)
        finally:
            self._process.kill()
            self._process.wait()

    def _listen(self, on_message: Send) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe:
            for message in _messages(pipe):
                on_message(message)
        on_message(Ended(self._process.wait()))


def serve(main: Callable[["SimpleQueue[Any]", Send], None]) -> NoReturn:
    """Calls `main(inbox, send)`. The inbox gets None when the parent stops it or dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides when to stop
    outgoing = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # audio libraries print to standard output
    inbox: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        for message in _messages(sys.stdin.buffer):
            inbox.put(message)
        inbox.put(None)
        threading.Timer(_ORPHAN_GRACE_S, os._exit, [1]).start()

    def send(message: object) -> None:
        with suppress(OSError):
            _write(outgoing, message)

    threading.Thread(target=listen, daemon=True).start()
    try:
        main(inbox, send)
    except UserError as error:
        send(Failed(str(error)))
    except Exception:
        send(Failed(f"a fault in stream-asa itself. Please report it:\n{traceback.format_exc()}"))
    os._exit(0)  # a normal exit hangs in PortAudio once its server has died


def _write(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _messages(pipe: IO[bytes]) -> Iterator[object]:
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)
