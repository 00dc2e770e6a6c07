"""Arrays of parameters or points, which hold float64, or fractions and sympy expressions."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emverify.formal.models.errors import ModelError
from emverify.formal.models.rows import as_array
from emverify.formal.models.table import Array, objects
from emverify.formal.models.values import exact, to_float


def read_parameter(name: str, value: Any) -> Array:
    """A copy of finite numbers of either sign, or of formulas."""
    array = as_array(name, value)
    if not array.size:
        raise ModelError(f"{name} is empty")
    if array.dtype != object and has_long_integers(np.asarray(value)):
        array = np.array(value, dtype=object)
    if array.dtype != object and np.isfinite(array).all():
        return array.copy()
    try:
        return objects(exact(p, signed=True) for p in array.flat).reshape(array.shape)
    except ModelError as error:
        raise ModelError(f"{name}: {error}") from None


def has_long_integers(array: Array) -> bool:
    """Whether it is an array of integers that floats may not hold exactly."""
    return (
        array.dtype.kind in "iu"
        and max(int(array.max(initial=0)), -int(array.min(initial=0))) > 2**53
    )


def decimals(array: Array) -> Array:
    """The exact values: a float is the decimal that it prints as."""
    if array.dtype == object:
        return array
    return objects(exact(p, signed=True) for p in array.ravel().tolist()).reshape(array.shape)


def as_floats(array: Array) -> NDArray[np.float64]:
    """The nearest floats. A symbol, or a number outside their range, is an error."""
    if array.dtype != object:
        return array.astype(float, copy=False)
    return np.fromiter(map(to_float, array.flat), float).reshape(array.shape)


def known(array: Array) -> Array:
    """The entries that have no symbols, flat."""
    if array.dtype != object:
        return array.ravel()
    return objects(p for p in array.flat if not getattr(p, "free_symbols", None))


def require_range(name: str, array: Array, high: float = math.inf) -> None:
    """Parameters that must be a number or a vector, from 0 to `high`."""
    if array.ndim > 1:
        raise ModelError(f"{name} must be a number or a vector, not of the shape {array.shape}")
    numbers = known(array)
    for p in numbers[(numbers < 0) | (numbers > high)][:1]:
        allowed = "from 0 up" if high == math.inf else f"from 0 to {high}"
        raise ModelError(f"{name} must be {allowed}, not {p}")
