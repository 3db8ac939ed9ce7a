"""Writes one stem as 32-bit float WAV."""

import os
from pathlib import Path

import soundfile

from stream_asa.dsp.arrays import Floats
from stream_asa.errors import UserError

MAX_WAV_BYTES = 2**32 - 2**16


class StemWriter:
    """Plain WAV, which every program opens, until its 4 GiB limit forces RF64."""

    def __init__(self, path: Path, rate_hz: int, channels: int, comment: str) -> None:
        self._path, self._rate_hz, self._channels, self._comment = path, rate_hz, channels, comment
        self._written_bytes = 0
        self._sound = self._open("WAV")

    def write(self, audio: Floats) -> None:
        self._written_bytes += audio.nbytes
        try:
            if self._written_bytes > MAX_WAV_BYTES and self._sound.format == "WAV":
                self._rewrite_as_rf64()
            self._sound.write(audio)
        # soundfile reports a short write by a failed assertion.
        except (soundfile.LibsndfileError, AssertionError):
            raise UserError("its stems could not be written. Is the disk full?") from None

    def close(self) -> None:
        self._sound.close()

    def _open(self, container: str) -> soundfile.SoundFile:
        with open(self._path, "w+b") as file:
            sound = soundfile.SoundFile(
                os.dup(file.fileno()), "w", self._rate_hz, self._channels, "FLOAT", format=container
            )
        sound.comment = self._comment
        return sound

    def _rewrite_as_rf64(self) -> None:
        """Done only now, because a compressed input does not tell its length reliably."""
        self._sound.close()
        outgrown = self._path.replace(self._path.with_suffix(".outgrown"))
        self._sound = self._open("RF64")
        with open(outgrown, "rb") as file:
            for block in soundfile.blocks(file, 2**16, dtype="float32"):
                self._sound.write(block)
        outgrown.unlink()
