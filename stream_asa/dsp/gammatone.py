"""The gammatonegram: FFT magnitudes weighted by gammatone responses."""

import numpy as np

from stream_asa.dsp import erb
from stream_asa.dsp.arrays import Complexes, Floats, Ints
from stream_asa.dsp.erb import CENTRES_ERB, CENTRES_HZ, CHANNELS, channel_weights
from stream_asa.dsp.framing import Framing
from stream_asa.dsp.jit import inner_kernel, kernel

__all__ = [
    "CENTRES_ERB", "CENTRES_HZ", "CHANNELS", "FLOOR_DB", "Gammatonegram", "channel_weights",
    "to_erb", "to_hz",
]  # fmt: skip

FLOOR_DB = -20.0
"""Levels are in dB above an RMS of 1e-6, so full scale is near 120."""

to_erb, to_hz = inner_kernel(erb.to_erb), inner_kernel(erb.to_hz)


class Gammatonegram:
    """Turns one spectrum at a time into one column, `levels_db`."""

    def __init__(self, framing: Framing) -> None:
        self._weights = channel_weights(framing).astype(np.float32)
        used = self._weights > 0
        first = used.argmax(axis=1)
        self._spans = np.stack([first, first + used.sum(axis=1)], axis=1).astype(np.int64)
        self._magnitude = np.zeros(self._spans.max(), np.float32)
        self.levels_db = np.full(CHANNELS, FLOOR_DB, np.float32)

    def update(self, spectrum: Complexes) -> None:
        _weigh(spectrum, self._weights, self._spans, self._magnitude, self.levels_db)


@kernel
def _weigh(
    spectrum: Complexes, weights: Floats, spans: Ints, magnitude: Floats, levels_db: Floats
) -> None:
    for k in range(magnitude.size):
        magnitude[k] = np.sqrt(spectrum[k].real ** 2 + spectrum[k].imag ** 2)
    for channel in range(levels_db.size):
        first, end = spans[channel]
        row, part = weights[channel, first:end], magnitude[first:end]
        total = np.float32(0)
        for k in range(row.size):
            total += row[k] * part[k]
        levels_db[channel] = 20 * np.log10(max(total, np.float32(10 ** (FLOOR_DB / 20))))
