"""Runs the two graphs that give the shares and the masks."""

import numpy as np

from stream_asa.dsp.arrays import Floats
from stream_asa.plugins.detector.graphs import BoundGraph, output_shapes
from stream_asa.plugins.detector.layout import BANDS, KINDS


class Network:
    """The heavy `context` graph runs on every second hop, and the light `head` on every hop."""

    def __init__(self, features: Floats, gammatones: Floats) -> None:
        """Each `step` reads these two arrays anew."""
        self._features, self._previous_features = features, np.zeros_like(features)
        results = list(np.zeros((3, len(KINDS), BANDS), np.float32))
        self.shares, self.mask_real, self.mask_imag = results

        shapes = output_shapes("context")
        contexts = [np.zeros(shape, np.float32) for shape in shapes[:2]]
        # Two sets of states take turns as input and output.
        states = [[np.zeros(shape, np.float32) for shape in shapes[2:]] for _ in range(2)]
        heard = [self._previous_features, features, gammatones]
        self._context_calls = [
            BoundGraph("context", heard + states[turn], contexts + states[1 - turn])
            for turn in range(2)
        ]
        self._head_calls = [BoundGraph("head", [features, each], results) for each in contexts]
        self._phase = 0

    def step(self) -> None:
        turn, odd = divmod(self._phase, 2)
        if odd:
            self._previous_features[:] = self._features
        else:
            self._context_calls[turn]()
        self._head_calls[odd]()
        self._phase = (self._phase + 1) % 4
