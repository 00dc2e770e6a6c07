"""`numpy.linalg` for small matrices of symbols, and for stacks of them."""

from collections import namedtuple
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from emverify.proofs.execution.context import refuse
from emverify.proofs.execution.standins.arrays import Objects, SymbolicArray, held, wrapped
from emverify.proofs.execution.standins.scalars import Symbolic, lifted, log
from emverify.proofs.execution.standins.ufuncs import is_finite, sqrt

SignedLogarithm = namedtuple("SignedLogarithm", ["sign", "logabsdet"])


def _each(function: Callable[[Objects], Any], a: Any) -> Any:
    stack = np.asarray(held(a))
    if stack.ndim < 2 or stack.shape[-1] != stack.shape[-2]:
        raise np.linalg.LinAlgError("Last 2 dimensions of the array must be square")
    if not all(map(is_finite, stack.flat)):
        refuse("a matrix has an entry that is infinite or NaN")
    found = np.array([function(stack[index]) for index in np.ndindex(stack.shape[:-2])])
    found = found.reshape(stack.shape[:-2] + found.shape[1:])[()]
    return wrapped(np.asmatrix(found) if isinstance(a, np.matrix) and np.ndim(found) else found)


def _cofactor(m: Objects, i: int, j: int) -> Symbolic:
    return (-1) ** (i + j) * _determinant(np.delete(np.delete(m, i, 0), j, 1))  # type: ignore[no-any-return]


def _determinant(m: Objects) -> Symbolic:
    return lifted(sum(m[0, j] * _cofactor(m, 0, j) for j in range(len(m))) if len(m) else 1)


def _inverse(m: Objects) -> list[list[Symbolic]]:
    determinant, indices = _determinant(m), range(len(m))
    if determinant == 0:
        raise np.linalg.LinAlgError("Singular matrix")
    return [[_cofactor(m, j, i) / determinant for j in indices] for i in indices]


def _lower_root(m: Objects) -> Objects:
    root = held(np.zeros(m.shape))
    for i, j in zip(*np.tril_indices(len(m)), strict=True):
        rest = m[i, j] - sum(root[i, :j] * root[j, :j])
        if i == j and not rest > 0:
            raise np.linalg.LinAlgError("Matrix is not positive definite")
        root[i, j] = sqrt(rest) if i == j else rest / root[j, j]
    return root


def det(a: Any) -> Any:
    return _each(_determinant, a)


def slogdet(a: Any) -> SignedLogarithm:
    def sign(m: Objects) -> Symbolic:
        return lifted(1 if _determinant(m) > 0 else -1 if _determinant(m) < 0 else 0)

    with np.errstate(divide="ignore"):
        return SignedLogarithm(_each(sign, a), _each(lambda m: log(sign(m) * _determinant(m)), a))


def inv(a: Any) -> Any:
    return _each(_inverse, a)


def solve(a: Any, b: Any) -> Any:
    found = np.asarray(held(inv(a))) @ np.asarray(held(b))
    return wrapped(np.asmatrix(found) if isinstance(b, np.matrix) else found)


def power(a: Any, n: int) -> Any:
    def raised(m: Objects) -> Objects:
        return reduce(np.matmul, [m] * abs(n), held(np.eye(len(m))))

    return _each(raised, a if n >= 0 else inv(a))


def cholesky(a: Any) -> Any:
    return _each(_lower_root, a)


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x = SymbolicArray(np.asarray(held(x)))
    of_vectors = x.ndim == 1 or isinstance(axis, int)
    if ord is None or (ord == 2 and of_vectors):
        return np.sqrt((x * x).sum(axis, keepdims=keepdims))
    if ord == 1 and of_vectors:
        return abs(x).sum(axis, keepdims=keepdims)
    refuse("it takes a norm other than the Euclidean or the sum")
