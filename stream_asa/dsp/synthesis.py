"""From masked spectra back to hops of audio."""

from typing import Any

import numpy as np

from stream_asa.dsp.arrays import Complexes, Floats
from stream_asa.dsp.framing import Framing
from stream_asa.dsp.jit import kernel


class Synthesis:
    """Overlap-adds each stream but the last, which is the input less the others.

    The streams therefore add up to the input whatever the masks are.
    """

    def __init__(self, framing: Framing, streams: int) -> None:
        self._window_samples = framing.window_samples
        self._window = framing.synthesis_window().astype(np.float32)
        # Four rows are transformed at once, and so faster than three.
        self._rows = np.zeros((streams - 1 + (streams % 4 == 0), framing.bins), np.complex64)
        self._masked = self._rows[: streams - 1]
        # numpy's stubs know only a float64 `out`.
        self._frames: Any = np.zeros((len(self._rows), framing.window_samples), np.float32)
        self._overlap = np.zeros((streams - 1, framing.hop_samples), np.float32)
        self.hop = np.zeros((streams, framing.hop_samples), np.float32)

    def advance(self, samples: Floats, spectrum: Complexes, masks: Complexes) -> None:
        """Finish `hop`: the last but one of `samples`, the window that `spectrum` came from."""
        np.multiply(masks[:-1], spectrum, out=self._masked)
        np.fft.irfft(self._rows, self._window_samples, out=self._frames)
        _overlap_add(self._frames, samples, self._window, self._overlap, self.hop)


@kernel
def _overlap_add(
    frames: Floats, samples: Floats, window: Floats, overlap: Floats, out: Floats
) -> None:
    hop = out.shape[1]
    rest = out[-1]
    heard = samples[-2 * hop : -hop]
    for i in range(hop):
        rest[i] = heard[i]
    rising, falling = window[:hop], window[hop:]
    for stream in range(overlap.shape[0]):
        older, newer = frames[stream, -2 * hop : -hop], frames[stream, -hop:]
        for i in range(hop):
            out[stream, i] = overlap[stream, i] + older[i] * rising[i]
            overlap[stream, i] = newer[i] * falling[i]
            rest[i] -= out[stream, i]
