"""From hops of audio to spectra."""

import numpy as np
from scipy import fft

from stream_asa.dsp.arrays import Doubles, Floats
from stream_asa.dsp.framing import Framing
from stream_asa.dsp.jit import kernel

MAX_SAMPLE = 1000.0
_OFFSET_STEP = 0.06  # per hop: an offset is gone in under a second, and 50 Hz is untouched


def sane(audio: Floats) -> Floats:
    """A copy, with zeros for samples that are not finite or are absurdly large."""
    copy = np.array(audio, np.float32, order="C")
    _zero_insane(copy.reshape(-1))
    return copy


@kernel
def _zero_insane(samples: Floats) -> None:
    for i in range(samples.size):
        samples[i] = samples[i] if abs(samples[i]) <= MAX_SAMPLE else 0


class Analysis:
    """Keeps the last window of audio, and its spectrum less any DC offset.

    Through the window's sidelobes an offset would drown the low bands.
    """

    def __init__(self, framing: Framing) -> None:
        self._window = framing.analysis_window().astype(np.float32)
        self._windowed = np.zeros_like(self._window)
        self._offset = np.zeros(2)
        self.samples = np.zeros_like(self._window)
        self.spectrum = np.zeros(framing.bins, np.complex64)

    def advance(self, hop: Floats) -> None:
        _slide(hop, self.samples, self._window, self._offset, self._windowed)
        self.spectrum[:] = fft.rfft(self._windowed)


@kernel
def _slide(hop: Floats, samples: Floats, window: Floats, offset: Doubles, out: Floats) -> None:
    """offset: two one-pole low-passes in series, updated in place."""
    kept = samples.size - hop.size
    for i in range(kept):
        samples[i] = samples[i + hop.size]
    newest = samples[kept:]
    for i in range(hop.size):
        newest[i] = hop[i]
    mean = size = np.float32(0)
    for i in range(samples.size):
        mean += samples[i] * window[i]
        size += abs(samples[i]) * window[i]
    source, bound = float(mean), float(size)
    for stage in range(2):
        # No offset exceeds the signal, so silence is exact at once and nothing turns denormal.
        source = min(max(offset[stage] + _OFFSET_STEP * (source - offset[stage]), -bound), bound)
        offset[stage] = source if abs(source) > 1e-20 else 0.0
    removed = np.float32(offset[1])
    for i in range(samples.size):
        out[i] = (samples[i] - removed) * window[i]
