"""A compiler for functions that are only ever linked into kernels.

Numba optimises each function, and then again inside every caller up to the kernel. Leaving that to
the kernel alone shortens the first run and keeps loops from being unrolled several times over.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _LinkOnlyLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass


class LinkOnlyCompiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        codegen, name = self.state.targetctx.codegen(), self.state.func_id.func_qualname
        self.state.library = _LinkOnlyLibrary(codegen, name)
        return super().define_pipelines()
