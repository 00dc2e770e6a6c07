"""NumPy's and SciPy's elementwise functions on symbols, with `reduce`, `at`, `out` and `where`."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from emverify.proofs.execution.algebra.nodes import Node
from emverify.proofs.execution.context import current, refuse, untraced
from emverify.proofs.execution.standins import arithmetic
from emverify.proofs.execution.standins.arrays import (
    SymbolicArray,
    held,
    holds_reals,
    is_symbolic,
    wrapped,
)
from emverify.proofs.execution.standins.scalars import Symbolic, exact, exp, lifted, log


def logaddexp(a: Any, b: Any) -> Symbolic:
    if a == -math.inf or b == -math.inf:
        return lifted(b if a == -math.inf else a)
    return log(exp(a) + exp(b))


def sqrt(x: Symbolic) -> Symbolic:
    return exp(log(x) / 2) if x > 0 else x if x == 0 else lifted(np.sqrt(-1.0))


def log_gamma(x: Any) -> Symbolic:
    n = lifted(x).concrete("the gamma function")
    return log(math.factorial(int(n) - 1)) if n in range(1, 100) else lifted(math.lgamma(n))


def is_finite(x: Any) -> bool:
    return isinstance(arithmetic.definite(exact(x)), Node)


def is_nan(x: Any) -> bool:
    return arithmetic.is_nan(arithmetic.definite(exact(x)))


def is_infinite(x: Any) -> bool:
    return not is_finite(x) and not is_nan(x)


def _larger(a: Symbolic, b: Symbolic) -> Symbolic:
    return Symbolic(arithmetic.maximum(exact(a), exact(b)))


def _times_log(x: Symbolic, y: Symbolic) -> Symbolic:
    with np.errstate(all="ignore"):
        return x if x == 0 and not is_nan(y) else x * log(y)


def _of_two(rule: Callable[..., Any], **identity: Any) -> Any:
    return np.frompyfunc(rule, 2, 1, **identity)


def _of_one(rule: Callable[[Symbolic], Any]) -> Any:
    return np.frompyfunc(rule, 1, 1)


_ON_OBJECTS = ("add", "subtract", "multiply", "divide", "power", "negative", "positive", "absolute")
_COMPARISONS = ("less", "less_equal", "greater", "greater_equal", "equal", "not_equal")
_NUMBERS: dict[str, np.ufunc] = {
    **{name: getattr(np, name) for name in (*_ON_OBJECTS, "matmul", "square")},
    "fabs": np.absolute,
    "float_power": np.power,
    "reciprocal": _of_one(lambda x: 1 / x),
    "sqrt": _of_one(sqrt),
    "exp": _of_one(exp),
    "exp2": _of_one(lambda x: exp(x * log(2))),
    "expm1": _of_one(lambda x: exp(x) - 1),
    "log": _of_one(log),
    "log2": _of_one(lambda x: log(x) / log(2)),
    "log10": _of_one(lambda x: log(x) / log(10)),
    "log1p": _of_one(lambda x: log(1 + x)),
    "logaddexp": _of_two(logaddexp, identity=-math.inf),
    "logaddexp2": _of_two(
        lambda a, b: logaddexp(a * log(2), b * log(2)) / log(2), identity=-math.inf
    ),
    "maximum": _of_two(_larger, identity=None),
    "minimum": _of_two(
        lambda a, b: Symbolic(arithmetic.minimum(exact(a), exact(b))), identity=None
    ),
    "gammaln": _of_one(log_gamma),
    "ldexp": _of_two(lambda x, e: x * Fraction(2) ** int(e)),
    "sign": _of_one(lambda x: x if is_nan(x) else lifted(int(x > 0) - int(x < 0))),
    "fmax": _of_two(
        lambda a, b: b if is_nan(a) else a if is_nan(b) else _larger(a, b), identity=None
    ),
    "expit": _of_one(lambda x: 1 / (1 + exp(-x))),
    "xlogy": _of_two(_times_log),
    "xlog1py": _of_two(lambda x, y: _times_log(x, 1 + y)),
}
_TRUTHS: dict[str, np.ufunc] = {
    **{name: getattr(np, name) for name in _COMPARISONS},
    "isfinite": _of_one(is_finite),
    "isinf": _of_one(is_infinite),
    "isnan": _of_one(is_nan),
    "logical_and": _of_two(lambda a, b: bool(a) and bool(b)),
    "logical_or": _of_two(lambda a, b: bool(a) or bool(b)),
    "logical_not": _of_one(lambda x: not x),
}


@untraced
def apply(ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    """`ufunc.method(*inputs, **options)`. Floats that it makes of plain numbers are exact too."""
    current.get().spend(25)
    name, count = ufunc.__name__, ufunc.nin if method in ("__call__", "outer") else 1
    if method == "__call__" and len(inputs) > count:
        inputs, options["out"] = inputs[:count], inputs[count]
    out = options.pop("out", None)
    out = out[0] if isinstance(out, tuple) else out
    if not is_symbolic([*inputs, out, *options.values()]):
        real = getattr(ufunc, method)(*inputs, **options, **({} if out is None else {"out": out}))
        if name not in _NUMBERS or out is not None or getattr(real, "dtype", None) != np.float64:
            return real
    if method == "__call__" and name in _TRUTHS and out is None and not options:
        truths = _TRUTHS[name](*map(held, inputs))
        return truths.astype(bool) if isinstance(truths, np.ndarray) else np.bool_(truths)
    if name not in _NUMBERS:
        if out is not None:
            refuse(f"a value goes into `{name}`")
        return getattr(ufunc, method)(*(concrete(x, f"`{name}`") for x in inputs), **options)
    if method == "at":
        return _at(_NUMBERS[name], *inputs)
    if not holds_reals(dtype := options.pop("dtype", None)):
        refuse(f"a value is rounded to {np.dtype(dtype)}")
    if out is not None:
        options["out"] = _target(out)
    if "initial" in options:
        options["initial"] = lifted(options["initial"])
    elif method == "reduce" and "where" in options:
        options["initial"] = lifted(ufunc.identity)
    found = getattr(_NUMBERS[name], method)(*map(held, inputs[:count]), *inputs[count:], **options)
    if not isinstance(found, np.ndarray):
        found = lifted(found)
    elif not any(map(_is_of_objects, inputs)):
        found = wrapped(found)
    return found if out is None else out


def _at(ufunc: np.ufunc, target: Any, index: Any, *values: Any) -> None:
    ufunc.at(_target(target), index, *map(held, values))


def _is_of_objects(x: Any) -> bool:
    return type(x) is np.ndarray and x.dtype == object


def _target(out: Any) -> Any:
    if _is_of_objects(out):
        return out
    if not isinstance(out, SymbolicArray):
        refuse("a value is written into an array that cannot hold symbols")
    return out.entries


def concrete(x: Any, use: str) -> Any:
    """With floats in the place of our constants, in lists and tuples too."""
    if type(x) in (list, tuple):
        return type(x)(concrete(part, use) for part in x)
    return x.concrete(use) if isinstance(x, Symbolic | SymbolicArray) else x


class UfuncStandIn:
    """Unlike the real one, it also finds symbols in lists."""

    def __init__(self, ufunc: np.ufunc) -> None:
        self._ufunc = ufunc

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        return apply(self._ufunc, "__call__", *inputs, **options)

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._ufunc, name)
        return partial(apply, self._ufunc, name) if callable(found) else found
