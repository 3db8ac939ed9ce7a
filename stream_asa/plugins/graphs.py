"""Runs ONNX graphs on one thread, on buffers that are bound once."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias

import onnxruntime
from numpy.typing import NDArray

Session: TypeAlias = onnxruntime.InferenceSession
Buffers = Mapping[str, NDArray[Any]]


def open_session(path: Path) -> Session:
    """Sessions hold no state, so the channels of a file share them."""
    return _session(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=16)
def _session(path: Path, _modified_ns: int) -> Session:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_mem_reuse = False  # its bookkeeping costs more than it saves on small graphs
    options.log_severity_level = 4  # faults come as exceptions
    # By path, so that onnxruntime (from 1.24) confines external weights to the graph's folder.
    return Session(path, options, providers=["CPUExecutionProvider"])


class BoundGraph:
    """A graph that reads and writes the given arrays."""

    def __init__(self, session: Session, inputs: Buffers, outputs: Buffers) -> None:
        self._session, self._binding = session, session.io_binding()
        self._arrays = [*inputs.values(), *outputs.values()]  # the binding holds only addresses
        for bind, arrays in (
            (self._binding.bind_input, inputs),
            (self._binding.bind_output, outputs),
        ):
            for name, array in arrays.items():
                bind(name, "cpu", 0, array.dtype.type, array.shape, array.ctypes.data)

    def __call__(self) -> None:
        self._session.run_with_iobinding(self._binding)
