"""The gammatone channels: where they lie, and how they weigh a spectrum (after Ellis 2009)."""

from typing import Any

import numpy as np

from stream_asa.dsp.arrays import Doubles
from stream_asa.dsp.framing import Framing

CHANNELS = 64

_LOWEST_HZ = 20.0
_STEP_ERB = 0.538
_REACH_BANDWIDTHS = 8.0  # the response is below -72 dB from there on
_CALIBRATION = 0.53 / 1e-6  # a 70 dB tone at 1 kHz peaks at 63 dB, as in Cusimano et al. 2024

_ERB_KNEE_HZ, _ERB_PER_NEPER = 228.85, 9.265


def to_erb(hz: Any) -> Any:
    """Like `to_hz`, it takes a number or an array."""
    return _ERB_PER_NEPER * np.log1p(np.divide(hz, _ERB_KNEE_HZ))


def to_hz(erb: Any) -> Any:
    return _ERB_KNEE_HZ * np.expm1(np.divide(erb, _ERB_PER_NEPER))


CENTRES_ERB: Doubles = to_erb(_LOWEST_HZ) + _STEP_ERB * np.arange(CHANNELS)
CENTRES_HZ: Doubles = to_hz(CENTRES_ERB)


def channel_weights(framing: Framing) -> Doubles:
    """(channels, bins): fourth-order gammatones of half the usual width."""
    bandwidth_hz = 1.019 * 0.5 * (24.7 + CENTRES_HZ / 9.26449)
    distance = (framing.bin_hz - CENTRES_HZ[:, None]) / bandwidth_hz[:, None]
    return np.where(abs(distance) < _REACH_BANDWIDTHS, _CALIBRATION * (1 + distance**2) ** -2, 0)
