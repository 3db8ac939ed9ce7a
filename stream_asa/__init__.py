"""Split one live microphone into the sounds in it."""

from typing import TYPE_CHECKING

from stream_asa.errors import UserError

if TYPE_CHECKING:
    from stream_asa.separator import Separator

__all__ = ["Separator", "UserError"]


def __getattr__(name: str) -> object:
    # Loading numba takes half a second that the control process has no use for.
    if name == "Separator":
        from stream_asa.separator import Separator

        return Separator
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
