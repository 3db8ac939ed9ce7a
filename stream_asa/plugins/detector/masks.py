"""From the network's masks on bands to masks on FFT bins."""

import numpy as np

from stream_asa.dsp.arrays import Complexes, Floats, Ints
from stream_asa.dsp.framing import Framing
from stream_asa.dsp.jit import inlined_kernel, record_kernel
from stream_asa.plugins.detector.layout import BANDS, KINDS, band_neighbours


class Masks:
    """Of some streams. `on_bands` holds their shares, and the real and imaginary parts."""

    def __init__(self, framing: Framing, streams: int) -> None:
        self.on_bands = np.zeros((3, streams, BANDS), np.float32)
        self.on_bins = np.zeros((streams, framing.bins), np.complex64)
        self.neighbours = band_neighbours(framing.bins)


class KindMasks(Masks):
    def __init__(self, framing: Framing, are_played: bool) -> None:
        """Unless they are played, they stay on the bands."""
        super().__init__(framing, len(KINDS))
        spread_rows = self.on_bins if are_played else self.on_bins[:0]
        self._arrays = self.on_bands, *self.neighbours, spread_rows

    def update(self, head_rows: Floats, dereverb: float) -> None:
        _deal_reverberation(head_rows, dereverb, *self._arrays)


@record_kernel
def _deal_reverberation(
    rows: Floats, dereverb: float, kinds: Floats, lower: Ints, upper_part: Floats, out: Complexes
) -> None:
    """The head's last row goes to the voice or to ambience."""
    for part in range(3):
        for kind in range(len(KINDS)):
            for band in range(BANDS):
                kinds[part, kind, band] = rows[part, kind, band]
        for band in range(BANDS):
            moved = np.float32(dereverb) * rows[part, -1, band]
            kinds[part, 0, band] += rows[part, -1, band] - moved
            kinds[part, -1, band] += moved
    spread(kinds, lower, upper_part, out)


@inlined_kernel
def spread(on_bands: Floats, lower: Ints, upper_part: Floats, out: Complexes) -> None:
    for stream in range(out.shape[0]):
        re, im = on_bands[1, stream], on_bands[2, stream]
        for k in range(out.shape[1]):
            band, part = np.uint64(lower[k]), upper_part[k]  # unsigned, to spare the wrap-around
            above = band + np.uint64(1)
            out[stream, k] = complex(
                re[band] + part * (re[above] - re[band]), im[band] + part * (im[above] - im[band])
            )
