"""How audio is cut into frames: the same durations at every sample rate."""

from dataclasses import dataclass

import numpy as np

from stream_asa.dsp.arrays import Doubles

MIN_RATE_HZ = 3_000
MAX_RATE_HZ = 768_000
USUAL_RATE_HZ = 48_000
HOP_S = 256 / 48_000
WINDOW_S = 0.032
HOPS_PER_COLUMN = 2
"""The tracker, and what proposes to it, count time in columns."""


def _is_fast_fft_size(size: int) -> bool:
    for prime in (2, 3, 5, 7, 11, 13):
        while size % prime == 0:
            size //= prime
    return size == 1


@dataclass(frozen=True)
class Framing:
    """A long analysis window for resolution, and a short synthesis window for low delay."""

    rate_hz: int
    hop_samples: int
    window_samples: int

    @classmethod
    def at(cls, rate_hz: int) -> "Framing":
        """Bins lie 31.25 Hz apart, within 2%, at any rate, so nothing needs resampling."""
        ideal = rate_hz * WINDOW_S
        sizes = filter(_is_fast_fft_size, range(int(ideal * 0.45) * 2, int(ideal * 1.1), 2))
        return cls(rate_hz, round(rate_hz * HOP_S), min(sizes, key=lambda n: abs(n - ideal)))

    @property
    def bins(self) -> int:
        return self.window_samples // 2 + 1

    @property
    def bin_hz(self) -> Doubles:
        return np.arange(self.bins, dtype=np.float64) * (self.rate_hz / self.window_samples)

    def analysis_window(self) -> Doubles:
        """A slow rise and a fall of one hop. It sums to 1, so levels do not depend on the rate."""
        rise = self.window_samples - self.hop_samples
        window = np.concatenate(
            [
                np.sin(np.pi / 2 * np.arange(rise) / rise),
                np.cos(np.pi / 2 * np.arange(self.hop_samples) / self.hop_samples),
            ]
        )
        return np.asarray(window / window.sum())

    def synthesis_window(self) -> Doubles:
        """For a frame's last two hops. Times the analysis window it is a Hann window."""
        length = 2 * self.hop_samples
        hann = np.sin(np.pi * np.arange(length) / length) ** 2
        return np.asarray(hann / self.analysis_window()[-length:])
