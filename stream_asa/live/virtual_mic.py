"""Streams as microphones for other programs, on PipeWire or PulseAudio.

Each is a source that reads a named pipe. A null sink would serve too, but a server moves a stream
whose sink has gone to the speakers.
"""

import array
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from stream_asa.dsp.arrays import Floats
from stream_asa.errors import UserError

_PREFIX = "stream-asa-mic-"
_SAMPLE_BYTES = 4
_WINDOW_BYTES = 12_000 * _SAMPLE_BYTES  # longer than any of the server's cycles
_MOST_IDLE_BYTES, _KEPT_BYTES = 1_536 * _SAMPLE_BYTES, 512 * _SAMPLE_BYTES


def pactl(*arguments: str) -> str:
    return subprocess.check_output(
        ["pactl", *arguments],
        env=os.environ | {"LC_ALL": "C"},
        timeout=2,
        errors="replace",
        stdin=subprocess.DEVNULL,
    )


def source_name(stream: str) -> str:
    return "stream_asa_" + re.sub(r"[^A-Za-z0-9]", "_", stream)


class VirtualMicrophones:
    """In the control process, so that a source outlives a restart of the engine."""

    def __init__(self, streams: Sequence[str]) -> None:
        if sys.platform != "linux":
            raise UserError(
                "--virtual-mic needs PipeWire or PulseAudio, on Linux. Elsewhere, install a "
                "loopback driver (BlackHole, VB-CABLE) and name it with --output."
            )
        self._streams, self._rate_hz = streams, 0
        self._remove(lambda owner: not psutil.pid_exists(owner) or owner == os.getpid())
        self._folder = Path(tempfile.mkdtemp(prefix=f"{_PREFIX}{os.getpid()}-", dir=_parent()))
        self.pipes = tuple(self._folder / str(number) for number in range(len(streams)))

    def offer(self, rate_hz: int) -> None:
        """Makes the sources, unless the server has them at this rate."""
        if rate_hz == self._rate_hz and str(self._folder) in self._ask("list", "short", "modules"):
            return
        self._remove(lambda owner: owner == os.getpid())
        self._folder.mkdir(0o700, exist_ok=True)
        for stream, pipe in zip(self._streams, self.pipes, strict=True):
            name = source_name(stream)
            if f"\t{name}\t" in self._ask("list", "short", "sources"):
                raise UserError(f"there is a source '{name}' already. Stop the run that made it.")
            self._ask(
                "load-module",
                "module-pipe-source",
                f"source_name={name} file='{pipe}' format=float32le rate={rate_hz} channels=1",
                "channel_map=mono",
                f'source_properties="device.description={name} priority.session=1"',
            )
        self._rate_hz = rate_hz

    def is_the_default(self) -> bool:
        chosen = os.environ.get("PULSE_SOURCE") or self._ask("get-default-source").strip()
        return chosen in map(source_name, self._streams)

    def close(self) -> None:
        with suppress(UserError):
            self._remove(lambda owner: owner == os.getpid())
        shutil.rmtree(self._folder, ignore_errors=True)

    def _remove(self, is_due: Callable[[int], bool]) -> None:
        """A pipe's folder is named after the process that owns it."""
        for line in self._ask("list", "short", "modules").splitlines():
            found = re.match(rf"(\d+)\tmodule-pipe-source\t.*/{_PREFIX}(\d+)-", line)
            if found and is_due(int(found[2])):
                self._ask("unload-module", found[1])
        for folder in _parent().glob(f"{_PREFIX}*"):
            if (found := re.match(rf"{_PREFIX}(\d+)-", folder.name)) and is_due(int(found[1])):
                shutil.rmtree(folder, ignore_errors=True)

    @staticmethod
    def _ask(*arguments: str) -> str:
        try:
            return pactl(*arguments)
        except FileNotFoundError:
            raise UserError("--virtual-mic needs pactl. Install pulseaudio-utils.") from None
        except (OSError, subprocess.SubprocessError):
            raise UserError(
                f"the sound server did not answer 'pactl {arguments[0]}', so there is no virtual "
                "microphone. Check that pipewire-pulse or PulseAudio runs, with 'pactl info'."
            ) from None


def _parent() -> Path:
    return Path(os.environ.get("XDG_RUNTIME_DIR") or tempfile.gettempdir())


class Feed:
    """The engine's end of a pipe. It never waits, and lets no backlog become delay."""

    def __init__(self, path: Path) -> None:
        self._path, self._descriptor = path, -1
        self._least_bytes, self._written_bytes = 0, _WINDOW_BYTES
        self._left_bytes = self._unread_for = 0

    def write(self, samples: Floats) -> None:
        if self._written_bytes >= _WINDOW_BYTES:
            self._tidy()
        self._written_bytes += samples.nbytes
        if self._descriptor >= 0:
            backlog = self._backlog_bytes()
            self._least_bytes = min(self._least_bytes, backlog)
            self._unread_for = (self._unread_for + samples.nbytes) * (backlog >= self._left_bytes)
            with suppress(BlockingIOError):
                # While nothing records, the server reads nothing. It must not start on old sound.
                if self._unread_for > _WINDOW_BYTES and backlog > _KEPT_BYTES:
                    backlog -= len(os.read(self._descriptor, backlog - _KEPT_BYTES))
                backlog += os.write(self._descriptor, samples.tobytes())
            self._left_bytes = backlog

    def _backlog_bytes(self) -> int:
        assert sys.platform != "win32"
        import fcntl
        import termios

        count = array.array("i", [0])
        fcntl.ioctl(self._descriptor, termios.FIONREAD, count)
        return count[0]

    def _tidy(self) -> None:
        """Drops what the server has had no use for, and follows a pipe that it has made anew."""
        with suppress(OSError):
            if self._descriptor >= 0 and os.fstat(self._descriptor).st_nlink == 0:
                os.close(self._descriptor)
                self._descriptor = -1
            if self._descriptor < 0:
                self._descriptor = os.open(self._path, os.O_RDWR | os.O_NONBLOCK)
            elif self._least_bytes > _MOST_IDLE_BYTES:
                os.read(self._descriptor, self._least_bytes - _KEPT_BYTES)
        self._least_bytes, self._written_bytes = 2**30, 0
