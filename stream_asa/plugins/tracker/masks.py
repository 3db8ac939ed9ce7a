"""From the ledger's shares on channels and the detector's masks, to a mask for each stream."""

import numpy as np

from stream_asa.dsp.arrays import Complexes, Floats, Ints
from stream_asa.dsp.framing import Framing
from stream_asa.dsp.gammatone import CENTRES_HZ, CHANNELS
from stream_asa.dsp.jit import kernel
from stream_asa.plugins.tracker.ledger import FAMILIES

_STEP = 0.4  # of the way to a new share, on each hop: a change of stream fades over 20 ms


class StreamMasks:
    def __init__(self, framing: Framing, streams: int) -> None:
        place = np.interp(framing.bin_hz, CENTRES_HZ, np.arange(CHANNELS))
        self._lower = np.minimum(place.astype(np.int64), CHANNELS - 2)
        self._upper_part = (place - self._lower).astype(np.float32)
        self._shares = np.zeros((FAMILIES, streams, CHANNELS), np.float32)
        self._shares[:, -1] = 1
        self._masks = np.zeros((streams, framing.bins), np.complex64)

    def advance(self, shares: Floats, family_masks: Complexes) -> Complexes:
        _spread(shares, family_masks, self._lower, self._upper_part, self._shares, self._masks)
        return self._masks


@kernel
def _spread(
    wanted: Floats, families: Complexes, lower: Ints, upper: Floats, shares: Floats, out: Complexes
) -> None:
    out[:] = 0
    for family in range(FAMILIES):
        for stream in range(out.shape[0]):
            row, is_used = shares[family, stream], False
            for c in range(CHANNELS):
                share = row[c] + _STEP * (wanted[family, stream, c] - row[c])
                row[c] = share if share > 1e-6 else 0
                is_used |= row[c] > 0
            for k in range(out.shape[1] * is_used):
                below = row[lower[k]]
                out[stream, k] += (below + upper[k] * (row[lower[k] + 1] - below)) * families[
                    family, k
                ]
