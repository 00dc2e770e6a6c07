"""NumPy's sums, moments, extremes and orders, on symbols."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from emverify.proofs.execution.context import refuse, untraced
from emverify.proofs.execution.standins.arrays import Objects, SymbolicArray, held, wrapped
from emverify.proofs.execution.standins.scalars import Symbolic
from emverify.proofs.execution.standins.ufuncs import apply, concrete, is_nan

Function = Callable[..., Any]


def reduction(ufunc: np.ufunc, a: Any, axis: Any = None, dtype: Any = None, **options: Any) -> Any:
    if isinstance(a, np.matrix) and axis is not None:
        flat = SymbolicArray(np.asarray(held(a)))
        return wrapped(
            np.asmatrix(held(reduction(ufunc, flat, axis, dtype, **options, keepdims=True)))
        )
    entries = SymbolicArray(np.asarray(held(a)))
    return apply(ufunc, "reduce", entries, axis=axis, dtype=dtype, **options)


def _mean(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    count = np.size(np.zeros(held(a).shape).sum(axis))
    total = reduction(np.add, a, axis, dtype, **({"keepdims": True} if keepdims else {}))
    return total / (held(a).size // max(count, 1))


def _var(a: Any, axis: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Any:
    a = SymbolicArray(np.asarray(held(a)))
    mean = _mean(a, axis, keepdims=True)
    return np.square(a - mean).sum(axis, keepdims=keepdims) / (a.size // mean.size - ddof)


def _average(a: Any, axis: Any = None, weights: Any = None, *, keepdims: bool = False) -> Any:
    if weights is None:
        return _mean(a, axis, keepdims=keepdims)
    a, weights = np.asarray(held(a)), np.asarray(held(weights))
    if weights.shape != a.shape:
        weights = weights.reshape([n if k == axis % a.ndim else 1 for k, n in enumerate(a.shape)])
    total = SymbolicArray(weights).sum(axis, keepdims=keepdims)
    if np.any(total == 0):
        raise ZeroDivisionError("Weights sum to zero, can't be normalized")
    return SymbolicArray(a * weights).sum(axis, keepdims=keepdims) / total


def _cov(
    m: Any, *, rowvar: bool = True, bias: bool = False, ddof: Any = None, aweights: Any = None
) -> Any:
    x = np.atleast_2d(np.asarray(held(m)))
    if not rowvar and held(m).ndim > 1 and len(x) == 1:
        refuse("`numpy.cov` reads a single row in different ways in different versions")
    data = SymbolicArray(x if rowvar or len(x) == 1 else x.T)
    w = SymbolicArray(held(np.ones(data.shape[1]) if aweights is None else aweights))
    if np.any(w < 0):
        raise ValueError("aweights cannot be negative")
    centred = data - _average(data, 1, w, keepdims=True)
    lost = int(not bias) if ddof is None else ddof
    return ((centred * w) @ centred.T / (w.sum() - lost * (w * w).sum() / w.sum())).squeeze()


def _ordered(a: Any) -> Objects:
    entries = held(a)
    if any(map(is_nan, entries.flat)):
        refuse("it orders values of which one is NaN")
    return entries


@untraced
def _position(better: Function, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    """The first NaN, or else the first best entry."""

    def first(row: Objects) -> int:
        best = 0
        for k in range(1, len(row)):
            if not is_nan(row[best]) and (is_nan(row[k]) or better(row[k], row[best])):
                best = k
        return best

    entries = np.asarray(held(a))
    layout = np.zeros_like(held(a), dtype=float)
    found = layout.argmax(axis, keepdims=True) if keepdims else layout.argmax(axis)
    if axis is None or entries.ndim == 1:
        return found + first(entries.ravel())
    rows = np.moveaxis(entries, axis, -1).reshape(-1, entries.shape[axis])
    return found + np.array(list(map(first, rows)), dtype=np.intp).reshape(found.shape)


def _argsort(a: Any, axis: int = -1, kind: Any = None) -> Any:
    if kind not in ("stable", "mergesort"):
        return np.argsort(concrete(a, "`argsort`, whose order among ties is open"), axis, kind)
    return np.argsort(_ordered(a), axis, kind="stable")


FUNCTIONS: dict[Any, Function] = {
    np.sum: partial(reduction, np.add),
    np.prod: partial(reduction, np.multiply),
    **dict.fromkeys([np.max, np.amax], partial(reduction, np.maximum)),
    **dict.fromkeys([np.min, np.amin], partial(reduction, np.minimum)),
    np.nansum: lambda a, *args, **options: np.sum(
        np.where(np.isnan(SymbolicArray(held(a))), 0, SymbolicArray(held(a))), *args, **options
    ),
    np.nanmax: partial(reduction, np.fmax),
    np.mean: _mean,
    np.var: _var,
    np.std: lambda *args, **options: np.sqrt(_var(*args, **options)),
    np.average: _average,
    np.cov: _cov,
    np.argmax: partial(_position, Symbolic.__gt__),
    np.argmin: partial(_position, Symbolic.__lt__),
    np.sort: lambda a, axis=-1: wrapped(np.sort(_ordered(a), axis)),
    np.argsort: _argsort,
}
