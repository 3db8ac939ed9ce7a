"""Random causal responses of microphones, rooms and band limits.

They are causal because a zero-phase filter would announce each onset before it comes.
"""

import numpy as np
from numpy.random import Generator
from scipy import signal

from stream_asa.dsp.arrays import Doubles, Floats
from tools.training.front_end import FRAMING

RATE = FRAMING.rate_hz
BAND_LIMITS_HZ = (3_800, 5_300, 7_700, 10_600, 15_500)
_IMPULSE = signal.unit_impulse(8192)


def microphone(rng: Generator) -> Doubles:
    """A low cut, a tilt and up to three peaks or dips."""
    low_cut_hz = rng.uniform(15, 70) if rng.random() < 0.8 else rng.uniform(70, 300)
    response = signal.sosfilt(signal.butter(2, low_cut_hz, "high", fs=RATE, output="sos"), _IMPULSE)
    bass = signal.lfilter(*signal.butter(1, rng.uniform(300, 4000), fs=RATE), response)
    response = bass + (response - bass) * 10 ** (rng.normal(0, 4) / 20)
    for _ in range(rng.integers(4)):
        peak = signal.iirpeak(100 * 2 ** rng.uniform(0, 6.5), rng.uniform(0.6, 2.5), fs=RATE)
        response += signal.lfilter(*peak, response) * (10 ** (rng.uniform(-9, 9) / 20) - 1)
    return np.asarray(response)


def room(rng: Generator, measured: list[Floats]) -> Doubles:
    """A measured room behind a clean direct sound, from close up to a few metres away."""
    tail = measured[rng.integers(len(measured))].astype(np.float64)
    tail[: RATE // 500] = 0
    tail *= 10 ** (rng.uniform(-20, 2) / 20) / np.linalg.norm(tail)
    tail[0] = 1
    return tail


def band_limit(limit_hz: float) -> Doubles:
    """What is left by a lower sample rate."""
    sections = signal.ellip(14, 0.1, 100, limit_hz, fs=RATE, output="sos")
    return np.asarray(signal.sosfilt(sections, _IMPULSE))
