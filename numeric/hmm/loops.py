"""How the kernels' parts are compiled. Neither way assumes that values are finite or normal."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])
_jit: Any = numba.njit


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
