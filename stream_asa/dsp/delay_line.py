"""A delay of whole samples."""

import numpy as np

from stream_asa.dsp.arrays import Floats


class DelayLine:
    def __init__(self, shape: tuple[int, ...], samples: int) -> None:
        self._held = np.zeros((*shape, samples), np.float32)

    def process(self, block: Floats) -> Floats:
        """Takes and returns (*shape, n)."""
        joined, length = np.concatenate([self._held, block], -1), block.shape[-1]
        self._held = joined[..., length:]
        return joined[..., :length]
