"""The gammatonegram: FFT magnitudes weighted by gammatone responses (after Ellis 2009)."""

from typing import Any

import numpy as np

from stream_asa.dsp.arrays import Complexes, Doubles, Floats, Ints
from stream_asa.dsp.framing import Framing
from stream_asa.dsp.jit import inner_kernel, kernel

CHANNELS = 64
FLOOR_DB = -20.0
"""Levels are in dB above an RMS of 1e-6, so full scale is near 120."""

_LOWEST_HZ = 20.0
_STEP_ERB = 0.538
_REACH_BANDWIDTHS = 8.0  # the response is below -72 dB from there on
_CALIBRATION = 0.53 / 1e-6  # a 70 dB tone at 1 kHz peaks at 63 dB, as in Cusimano et al. 2024

_ERB_KNEE_HZ, _ERB_PER_NEPER = 228.85, 9.265


@inner_kernel
def to_erb(hz: Any) -> Any:
    """Like `to_hz`, it takes a number or an array, and a number in a kernel."""
    return _ERB_PER_NEPER * np.log1p(np.divide(hz, _ERB_KNEE_HZ))


@inner_kernel
def to_hz(erb: Any) -> Any:
    return _ERB_KNEE_HZ * np.expm1(np.divide(erb, _ERB_PER_NEPER))


CENTRES_ERB: Doubles = to_erb(_LOWEST_HZ) + _STEP_ERB * np.arange(CHANNELS)
CENTRES_HZ: Doubles = to_hz(CENTRES_ERB)


def channel_weights(framing: Framing) -> Doubles:
    """(channels, bins): fourth-order gammatones of half the usual width."""
    bandwidth_hz = 1.019 * 0.5 * (24.7 + CENTRES_HZ / 9.26449)
    distance = (framing.bin_hz - CENTRES_HZ[:, None]) / bandwidth_hz[:, None]
    return np.where(abs(distance) < _REACH_BANDWIDTHS, _CALIBRATION * (1 + distance**2) ** -2, 0)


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
