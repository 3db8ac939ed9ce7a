"""Runs the detector's two ONNX graphs on buffers that are bound once."""

from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime

from stream_asa.dsp.arrays import Floats
from stream_asa.plugins.detector.layout import BANDS, KINDS

MODEL_FOLDER = Path(__file__).parent / "model"


@cache
def _session(path: Path) -> onnxruntime.InferenceSession:
    """Sessions hold no state, so the channels of a file share them."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


class _Call:
    """A graph that reads and writes the given arrays, in the order of its inputs and outputs."""

    def __init__(
        self, session: onnxruntime.InferenceSession, inputs: list[Floats], outputs: list[Floats]
    ) -> None:
        self._session, self._binding = session, session.io_binding()
        self._arrays = inputs + outputs  # the binding holds only their addresses
        for bind, tensors, arrays in (
            (self._binding.bind_input, session.get_inputs(), inputs),
            (self._binding.bind_output, session.get_outputs(), outputs),
        ):
            for tensor, array in zip(tensors, arrays, strict=True):
                bind(tensor.name, "cpu", 0, np.float32, array.shape, array.ctypes.data)

    def __call__(self) -> None:
        self._session.run_with_iobinding(self._binding)


class Network:
    """The heavy `context` graph runs on every second hop, and the light `head` on every hop."""

    def __init__(self, features: Floats, gammatones: Floats) -> None:
        """Each `step` reads these two arrays anew."""
        context = _session(MODEL_FOLDER / "context.onnx")
        head = _session(MODEL_FOLDER / "head.onnx")
        self._features, self._previous_features = features, np.zeros_like(features)
        results = list(np.zeros((3, len(KINDS), BANDS), np.float32))
        self.shares, self.mask_real, self.mask_imag = results

        shapes = [tensor.shape for tensor in context.get_outputs()]
        contexts = [np.zeros(shape, np.float32) for shape in shapes[:2]]
        # Two sets of states take turns as input and output.
        states = [[np.zeros(shape, np.float32) for shape in shapes[2:]] for _ in range(2)]
        heard = [self._previous_features, features, gammatones]
        self._context_calls = [
            _Call(context, heard + states[turn], contexts + states[1 - turn]) for turn in range(2)
        ]
        self._head_calls = [_Call(head, [features, each], results) for each in contexts]
        self._phase = 0

    def step(self) -> None:
        turn, odd = divmod(self._phase, 2)
        if odd:
            self._previous_features[:] = self._features
        else:
            self._context_calls[turn]()
        self._head_calls[odd]()
        self._phase = (self._phase + 1) % 4
