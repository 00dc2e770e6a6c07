"""The floating-point type that a run computed in."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from emverify.checker.precision import Floats

SUM_TOLERANCE = 1e-4  # of a row of the snapshot that a run starts from


def declared_type(dtype: DTypeLike) -> str:
    """Its name: float32 or float64."""
    try:
        found = np.dtype(dtype).newbyteorder("=")
    except TypeError:
        raise ValueError(f"dtype must be float32 or float64, not {dtype!r}") from None
    if found not in (np.float32, np.float64):
        raise ValueError(f"snapshots must be float32 or float64: {found} cannot show a right step")
    return found.name


def coarsest_type(arrays: Iterable[ArrayLike]) -> str:
    """The type of the least precise array of floats."""
    types = {np.asarray(array).dtype for array in arrays} | {np.dtype(float)}
    return declared_type(min((t for t in types if t.kind == "f"), key=lambda t: t.itemsize))


def is_single(values: Floats, *, printed: bool = False) -> bool:
    """Whether all values are float32 numbers, and some are too long to be that by chance.

    They may also be the decimals that such numbers are `printed` as, which is what a model keeps.
    """

    def fits(some: Floats) -> bool:
        with np.errstate(over="ignore"):
            single = some.astype(np.float32)
        if (single == some).all():
            return True
        return printed and bool((single.astype(str).astype(float) == some).all())

    return fits(values[:100]) and fits(values) and bool((values.round(5) != values).any())
