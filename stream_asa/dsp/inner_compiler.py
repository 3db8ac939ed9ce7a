"""Compiles a kernel that only other kernels call, as far as they need it.

numba would optimise it and make machine code of it, and then again within each caller, and each
caller's caller. That would nearly double the time of a first start.
"""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _UnfinishedLibrary(JITCodeLibrary):  # type: ignore[misc]
    @property
    def codegen(self) -> Any:
        """With no machine code, there is nowhere to note its Python environment."""
        return SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        """Its callers do."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class InnerCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        codegen = self.state.targetctx.codegen()
        self.state.library = _UnfinishedLibrary(codegen, function.__qualname__)
        return super().compile_extra(function)
