"""Non-negative numbers with float64's precision and no limit to their range.

The number m · 2^e is stored as the complex m + e·i. `normal` puts m between 1/2 and 1, and a sum
of products of a few normal numbers cannot leave float64's range.
"""

import math
from collections.abc import Callable
from typing import cast

import numpy as np
from numpy.typing import NDArray

from emverify.numeric.compiling import inner
from emverify.numeric.em import Floats

Wide = NDArray[np.complex128]
ZERO, ONE = complex(0, -1e18), complex(0.5, 1)
# The values of `best`. They are numpy's, as numba would compile again for each literal.
SUMS, BEST = cast(bool, np.False_), cast(bool, np.True_)
index = cast(Callable[[int], int], np.intp)  # makes a literal or an unsigned number a plain one


@inner
def larger(x: float, y: float) -> float:
    """One instruction, where `max` spends more on NaN."""
    return x if x > y else y


@inner
def power(e: float) -> float:
    """2^e for a whole e up to 1023, and 0 below 2^−1022, written straight into the exponent."""
    bits = np.float64(larger(e, -1023.0) + (2.0**52 + 1023)).view(np.int64)
    return np.int64(bits << 52).view(np.float64)


@inner
def times(a: complex, b: complex) -> complex:
    return complex(a.real * b.real, a.imag + b.imag)


@inner
def over(a: complex, b: complex) -> complex:
    return normal(complex(a.real / b.real, a.imag - b.imag))


@inner
def plus(a: complex, b: complex) -> complex:
    return join(a, b, SUMS)


@inner
def add(a: complex, b: complex) -> complex:
    """`plus` for densities, where a positive number's exponent may be below that of ZERO."""
    if a.real == 0:
        return b
    return a if b.real == 0 else plus(a, b)


@inner
def join(a: complex, b: complex, best: bool) -> complex:
    """a + b, or for the best tree max(a, b)."""
    e = larger(a.imag, b.imag)
    x, y = a.real * power(a.imag - e), b.real * power(b.imag - e)
    return complex(max(x, y) if best else x + y, e)


@inner
def normal(a: complex) -> complex:
    e = float((np.float64(a.real).view(np.int64) >> 52 & 2047) - 1022)
    return complex(a.real * power(-e), a.imag + e) if a.real != 0 else ZERO


@inner
def ratio(a: complex, b: complex) -> float:
    """a / b as a float, for comparisons; 0 / 0 is NaN."""
    return a.real / b.real * power(min(a.imag - b.imag, 1000.0))


def widened(floats: Floats, shift: int = 0) -> Wide:
    """floats · 2^shift."""
    wide = np.empty(floats.shape, dtype=complex)
    wide.real, exponents = np.frexp(floats)
    wide.imag = np.where(floats == 0, ZERO.imag, exponents + shift)
    return wide


@np.errstate(invalid="ignore", over="ignore")
def exponentials(logs: Floats) -> Wide:
    """exp(logs), where they may be −∞."""
    wide, bits = np.empty(logs.shape, dtype=complex), logs / math.log(2)
    wide.imag = np.floor(bits) + 1
    wide.real = np.exp2(bits - np.floor(bits)) / 2
    wide[bits == -np.inf] = ZERO
    return wide


@np.errstate(divide="ignore")
def logarithms(wide: Wide) -> Floats:
    """ln(wide), which is −∞ for 0."""
    return np.log(wide.real) + wide.imag * math.log(2)


def narrowed(wide: Wide, shift: float | Floats = 0) -> Floats:
    """The floats nearest to wide / 2^shift."""
    exponents = np.clip(wide.imag - shift, -2200, 2200).astype(np.int32)
    return np.ldexp(wide.real, exponents)


@inner
def log(a: complex) -> float:
    return np.log(2 * a.real) + (a.imag - 1) * math.log(2)  # type: ignore[no-any-return]
