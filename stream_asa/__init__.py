"""Split one live microphone into the sounds in it."""

import os
from typing import TYPE_CHECKING

from stream_asa.errors import UserError

if TYPE_CHECKING:
    from stream_asa.separator import Separator

__all__ = ["Separator", "UserError"]

# Otherwise onnxruntime stores a device identifier and reports to its makers, from its import on.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> object:
    # Loading numba takes half a second that the control process has no use for.
    if name == "Separator":
        from stream_asa.separator import Separator

        return Separator
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
