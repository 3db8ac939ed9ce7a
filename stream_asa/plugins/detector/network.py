"""Runs the graphs that give the shares and the masks."""

from pathlib import Path

import numpy as np

from stream_asa.dsp.arrays import Floats
from stream_asa.plugins.detector.features import Features
from stream_asa.plugins.detector.layout import LOOKAHEAD_HOPS
from stream_asa.plugins.graphs import BoundGraph, Session, open_session

MODEL_FOLDER = Path(__file__).parent / "model"
_PHASES = 4


def session(name: str) -> Session:
    return open_session(MODEL_FOLDER / f"{name}.onnx")


def bound(graph: Session, inputs: list[Floats], outputs: list[Floats]) -> BoundGraph:
    """With arrays in the order of its inputs and outputs."""
    return BoundGraph(
        graph,
        {tensor.name: array for tensor, array in zip(graph.get_inputs(), inputs, strict=True)},
        {tensor.name: array for tensor, array in zip(graph.get_outputs(), outputs, strict=True)},
    )


def blank_outputs(graph: Session) -> list[Floats]:
    return [np.zeros(tensor.shape, np.float32) for tensor in graph.get_outputs()]


def in_turns(
    graph: Session, heard: list[list[Floats]], outputs: list[list[Floats]]
) -> list[BoundGraph]:
    """For a graph with two results and then states. It cannot write over its input, so each of
    two turns reads the states that the other wrote."""
    return [bound(graph, [*heard[turn], *outputs[1 - turn][2:]], outputs[turn]) for turn in (0, 1)]


class Network:
    """A heavy context that runs on every second hop, and a light head that runs on every hop."""

    def __init__(self, features: Features, prefix: str = "", lookahead: bool = False) -> None:
        """Each `step` reads the features anew. The prefix is that of the graphs' names."""
        assert LOOKAHEAD_HOPS == 2  # the other turn's context is then that of the frame to mask
        context = session(f"{prefix}context")
        head = session("late_head" if lookahead else f"{prefix}head")
        self._now = now = features.patches
        self._kept = kept = [np.zeros_like(now) for _ in range(_PHASES)]
        turns = [blank_outputs(context) for _ in range(2)]
        heard = [[kept[2 * turn - 1], now, features.gammatones] for turn in range(2)]
        self._contexts = in_turns(context, heard, turns)

        self.outputs = blank_outputs(head)
        self.masks = self.outputs[0]
        """(3, rows, bands): the shares, and the masks' real and imaginary parts."""
        told, self._heads = [*turns[0][:2], *turns[1][:2]], []
        for phase in range(_PHASES):
            earlier = [kept[phase - 1], kept[phase - 2], told[phase - 2]] if lookahead else []
            self._heads.append(bound(head, [now, told[phase], *earlier], self.outputs))
        self._memory, self._phase = [*kept, *turns[0], *turns[1]], 0
        self.step()  # so that the masks sum to 1 even before the first sound
        self.forget()

    def step(self) -> None:
        phase = self._phase
        if phase % 2 == 0:
            self._contexts[phase // 2]()
        self._heads[phase]()
        self._kept[phase][:] = self._now
        self._phase = (phase + 1) % _PHASES

    def forget(self) -> None:
        for array in self._memory:
            array[:] = 0
        self._phase = 0
