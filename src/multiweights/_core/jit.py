"""The only place that compiles.

A ``kernel`` is called from Python. It has one signature, read from its annotations, releases the
GIL, compiles on first use and is cached on disk. A ``jitable`` is a plain function that kernels
call, imported by name. Kernels never call kernels: that would defeat the cache.
"""

import logging
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property, partial, update_wrapper
from typing import Any, Generic, ParamSpec, TypeVar, get_type_hints, overload

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

from multiweights._core.arrays import ArraySpec
from multiweights._core.fingerprint import fingerprint
from multiweights._core.linking import LinkOnlyCompiler
from multiweights._core.threads import run_aside

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

#: Lets sums vectorise and keeps NaN checks. Never for a compensated sum, which it would undo.
REDUCTION = ("reassoc", "contract", "nsz")

_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}
_log = logging.getLogger("multiweights.compile")


@overload
def jitable(function: F, /) -> F: ...
@overload
def jitable(*, fastmath: Collection[str] = ()) -> Callable[[F], F]: ...
def jitable(function: Any = None, /, *, fastmath: Collection[str] = ()) -> Any:
    """Let kernels call a function. Registering it twice is harmless."""

    def register(function: Any) -> Any:
        if not hasattr(function, "_is_jitable"):
            if function.__closure__:
                # Closures of one factory would otherwise share a symbol in cached machine code.
                function.__qualname__ += f"_{fingerprint(function)}"
            register_jitable(
                fastmath=set(fastmath) or False,
                error_model="numpy",
                forceinline=True,
                no_cfunc_wrapper=True,
                pipeline_class=LinkOnlyCompiler,
            )(function)
            function._is_jitable = True
        return function

    return register if function is None else register(function)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        _log.info("compiling")

    def on_end(self, _: object) -> None:
        pass


class _CacheByName(FunctionCache):  # type: ignore[misc]
    """Trusts the digest in a kernel's name.

    Numba's own key pickles the closure, and so changes once Python has written its bytecode files.
    """

    def _index_key(self, signature: object, codegen: Any) -> object:
        return signature, codegen.magic_tuple()


def _numba_type(annotation: Any) -> Any:
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    spec: ArraySpec = annotation.__metadata__[0]
    dtype = numba.from_dtype(np.dtype(spec.dtype))
    return numba.types.Array(dtype, spec.ndim, "C", readonly=not spec.writable)


def _compile(dispatcher: Any, signature: tuple[Any, ...]) -> None:
    with event.install_listener("numba:compile", _CompileNotice()):
        try:
            dispatcher.compile(signature)
        except OSError:  # A full disk loses the cached copy, not the compiled code.
            if not dispatcher.signatures:
                raise
    dispatcher.disable_compile()


class Kernel(Generic[P, R]):
    """A function that compiles, or loads from the cache, when it is first called."""

    def __init__(
        self, function: Callable[P, R], fastmath: Collection[str], allocates: bool
    ) -> None:
        update_wrapper(self, function)
        self._function = function
        self._fastmath = sorted(fastmath)
        self._allocates = allocates

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.compiled(*args, **kwargs)

    @cached_property
    def compiled(self) -> Callable[P, R]:
        """The machine code. It raises TypeError for arguments outside its signature."""
        function = self._function
        hints = get_type_hints(function, include_extras=True)
        signature = tuple(_numba_type(hint) for name, hint in hints.items() if name != "return")
        digest = fingerprint(function, str(signature), self._fastmath, self._allocates)
        function.__qualname__ = f"{function.__name__}_{digest}"
        dispatcher = numba.njit(
            nogil=True,
            error_model="numpy",
            fastmath=set(self._fastmath) or False,
            no_cfunc_wrapper=True,
            # Without reference counts, array views are free. Users' code may allocate.
            _nrt=self._allocates or digest is None,
        )(function)
        if digest is None:  # Not aside, where Numba would wait for a module that is being imported.
            _compile(dispatcher, signature)
        else:
            with suppress(RuntimeError):  # No folder is writable: compile every time.
                dispatcher._cache = _CacheByName(function)
            # LLVM is deaf to Ctrl-C for seconds, and then swallows it in a callback.
            run_aside(partial(_compile, dispatcher, signature))
        return dispatcher  # type: ignore[no-any-return]

    @cached_property
    def unchecked(self) -> Callable[P, R]:
        """The same without the check of types, for calls so short that it would dominate them.

        The caller must be sure of every array's dtype and layout.
        """
        dispatcher: Any = self.compiled
        return dispatcher.get_overload(dispatcher.signatures[0])  # type: ignore[no-any-return]


@overload
def kernel(function: Callable[P, R], /) -> Kernel[P, R]: ...
@overload
def kernel(
    *, fastmath: Collection[str] = (), allocates: bool = False
) -> Callable[[Callable[P, R]], Kernel[P, R]]: ...
def kernel(
    function: Any = None, /, *, fastmath: Collection[str] = (), allocates: bool = False
) -> Any:
    """Compile a function whose arguments are ``int``, ``float``, ``bool`` or marked arrays.

    Creating arrays, and assigning one array to a slice of another, need ``allocates=True``.
    For several dtypes or parts, define the kernel inside a memoised factory.
    """

    def wrap(function: Callable[P, R]) -> Kernel[P, R]:
        return Kernel(function, fastmath, allocates)

    return wrap if function is None else wrap(function)
