"""Shorter ways through Numba, for a first run and for each later start.

Numba optimises each function and makes machine code of it, then does both again inside each of its
callers. Here only the kernel at the top is optimised and made into machine code. The compiler class
is Numba's documented extension point; the library's and the cache's methods are not public.
"""

import gc
from types import SimpleNamespace
from typing import Any

from llvmlite import binding as llvm
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.targetconfig import ConfigStack

_UNUSED = {"InlineClosureLikes", "InlineInlinables", "InlineOverloads", "NopythonRewrites"}
"""Passes for closures, array expressions and Numba's own inlining, which kernels do not use."""


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class _PartLibrary(_Library):
    """Holds one function as Numba wrote it, and never runs it."""

    codegen = SimpleNamespace(set_env=lambda *_: None)

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class _KernelLibrary(_Library):
    def add_linking_library(self, library: Any) -> None:
        if library not in self._linking_libraries:
            super().add_linking_library(library)
            for called in library._linking_libraries if isinstance(library, _PartLibrary) else ():
                self.add_linking_library(called)

    def _optimize_final_module(self) -> None:
        tuning = llvm.create_pipeline_tuning_options(speed_level=3)
        # Unrolling takes a fifth of the time to compile, and tiles already do its job.
        tuning.loop_vectorization, tuning.loop_unrolling = True, False
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        builder.getModulePassManager().run(self._final_module, builder)


class KernelCompiler(Compiler):  # type: ignore[misc]
    library_class: type = _KernelLibrary

    def define_pipelines(self) -> Any:
        # A part is compiled again for each set of options that its callers show it.
        shown = ConfigStack().top()
        shown.forceinline, shown.no_cpython_wrapper = False, True
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [step for step in pipeline.passes if step[0].__name__ not in _UNUSED]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        state = self.state
        state.library = self.library_class(state.targetctx.codegen(), function.__qualname__)
        state.library.enable_object_caching()
        # Compiling makes millions of objects that all stay alive, so collecting only costs time.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


class PartCompiler(KernelCompiler):
    library_class = _PartLibrary


class QuickCache(FunctionCache):  # type: ignore[misc]
    """Loads a kernel without first importing all that Numba can compile, which takes 0.3 s."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)
