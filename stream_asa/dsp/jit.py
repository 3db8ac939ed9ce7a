"""How kernels are compiled.

numba's cache does not notice an edit to a callee in another file, so a kernel calls only
kernels of its own module.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

# Enough freedom to vectorise sums, without the flags that assume there is no NaN.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def cached(compiler: Callable[..., Any], function: Callable[..., Any], **options: Any) -> Any:
    """Apply a numba decorator, with its disk cache if there is a folder to write it to."""
    try:
        return compiler(cache=True, **options)(function)
    except RuntimeError:
        return compiler(**options)(function)


def kernel(function: F) -> F:
    """Compile on first use, to code that runs without the GIL."""
    return cast(
        F, cached(numba.njit, function, nogil=True, fastmath=_FAST_MATH, error_model="numpy")
    )
