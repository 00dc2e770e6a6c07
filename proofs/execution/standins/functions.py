"""NumPy's functions on symbols. One that is not listed here gets constants, or is refused."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from emverify.proofs.execution.context import current, refuse, untraced
from emverify.proofs.execution.standins import matrices, reductions
from emverify.proofs.execution.standins.arrays import (
    SymbolicArray,
    bare,
    held,
    holds_reals,
    is_symbolic,
    wrapped,
)
from emverify.proofs.execution.standins.scalars import Symbolic, lifted
from emverify.proofs.execution.standins.ufuncs import apply, concrete, is_finite

Function = Callable[..., Any]

# These move entries about, add and multiply them, or test them for 0: on objects as on floats.
_ON_OBJECTS: set[object] = {
    *(np.array, np.asarray, np.asanyarray, np.ascontiguousarray, np.asmatrix, np.matrix, np.copy),
    *(np.concatenate, np.stack, np.vstack, np.hstack, np.dstack, np.column_stack, np.append),
    *(np.reshape, np.ravel, np.transpose, np.swapaxes, np.moveaxis, np.squeeze, np.expand_dims),
    *(np.atleast_1d, np.atleast_2d, np.atleast_3d, np.broadcast_to, np.tile, np.repeat, np.pad),
    *(np.flip, np.flipud, np.fliplr, np.roll, np.take, np.take_along_axis, np.put_along_axis),
    *(np.diag, np.diagonal, np.diagflat, np.tril, np.triu, np.fill_diagonal, np.copyto),
    *(np.insert, np.delete, np.split, np.array_split, np.shape, np.ndim, np.size, np.where),
    *(np.dot, np.vdot, np.inner, np.outer, np.tensordot, np.einsum, np.kron, np.trace, np.diff),
    *(np.cumsum, np.cumprod, np.linalg.multi_dot, np.nonzero, np.flatnonzero, np.count_nonzero),
}
_IN_PLACE = {np.put_along_axis, np.fill_diagonal, np.copyto}
_ALLOCATORS = {np.zeros_like, np.ones_like, np.empty_like}
_FROM_OUTSIDE = {np.load, np.loadtxt, np.genfromtxt, np.fromfile, np.fromregex, np.frombuffer}


def call(function: Function, *args: Any, **options: Any) -> Any:
    """`function(*args, **options)`. New arrays of floats come back able to hold symbols."""
    current.get().spend(30)
    name = f"`numpy.{function.__name__}`"
    if function in _FROM_OUTSIDE:
        refuse(f"it reads data with {name}")
    if function in _ALLOCATORS and isinstance(args[0], SymbolicArray):
        args = np.zeros_like(args[0].entries, dtype=float), *args[1:]
    elif function in _ALLOCATORS and is_symbolic(args[0]):
        args = np.zeros(held(args[0]).shape), *args[1:]
    if function is np.fromiter:
        return call(np.array, _first(*args, **options), args[1] if args[1:] else options["dtype"])
    if function in (np.empty, np.empty_like):
        return _unset(function(*args, **options))
    if is_symbolic([*args, *options.values()]):
        if function in _WRITTEN_OUT:
            return _WRITTEN_OUT[function](*args, **options)
        if function in _ON_OBJECTS:
            return _on_objects(function, list(args), options)
        args, options = concrete(args, name), {k: concrete(v, name) for k, v in options.items()}
    return _adopted(function(*args, **options), [*args, *options.values()])


def _first(values: Any, dtype: Any, count: int = -1) -> list[Any]:
    return list(values) if count < 0 else [x for _, x in zip(range(count), values, strict=False)]


def _unset(real: Any) -> Any:
    if real.dtype.kind == "f" and holds_reals(real.dtype):
        return wrapped(np.empty_like(real, dtype=object))
    if real.dtype.kind in "iub":
        real[...] = np.iinfo(real.dtype).max if real.dtype.kind != "b" else True  # no valid index
    return real


@untraced
def _adopted(found: Any, given: list[Any]) -> Any:
    """A view of a real array stays real, so that a write to either is seen in both."""
    if type(found) not in (np.ndarray, np.matrix) or found.dtype.kind != "f":
        return found
    shared = any(isinstance(x, np.ndarray) and np.may_share_memory(x, found) for x in given)
    return found if shared or not holds_reals(found.dtype) else SymbolicArray(held(found))


@untraced
def _on_objects(function: Function, args: list[Any], options: dict[str, Any]) -> Any:
    converts = function in (np.array, np.asarray, np.asanyarray, np.ascontiguousarray, np.matrix)
    dtype = args.pop(1) if converts and len(args) == 2 else options.pop("dtype", None)
    plain = [held(x) if isinstance(x, Symbolic) else bare(x) for x in args]
    found = wrapped(function(*plain, **{name: bare(x) for name, x in options.items()}))
    if function in _IN_PLACE and isinstance(args[0], SymbolicArray):
        wrapped(args[0].entries)  # the plain numbers that were written become symbols
    if isinstance(options.get("out"), SymbolicArray):
        return options["out"]
    return found if dtype is None else found.astype(dtype, copy=False)


def _clip(a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, **bounds: Any) -> Any:
    low, high = bounds.pop("min", a_min), bounds.pop("max", a_max)
    a = apply(np.maximum, "__call__", a, -math.inf if low is None else low, **bounds)
    return apply(np.minimum, "__call__", a, math.inf if high is None else high, out=out)


def _isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8) -> Any:
    def close(x: Symbolic, y: Symbolic) -> bool:
        finite = is_finite(x) and is_finite(y)
        return bool(abs(x - y) <= atol + rtol * abs(y) if finite else x == y)

    return np.asarray(np.frompyfunc(close, 2, 1)(held(a), held(b)), dtype=bool)[()]


def _nan_to_num(x: Any, copy: bool = True, **values: Any) -> Any:
    def number(v: Symbolic) -> Symbolic:
        return v if is_finite(v) else lifted(np.nan_to_num(v.concrete("a float"), **values))

    return wrapped(np.frompyfunc(number, 1, 1)(held(x), out=None if copy else held(x)))


def _bincount(x: Any, weights: Any, minlength: int = 0) -> SymbolicArray:
    totals = held(np.zeros(len(np.bincount(x, np.zeros(held(weights).shape), minlength))))
    np.add.at(totals, np.asarray(x, dtype=np.intp), held(weights))
    return SymbolicArray(totals)


def _full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    found = call(np.zeros, shape, dtype)
    found[...] = fill_value
    return found


def _full_like(a: Any, fill_value: Any, dtype: Any = None) -> Any:
    found = call(np.zeros_like, a, dtype)
    found[...] = fill_value
    return found


def _along_axis(function: Function, axis: int, a: Any, *args: Any, **options: Any) -> Any:
    rows = SymbolicArray(np.moveaxis(held(a), axis, -1))
    found = [function(rows[index], *args, **options) for index in np.ndindex(rows.shape[:-1])]
    results = call(np.array, found)
    results = results.reshape(rows.shape[:-1] + results.shape[1:])
    own = range(rows.ndim - 1, results.ndim)
    return call(np.moveaxis, results, list(own), [k - own.start + axis % rows.ndim for k in own])


def _truths(a: Any) -> Any:
    return SymbolicArray(held(a)) != 0


_WRITTEN_OUT: dict[Any, Function] = {
    **reductions.FUNCTIONS,
    np.any: lambda a, *args, **options: np.any(_truths(a), *args, **options),
    np.all: lambda a, *args, **options: np.all(_truths(a), *args, **options),
    np.clip: _clip,
    np.isclose: _isclose,
    np.allclose: lambda *args, **options: bool(np.all(_isclose(*args, **options))),
    np.isneginf: lambda x: apply(np.equal, "__call__", x, -math.inf),
    np.isposinf: lambda x: apply(np.equal, "__call__", x, math.inf),
    np.array_equal: lambda a, b: (
        held(a).shape == held(b).shape and bool(np.all(held(a) == held(b)))
    ),
    np.linalg.matrix_power: matrices.power,
    np.isscalar: lambda x: isinstance(x, Symbolic),
    np.nan_to_num: _nan_to_num,
    np.bincount: _bincount,
    np.full: _full,
    np.full_like: _full_like,
    np.apply_along_axis: _along_axis,
    np.linalg.det: matrices.det,
    np.linalg.slogdet: matrices.slogdet,
    np.linalg.inv: matrices.inv,
    np.linalg.solve: matrices.solve,
    np.linalg.cholesky: matrices.cholesky,
    np.linalg.norm: matrices.norm,
}
