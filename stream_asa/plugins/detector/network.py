"""Runs the graphs that give the shares and the masks."""

from pathlib import Path

import numpy as np

from stream_asa.dsp.arrays import Floats
from stream_asa.plugins.detector.layout import LOOKAHEAD_HOPS
from stream_asa.plugins.graphs import BoundGraph, Session, open_session

MODEL_FOLDER = Path(__file__).parent / "model"


def session(name: str) -> Session:
    return open_session(MODEL_FOLDER / f"{name}.onnx")


def bound(graph: Session, inputs: list[Floats], outputs: list[Floats]) -> BoundGraph:
    """With arrays in the order of its inputs and outputs."""
    return BoundGraph(
        graph,
        {tensor.name: array for tensor, array in zip(graph.get_inputs(), inputs, strict=True)},
        {tensor.name: array for tensor, array in zip(graph.get_outputs(), outputs, strict=True)},
    )


def _blank_outputs(graph: Session) -> list[Floats]:
    return [np.zeros(tensor.shape, np.float32) for tensor in graph.get_outputs()]


class Network:
    """The heavy `context` graph runs on every second hop, and the light `head` on every hop."""

    def __init__(self, model: str, lookahead: bool, features: Floats, gammatones: Floats) -> None:
        """Each `step` reads these two arrays anew."""
        context = session(f"{model}/context")
        head = session(f"{model}/{'late_head' if lookahead else 'head'}")
        self.outputs = _blank_outputs(head)
        """The shares, the masks' real and imaginary parts, and whatever else the head gives."""
        # Two sets of contexts and states take turns, as do the features of the last few hops.
        self._features, self._kept = features, [np.zeros_like(features) for _ in range(4)]
        turns = [_blank_outputs(context) for _ in range(2)]
        self._context_calls = [
            bound(
                context, [self._kept[2 * t - 1], features, gammatones, *turns[1 - t][2:]], turns[t]
            )
            for t in range(2)
        ]
        self._head_calls = []
        assert LOOKAHEAD_HOPS == 2  # the other turn's context is then that of the frame to mask
        for phase in range(4):
            turn, odd = divmod(phase, 2)
            earlier = [
                self._kept[phase - 1],
                self._kept[phase - LOOKAHEAD_HOPS],
                turns[1 - turn][odd],
            ]
            inputs = [features, turns[turn][odd], *(earlier if lookahead else ())]
            self._head_calls.append(bound(head, inputs, self.outputs))
        self._phase = 0

    def step(self) -> None:
        turn, odd = divmod(self._phase, 2)
        if not odd:
            self._context_calls[turn]()
        self._head_calls[self._phase]()
        self._kept[self._phase][:] = self._features
        self._phase = (self._phase + 1) % 4
