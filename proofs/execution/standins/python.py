"""The built-in functions and those of `math` that would need the digits of a float."""

import math
import operator
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from emverify.proofs.execution.context import current, refuse
from emverify.proofs.execution.standins import arithmetic, ufuncs
from emverify.proofs.execution.standins.arrays import SymbolicArray, held, holds_reals, is_symbolic
from emverify.proofs.execution.standins.scalars import Symbolic, SymbolicFloat, exact


class FloatType(type):
    """The class of the stand-ins for `float` and `numpy.float64`. NumPy reads their `dtype`."""

    real: type
    dtype: np.dtype[Any]

    def __call__(cls, x: Any = 0.0) -> Any:
        if not is_symbolic(x):
            return cls.real(x)
        if not holds_reals(cls.dtype):
            refuse(f"a value is rounded to {cls.dtype}")
        if cls.real is float:
            float(np.zeros(held(x).shape))  # raises for an array, as the real one would
            return SymbolicFloat(held(x).item().exact)
        return SymbolicArray(held(x))[()]

    def __instancecheck__(cls, x: object) -> bool:
        return isinstance(x, cls.real)

    def __subclasscheck__(cls, other: type) -> bool:
        return issubclass(
            getattr(other, "real", other) if type(other) is FloatType else other, cls.real
        )

    def __eq__(cls, other: object) -> bool:
        return (
            other is cls
            or other is cls.real
            or (isinstance(other, np.dtype) and other == cls.dtype)
        )

    def __hash__(cls) -> int:
        return hash(cls.real)


FLOAT_TYPES: dict[type, FloatType] = {
    real: FloatType(real.__name__, (), {"real": real, "dtype": np.dtype(real)})
    for real in (float, np.float64, np.float32, np.longdouble)
}


def _type(x: object) -> type:
    return FLOAT_TYPES.get(x.__class__, x.__class__)


def _best(real: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """`max` or `min`. Of floats it is left unopened, and of tuples a tie is no branch."""
    if options.get("key") or not args:
        return real(*args, **options)
    values = list(args[0] if len(args) == 1 else args)
    if len(values) < 2 or not is_symbolic(values):
        return real(values, **options)
    if all(map(_may_stay_unopened, values)):
        rule = arithmetic.maximum if real is max else arithmetic.minimum
        found = exact(values[0])
        for x in values[1:]:
            found = rule(found, exact(x))
        by_numpy = any(isinstance(x, np.generic) for x in values)
        return Symbolic(found) if by_numpy else SymbolicFloat(found)
    best = values[0]
    for x in values[1:]:
        if _exceeds(x, best) if real is max else _exceeds(best, x):
            best = x
    return best


def _may_stay_unopened(x: Any) -> bool:
    """The winner keeps its type: an `int` makes arrays of integers, and dividing by 0.0 raises."""
    if isinstance(x, Symbolic):
        return not arithmetic.is_nan(x.exact)
    return isinstance(x, float | np.floating) and x != 0 and not math.isnan(x)


def _exceeds(a: Any, b: Any) -> Any:
    pairs = all(type(x) is tuple and len(x) == 2 and type(x[1]) in (int, str) for x in (a, b))
    if pairs and type(a[1]) is type(b[1]) and isinstance(a[0], Symbolic) and ufuncs.is_finite(a[0]):
        return a[0] >= b[0] if a[1] > b[1] else a[0] > b[0]
    return a > b


def _print(*values: Any, file: Any = None, **options: Any) -> None:
    current.get().spend(1)


BUILTINS: dict[str, Any] = {
    "float": FLOAT_TYPES[float],
    "type": _type,
    "max": partial(_best, max),
    "min": partial(_best, min),
    "print": _print,
}
# These reach what the proof cannot see: files, addresses, or names that were not replaced.
REFUSED_BUILTINS = {
    *("open", "input", "id", "eval", "exec", "compile", "globals", "dir", "memoryview"),
    *("__import__", "__builtins__", "breakpoint", "bytes", "bytearray"),
}


def _number(x: Any) -> SymbolicFloat:
    return SymbolicFloat(exact(FLOAT_TYPES[float](x) if isinstance(x, np.ndarray) else x))


def _log(x: Any, base: Any = None) -> Any:
    found = SymbolicFloat(arithmetic.log(_number(x).exact, math.log))
    return found if base is None else found / _log(base)


def _exp(x: Any) -> SymbolicFloat:
    return SymbolicFloat(arithmetic.exp(_number(x).exact))


def _sqrt(x: Any) -> Any:
    return math.sqrt(-1) if _number(x) < 0 else SymbolicFloat(ufuncs.sqrt(_number(x)).exact)


def _pow(x: Any, y: Any) -> Any:
    return math.pow(0, -1) if _number(x) == 0 and _number(y) < 0 else _number(x) ** _number(y)


def _fsum(values: Iterable[Any]) -> Any:
    numbers = list(map(_number, values))
    if math.inf in numbers and -math.inf in numbers:
        raise ValueError("-inf + inf in fsum")
    return sum(numbers, 0.0)


def _isclose(a: Any, b: Any, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
    a, b = _number(a), _number(b)
    if not (ufuncs.is_finite(a) and ufuncs.is_finite(b)):
        return bool(a == b)
    return any(operator.le(abs(a - b), x) for x in (abs_tol, rel_tol * abs(a), rel_tol * abs(b)))


MATH: dict[Any, Callable[..., Any]] = {
    math.log: _log,
    math.log2: lambda x: _log(x, 2),
    math.log10: lambda x: _log(x, 10),
    math.log1p: lambda x: _log(1 + _number(x)),
    math.exp: _exp,
    math.expm1: lambda x: _exp(x) - 1,
    math.sqrt: _sqrt,
    math.pow: _pow,
    math.fabs: lambda x: abs(_number(x)),
    math.fsum: _fsum,
    math.lgamma: lambda x: SymbolicFloat(ufuncs.log_gamma(x).exact),
    math.isfinite: lambda x: ufuncs.is_finite(_number(x)),
    math.isinf: lambda x: ufuncs.is_infinite(_number(x)),
    math.isnan: lambda x: ufuncs.is_nan(_number(x)),
    math.isclose: _isclose,
}
