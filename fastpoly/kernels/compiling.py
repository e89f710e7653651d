"""How kernels are compiled: lazily, once per machine, and never from a stale cache."""

import hashlib
import inspect
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Annotated, Any, get_type_hints

import numba
import numpy as np
from numba import types
from numba.core.compiler import Compiler as StockCompiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.typeconv import Conversion
from numba.extending import models, register_model
from numpy.typing import NDArray

from fastpoly.kernels.lowering import Compiler


def _input(dtype: types.Type, ndim: int) -> types.Array:
    """Any stride and writability converts to this type, so each entry compiles just once."""
    return types.Array(dtype, ndim, "A", readonly=True)


Int = Annotated[int, types.int64]
Float = Annotated[float, types.float64]
Flag = Annotated[bool, types.boolean]
Line = Annotated[NDArray, _input(types.float64, 1)]
Table = Annotated[NDArray, _input(types.float64, 2)]
Integers = Annotated[NDArray, _input(types.int64, 1)]
Rows = Annotated[NDArray, types.Array(types.uint64, 1, "C", readonly=True)]
Words = Annotated[NDArray, types.Array(types.uint32, 2, "C", readonly=True)]
Packed = Annotated[NDArray, types.Array(types.float64, 2, "C", readonly=True)]
OutLine = Annotated[NDArray, types.float64[::1]]
OutTable = Annotated[NDArray, types.float64[:, ::1]]
OutBlocks = Annotated[NDArray, types.float64[:, :, :]]
OutStrided = Annotated[NDArray, types.float64[:, :]]
OutIntegers = Annotated[NDArray, types.int64[::1]]
OutWords = Annotated[NDArray, types.uint64[::1]]
OutMarks = Annotated[NDArray, types.boolean[::1]]
OutFlags = Annotated[NDArray, types.boolean[:, :]]
Generator = Annotated[np.random.Generator, types.npy_rng]
Statuses = Annotated[NDArray, types.int8[::1]]

_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": False,  # Or kernels would inherit a caller's, which breaks tests for NaN.
    "no_cfunc_wrapper": True,
    "pipeline_class": Compiler,
}

if hasattr(os, "register_at_fork"):  # A child must not inherit a lock that another thread holds.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


def kernel(function: Callable[..., Any]) -> Any:
    """Compile an inner function. It borrows its arrays, which spares it all reference counting."""
    return _inner(function, _nrt=False)


def hot(function: Callable[..., Any]) -> Any:
    """A kernel that is inlined although it has a loop."""
    return _inner(function, _nrt=False, forceinline=True)


def view(function: Callable[..., Any]) -> Any:
    """Compile into each caller a function that returns arrays which it has only borrowed."""
    return numba.njit(function, inline="always")


def allocating(function: Callable[..., Any]) -> Any:
    """Compile an inner function that makes arrays."""
    return _inner(function, _nrt=True)


def _inner(function: Callable[..., Any], **options: bool) -> Any:
    dispatcher: Any = numba.njit(function, no_cpython_wrapper=True, **_OPTIONS, **options)  # type: ignore[call-overload]
    resolve = dispatcher.get_call_template
    # Numba would compile the function again for each constant that it is called with.
    dispatcher.get_call_template = lambda given, named: resolve(
        [types.unliteral(kind) for kind in given], named
    )
    return dispatcher


def entry(function: Callable[..., Any], pipeline: type = Compiler) -> Any:
    """Compile, on first call, a function that Python calls with its annotated types."""
    compiled = None

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            with global_compiler_lock:
                compiled = compiled or compile_entry(function, pipeline)
        return compiled(*arguments)

    return call


def scalar_entry(function: Callable[..., Any]) -> Any:
    """An entry without Lanes, which needs Numba's usual inlining and vectorising."""
    return entry(function, StockCompiler)


def compile_entry(function: Callable[..., Any], pipeline: type = Compiler) -> Any:
    # Numba names cache files by __qualname__, and would miss an edit to a callee in another file.
    function.__qualname__ = f"{function.__name__}_{_fingerprint()}"
    hints = get_type_hints(function, include_extras=True)
    signature = tuple(_numba_type(hints[name]) for name in inspect.signature(function).parameters)
    options: dict[str, Any] = _OPTIONS | {"pipeline_class": pipeline}
    dispatcher = numba.njit(function, nogil=True, **options)
    with suppress(RuntimeError):  # No folder is writable, so this process compiles for itself.
        dispatcher.enable_caching()
    dispatcher.compile(signature)
    dispatcher.disable_compile()
    return dispatcher


class _Arguments(types.NamedTuple):
    """A named tuple whose fields convert as separate arguments would."""

    def can_convert_from(self, context: Any, other: Any) -> Any:
        if getattr(other, "instance_class", None) is not self.instance_class:
            return None
        fields = types.Tuple(other.types).can_convert_to(context, types.Tuple(self.types))
        return fields and max(fields, Conversion.safe)


register_model(_Arguments)(models.TupleModel)


def _numba_type(hint: Any) -> types.Type:
    if hasattr(hint, "__metadata__"):
        return hint.__metadata__[0]
    fields = get_type_hints(hint, include_extras=True).values()
    return _Arguments([_numba_type(field) for field in fields], hint)


@cache
def _fingerprint() -> str:
    here = Path(__file__).parent
    digest = hashlib.sha256(repr(vars(numba.config)["BOUNDSCHECK"]).encode())
    for source in [*sorted(here.glob("*.py")), here.parent / "_status.py", here.parent / "jit.py"]:
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]
