"""A mono float WAV file that is whole after every write, and turns into RF64 at 4 GiB.

libsndfile can do neither of these in a plain WAV file, nor leave a gap without writing it.
"""

import struct
from pathlib import Path

from stream_asa.dsp.arrays import Floats

MAX_RIFF_BYTES = 2**32 - 1
_SAMPLE_BYTES = 4
_HEADER = struct.Struct("<4sI4s 4sIQQQI 4sIHHIIHHH 4sI")
_IEEE_FLOAT = 3


class Track:
    def __init__(self, path: Path, rate_hz: int) -> None:
        """It never replaces a file."""
        self._file = open(path, "xb", buffering=0)  # noqa: SIM115
        self._rate_hz, self.frames = rate_hz, 0
        self._write_header()

    def write_at(self, frame: int, samples: Floats) -> None:
        """Anything before frame 0 is dropped. What is left out in between is silence."""
        data = memoryview(samples[max(-frame, 0) :].astype("<f4").tobytes())
        if data:
            self._file.seek(_HEADER.size + _SAMPLE_BYTES * max(frame, 0))
            while data:  # a disk that fills takes a part, and then refuses
                data = data[self._file.write(data) :]
            self.frames = max(self.frames, frame + len(samples))
            self._write_header()

    def close(self, frames: int) -> None:
        """At that length."""
        with self._file:
            self._file.truncate(_HEADER.size + _SAMPLE_BYTES * frames)
            self.frames = frames
            self._write_header()

    def _write_header(self) -> None:
        data_bytes = _SAMPLE_BYTES * self.frames
        sizes = _HEADER.size - 8 + data_bytes, data_bytes
        is_large = sizes[0] > MAX_RIFF_BYTES
        riff_size, data_size = (2**32 - 1, 2**32 - 1) if is_large else sizes
        form, spare = (b"RF64", b"ds64") if is_large else (b"RIFF", b"JUNK")
        layout = _IEEE_FLOAT, 1, self._rate_hz, _SAMPLE_BYTES * self._rate_hz, _SAMPLE_BYTES, 32
        self._file.seek(0)
        self._file.write(
            _HEADER.pack(
                *(form, riff_size, b"WAVE"),
                *(spare, 28, *sizes, self.frames, 0),
                *(b"fmt ", 18, *layout, 0),
                *(b"data", data_size),
            )
        )
