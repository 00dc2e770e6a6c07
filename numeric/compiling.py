"""How kernels and their parts are compiled. No way assumes that values are finite or normal."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])
_jit: Any = numba.njit
_whole = partial(_jit, nogil=True, error_model="numpy", no_cfunc_wrapper=True)


def kernel(function: F) -> F:
    """Compile on first use, keep the result on disk, and let other threads run meanwhile."""
    try:
        return cast(F, _whole(cache=True)(function))
    except RuntimeError:  # numba found no folder that it may write to
        return cast(F, _whole()(function))


def inner(function: F) -> F:
    """A function that only kernels call. Leaving out its way in from Python saves compiling it."""
    return cast(F, _whole(no_cpython_wrapper=True)(function))


def part(function: F) -> F:
    """The operations keep their order, which the error bound relies on; x · y + z may be fused."""
    return cast(F, _jit(error_model="numpy", forceinline=True, fastmath={"contract"})(function))


def summing(function: F) -> F:
    """A sum of terms, or of products of two factors, which may be added up in any fixed order."""
    freedoms = {"contract", "reassoc"}
    return cast(F, _jit(error_model="numpy", forceinline=True, fastmath=freedoms)(function))


def phase(function: F) -> F:
    """A large `part` that is called from one place, and compiled only there to save time."""
    return cast(F, _jit(inline="always")(function))
