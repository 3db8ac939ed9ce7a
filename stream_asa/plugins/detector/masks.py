"""From the network's masks on bands to masks on FFT bins."""

import numpy as np

from stream_asa.dsp.arrays import Complexes, Floats, Ints
from stream_asa.dsp.framing import Framing
from stream_asa.dsp.jit import kernel
from stream_asa.plugins.detector.layout import band_neighbours


class BinMasks:
    def __init__(self, framing: Framing, real: Floats, imag: Floats) -> None:
        """Each `spread` reads these two arrays anew."""
        self._on_bands, self._neighbours = (real, imag), band_neighbours(framing.bins)
        self._masks = np.zeros((len(real), framing.bins), np.complex64)

    def spread(self) -> Complexes:
        _interpolate(*self._on_bands, *self._neighbours, self._masks)
        return self._masks


@kernel
def _interpolate(
    real: Floats, imag: Floats, lower: Ints, upper_part: Floats, out: Complexes
) -> None:
    for kind in range(out.shape[0]):
        re, im = real[kind], imag[kind]
        for k in range(out.shape[1]):
            band, part = lower[k], upper_part[k]
            out[kind, k] = complex(
                re[band] + part * (re[band + 1] - re[band]),
                im[band] + part * (im[band + 1] - im[band]),
            )
