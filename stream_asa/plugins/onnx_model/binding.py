"""Fits one stage of a description to its graph, or says which tensor does not fit."""

import hashlib
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_asa.errors import UserError, choices
from stream_asa.plugins.graphs import BoundGraph, Session, open_session
from stream_asa.plugins.onnx_model.description import Description, Graph, State, Tensor

Array = NDArray[Any]

_MAX_STATE_VALUES = 2**26
_TYPES = {
    "tensor(float)": "f4",
    "tensor(double)": "f8",
    "tensor(float16)": "f2",
    "tensor(int64)": "i8",
    "tensor(int32)": "i4",
    "tensor(bool)": "?",
}


class BoundStage:
    """`input` and `output` view the graph's buffers as (streams, samples or bins[, parts])."""

    def __init__(self, model: Description, graph: Graph, path: Path, verify: bool) -> None:
        self.takes, self.gives = graph.input.signal, graph.output.signal
        self._path, self._model, session = (
            path,
            model,
            _open(path, graph.sha256 if verify else None),
        )
        self._tensors = {
            "input": {tensor.name: tensor for tensor in session.get_inputs()},
            "output": {tensor.name: tensor for tensor in session.get_outputs()},
        }
        heard, self.input = self._signal("input", graph.input)
        made, self.output = self._signal("output", graph.output)
        fixed = {graph.input.name: heard}
        for name, value in graph.constants.items():
            fixed[name] = self._filled(name, None, value)
        pairs = [pair for state in graph.states for pair in self._pairs(state)]
        self._initial = {name: self._start(name, state) for name, _, state in pairs}
        if unfed := set(self._tensors["input"]) - set(fixed) - set(self._initial):
            raise self._error(
                f"nothing feeds the input '{min(unfed)}'. List it under states or constants."
            )
        fed_back = {output: self._initial[name] for name, output, _ in pairs}
        self._try_once(session, fixed | self._initial, {graph.output.name: made} | fed_back)
        # Two sets of states take turns as input and output.
        self._states = [{n: a.copy() for n, a in self._initial.items()} for _ in range(2)]
        self._calls = [
            BoundGraph(
                session,
                fixed | self._states[turn],
                {graph.output.name: made} | {o: self._states[1 - turn][i] for i, o, _ in pairs},
            )
            for turn in range(2)
        ]
        self._turn = 0

    def run(self) -> None:
        self._calls[self._turn]()
        self._turn ^= 1

    def reset(self) -> None:
        for name, array in self._states[self._turn].items():
            array[...] = self._initial[name]

    def _error(self, problem: str) -> UserError:
        return UserError(f"{self._path} does not fit its description: {problem}")

    def _buffer(self, side: str, name: str, shape: list[int] | None) -> Array:
        if name not in self._tensors[side]:
            raise self._error(f"it has no {side} '{name}'. {choices(name, self._tensors[side])}")
        tensor = self._tensors[side][name]
        stated = [size if isinstance(size, int) else None for size in tensor.shape]
        if shape is None:
            shape = [size or 1 for size in stated]
        elif stated and (
            len(stated) != len(shape)
            or any(size not in (None, mine) for size, mine in zip(stated, shape, strict=True))
        ):
            raise self._mismatch(side, name, tensor.shape, shape)
        if tensor.type not in _TYPES or math.prod(shape) > _MAX_STATE_VALUES:
            raise self._error(f"the {side} '{name}', a {tensor.type} of {shape}, cannot be hosted.")
        return np.zeros(shape, _TYPES[tensor.type])

    def _mismatch(self, side: str, name: str, found: Any, expected: Any) -> UserError:
        return self._error(
            f"the {side} '{name}' has shape {list(found)}, but the description comes to "
            f"{list(expected)}. Check its axes, and the window, hop and streams."
        )

    def _signal(self, side: str, tensor: Tensor) -> tuple[Array, Array]:
        model = self._model
        sizes = {"1": 1, "bins": model.window // 2 + 1, "parts": 2, "streams": len(model.streams)}
        sizes["samples"] = model.hop if tensor.signal == "hop" else model.window
        buffer = self._buffer(side, tensor.name, [sizes[axis] for axis in tensor.axes])
        named = [axis for axis in tensor.axes if axis != "1"]
        view = buffer.reshape([sizes[axis] for axis in named]).transpose(
            [named.index(a) for a in ("streams", "samples", "bins", "parts") if a in named]
        )
        return buffer, view if "streams" in named else view[None]

    def _pairs(self, state: State) -> Iterator[tuple[str, str, State]]:
        pattern = re.escape(state.input).replace(r"\*", "(.*)", 1)
        matches = list(filter(None, (re.fullmatch(pattern, n) for n in self._tensors["input"])))
        if not matches:
            self._buffer("input", state.input, None)
        for match in matches:
            yield match[0], state.output.replace("*", "".join(match.groups())), state

    def _filled(self, name: str, shape: list[int] | None, value: float) -> Array:
        buffer = self._buffer("input", name, shape)
        buffer[...] = np.array(value).astype(buffer.dtype)
        return buffer

    def _start(self, name: str, state: State) -> Array:
        buffer = self._filled(name, state.shape, state.initial)
        if state.initial_file:
            try:
                buffer[...] = np.load(self._path.parent / state.initial_file).reshape(buffer.shape)
            except (OSError, ValueError, EOFError, AttributeError) as error:
                raise self._error(f"the initial_file of '{name}' is unusable: {error}") from None
        return buffer

    def _try_once(self, session: Session, inputs: dict[str, Array], outs: dict[str, Array]) -> None:
        """Open axes show their size only in a run."""
        for name, expected in outs.items():
            if self._buffer("output", name, list(expected.shape)).dtype != expected.dtype:
                raise self._error(f"the output '{name}' is not of its input's type.")
        try:
            results = session.run(list(outs), inputs)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise self._error(f"it cannot run on these inputs: {error}") from None
        for (name, expected), result in zip(outs.items(), results, strict=True):
            if result.shape != expected.shape:
                raise self._mismatch("output", name, result.shape, expected.shape)


def _open(path: Path, sha256: str | None) -> Session:
    if not path.is_file():
        raise UserError(
            f"there is no model at {path}. Set onnx_model.weights to your copy, or to its folder."
        )
    try:
        with open(path, "rb") as file:
            found = hashlib.file_digest(file, "sha256").hexdigest() if sha256 else None
        if sha256 and found != sha256.lower():
            raise UserError(
                f"{path} has the checksum {found}, but its description says {sha256}. Fetch it "
                "again, or if you mean to use other weights, set onnx_model.checksum to false."
            )
        return open_session(path)
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"{path} cannot be loaded as ONNX: {error}. Fetch it again.") from None
