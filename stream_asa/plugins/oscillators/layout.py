"""The sizes and frequencies that the parts of the network agree on."""

import numpy as np

from stream_asa.dsp.arrays import Doubles

CHANNELS, BINS = 24, 50
LANES = 32  # the channels, padded for the vector units
PLAIN_CHANNELS = 4  # the lowest resolve harmonics, so they are not demodulated


def _to_bark(hz: float) -> float:
    return 26.81 * hz / (1960 + hz) - 0.53


_BARKS = np.linspace(_to_bark(200), _to_bark(4700), CHANNELS)
CENTRES_HZ: Doubles = 1960 * (_BARKS + 0.53) / (26.28 - _BARKS)
WIDTHS_HZ: Doubles = 24.7 + CENTRES_HZ / 9.26449

CAM_LOWEST_HZ, CAM_STEP_HZ = 55.0, 10.0
# A row of the CSM spans its own channel. The first reaches down to the lowest voices.
_EDGES_HZ = np.stack([CENTRES_HZ - 1.3 * WIDTHS_HZ, CENTRES_HZ + 1.3 * WIDTHS_HZ])
CSM_LOWEST_HZ: Doubles = np.minimum(_EDGES_HZ[0], np.r_[70, CENTRES_HZ[:-1]])
CSM_STEP_HZ: Doubles = (np.maximum(_EDGES_HZ[1], np.r_[CENTRES_HZ[1:], 0]) - CSM_LOWEST_HZ) / BINS

CAM, CSM, AUTO = range(3)
MAPS = ("cam", "csm", "auto")
