"""How kernels are compiled."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import cgutils, types
from numba.core.caching import IndexDataCacheFile
from numba.extending import intrinsic, register_jitable

from stream_asa.dsp.inner_compiler import InnerCompiler

F = TypeVar("F", bound=Callable[..., Any])

# Enough freedom to vectorise sums, without the flags that assume there is no NaN.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}
_PACKAGE = Path(__file__).parents[1]
_cached_kernels: list[Any] = []


@cache
def _kernel_sources_digest(folder: Path) -> str:
    """Of every file that a kernel in that folder takes code or constants from."""
    files = sorted((_PACKAGE / "dsp").glob("*.py")) + sorted((_PACKAGE / "plugins").glob("*.py"))
    files += [_PACKAGE / "plugins/detector/layout.py", *sorted(folder.glob("*.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


class _CheckedCache(IndexDataCacheFile):  # type: ignore[misc]
    """numba writes its index before the code that it names, so a process beside it could load
    what was there before, and crash."""

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (self._source_stamp, key, data))

    def load(self, key: Any) -> Any:
        entry = super().load(key)
        return entry[2] if entry and entry[:2] == (self._source_stamp, key) else None


def kernel(function: F, **options: Any) -> F:
    """Compile on first use, to code that runs without the GIL."""
    options |= {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}
    try:
        compiled = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder can be written to
        return cast(F, numba.njit(**options)(function))
    # numba would notice an edit only in the kernel's own file, not in a callee or a constant.
    cache, folder = compiled._cache, Path(function.__code__.co_filename).parent
    stamp = cache._cache_file._source_stamp, _kernel_sources_digest(folder)
    cache._cache_file = _CheckedCache(cache.cache_path, cache._impl.filename_base, stamp)
    _cached_kernels.append(compiled)
    return cast(F, compiled)


def has_filled_the_cache() -> bool:
    """Whether this process has compiled kernels that the next one can simply load."""
    return any(compiled.stats.cache_misses for compiled in _cached_kernels)


def record_kernel(function: F) -> F:
    """A kernel that makes no arrays. It counts no references, so its calls cost next to nothing."""
    return kernel(function, _nrt=False, no_cfunc_wrapper=True)


def inner_kernel(function: F, **options: Any) -> F:
    """A `record_kernel` that only other kernels call. It is compiled and cached with them."""
    options |= {"fastmath": _FAST_MATH, "error_model": "numpy", "pipeline_class": InnerCompiler}
    return cast(F, register_jitable(_nrt=False, no_cfunc_wrapper=True, **options)(function))


def inlined_kernel(function: F) -> F:
    """An `inner_kernel` that is slower to compile, but rounds alike before and after caching.

    A callee that stays apart is optimised once more on its way into the cache.
    """
    return inner_kernel(function, forceinline=True)


def _copy_record(_: Any, source: Any, target: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        size = context.get_constant(types.intp, source.size)
        cgutils.raw_memcpy(builder, arguments[1], arguments[0], size, 1)

    return (types.void(source, target), generate) if source == target else None


copy_record: Callable[[Any, Any], None] = intrinsic(_copy_record)
"""In kernels: copies one record over another. Plain assignment would do it byte by byte."""
