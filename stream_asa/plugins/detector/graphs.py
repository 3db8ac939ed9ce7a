"""Runs the detector's ONNX graphs on buffers that are bound once."""

from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime

from stream_asa.dsp.arrays import Floats

MODEL_FOLDER = Path(__file__).parent / "model"


@cache
def _session(folder: Path, name: str) -> onnxruntime.InferenceSession:
    """Sessions hold no state, so the channels of a file share them."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(
        folder / f"{name}.onnx", options, providers=["CPUExecutionProvider"]
    )


def output_shapes(name: str) -> list[list[int]]:
    return [tensor.shape for tensor in _session(MODEL_FOLDER, name).get_outputs()]


class BoundGraph:
    """A graph that reads and writes the given arrays, in the order of its inputs and outputs."""

    def __init__(self, name: str, inputs: list[Floats], outputs: list[Floats]) -> None:
        self._session = session = _session(MODEL_FOLDER, name)
        self._binding = session.io_binding()
        self._arrays = inputs + outputs  # the binding holds only their addresses
        for bind, tensors, arrays in (
            (self._binding.bind_input, session.get_inputs(), inputs),
            (self._binding.bind_output, session.get_outputs(), outputs),
        ):
            for tensor, array in zip(tensors, arrays, strict=True):
                bind(tensor.name, "cpu", 0, np.float32, array.shape, array.ctypes.data)

    def __call__(self) -> None:
        self._session.run_with_iobinding(self._binding)
