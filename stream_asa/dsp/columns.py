"""The tracker's gammatonegram: a column every second hop, over a floor that follows the level."""

import numpy as np
from scipy import fft

from stream_asa.dsp.arrays import Floats
from stream_asa.dsp.framing import HOP_S, HOPS_PER_COLUMN, Framing
from stream_asa.dsp.gammatone import CHANNELS, Gammatonegram

COLUMN_S = HOPS_PER_COLUMN * HOP_S
OFFSET_BINS = 2  # all that a DC offset reaches; they are left out

_RANGE = 10 ** (-42 / 10)
_MILD_RISE, _STEEPEST_RISE = 10 ** (8 / 10), 10 ** (30 / 10)
_PEAK_DECAY = 10 ** (-3 * COLUMN_S / 10)  # 3 dB a second
_LOWEST_FLOOR = 10 ** (12 / 10)  # 16-bit dither stays under it


def column_window(framing: Framing) -> Floats:
    """A Hann window. The sharp end of the engine's own would fill the gaps between partials."""
    window = np.sin(np.pi * (np.arange(framing.window_samples) + 0.5) / framing.window_samples) ** 2
    return np.asarray(window / window.sum(), np.float32)


def next_floor(floor: float, peak_power: float) -> float:
    return max(floor * _PEAK_DECAY, peak_power * _RANGE, _LOWEST_FLOOR)


class Columns:
    """What lies 42 dB under the recent peak is not modelled, so the input's gain is no matter."""

    def __init__(self, framing: Framing) -> None:
        self.power = np.zeros(CHANNELS, np.float32)
        self.floor = _LOWEST_FLOOR
        self.coming_floor = _LOWEST_FLOOR
        """Where the floor is heading. A sound's first columns have no detail worth explaining."""
        self.count, self.is_new = 0, False
        self._window, self._gammatonegram = column_window(framing), Gammatonegram(framing)
        self._hops = 0

    def add(self, samples: Floats) -> None:
        """Takes each hop's `Frame.samples`. `is_new` then says whether that made a new column."""
        self._hops = (self._hops + 1) % HOPS_PER_COLUMN
        self.is_new = self._hops == 0
        if not self.is_new:
            return
        spectrum = fft.rfft(samples * self._window)
        spectrum[:OFFSET_BINS] = 0
        self._gammatonegram.update(spectrum)
        np.power(np.float32(10**0.1), self._gammatonegram.levels_db, out=self.power)
        before, self.floor = self.floor, next_floor(self.floor, float(self.power.max()))
        self.coming_floor = self.floor * min(
            max(self.floor / before / _MILD_RISE, 1), _STEEPEST_RISE
        )
        self.count += 1
