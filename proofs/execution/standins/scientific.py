"""SciPy's log-sum-exp, linear algebra and densities, by their formulas. SciPy is not imported."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import numpy as np

from emverify.proofs.execution.context import refuse
from emverify.proofs.execution.standins import matrices
from emverify.proofs.execution.standins.arrays import SymbolicArray, held, wrapped
from emverify.proofs.execution.standins.scalars import log
from emverify.proofs.execution.standins.ufuncs import log_gamma


def _array(x: Any) -> Any:
    return SymbolicArray(np.asarray(held(x)))


def logsumexp(a: Any, axis: Any = None, b: Any = None, keepdims: bool = False) -> Any:
    weights = np.exp(np.atleast_1d(_array(a)))
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log((weights if b is None else weights * b).sum(axis, keepdims=keepdims))


def log_softmax(x: Any, axis: Any = None) -> Any:
    return _array(x) - logsumexp(x, axis, keepdims=True)


def _cholesky(a: Any, lower: bool = False, *, check_finite: bool = True) -> Any:
    return matrices.cholesky(_array(a)) if lower else matrices.cholesky(_array(a).mT).mT


def _solve_triangular(a: Any, b: Any, *, lower: bool = False, check_finite: bool = True) -> Any:
    return matrices.solve(np.tril(_array(a)) if lower else np.triu(_array(a)), _array(b))


def _cho_solve(factor: tuple[Any, bool], b: Any, *, check_finite: bool = True) -> Any:
    root = np.tril(_array(factor[0])) if factor[1] else np.triu(_array(factor[0])).T
    return matrices.solve(root @ root.T, _array(b))


def _cho_factor(a: Any, lower: bool = False, *, check_finite: bool = True) -> tuple[Any, bool]:
    """The other triangle is left unset."""
    root = held(_cholesky(a, lower))
    kept = np.tri(len(root), dtype=bool)
    return wrapped(np.where(kept if lower else kept.T, root, np.empty_like(root))), lower


def _require(condition: Any, density: str) -> None:
    if not np.all(condition):
        refuse(f"the parameters of `{density}` may be invalid")


def _normal(x: Any, loc: Any = 0, scale: Any = 1) -> Any:
    _require(_array(scale) > 0, "norm")
    z = (_array(x) - _array(loc)) / _array(scale)
    return -z * z / 2 - np.log(_array(scale)) - log(math.tau) / 2


def _multivariate_normal(x: Any, mean: Any, cov: Any = 1, allow_singular: bool = False) -> Any:
    x, mean, cov = _array(x), _array(mean).reshape(-1), _array(cov)
    d = len(mean)
    cov = cov * np.eye(d) if cov.ndim < 2 else np.tril(cov) + np.tril(cov, -1).T
    _require([matrices.det(cov[:k, :k]) > 0 for k in range(1, d + 1)], "multivariate_normal")
    if x.ndim < 2:
        x = x.reshape(-1, 1) if d == 1 else x.reshape(1, -1)
    distance = ((x - mean) @ matrices.inv(cov) * (x - mean)).sum(-1)
    return (-(distance + log(matrices.det(cov)) + d * log(math.tau)) / 2).squeeze()[()]


def _counts(k: Any, most: float = math.inf) -> Any:
    k = _array(k).concrete("a probability mass")
    _require((k == np.floor(k)) & (k >= 0) & (k <= most), "a probability mass")
    return k.astype(int)


def _poisson(k: Any, mu: Any) -> Any:
    _require(_array(mu) >= 0, "poisson")
    factorials = wrapped(np.frompyfunc(log_gamma, 1, 1)(_counts(k) + 1))
    with np.errstate(divide="ignore"):
        return np.log(_array(mu) ** _counts(k)) - _array(mu) - factorials


def _bernoulli(k: Any, p: Any) -> Any:
    _require((_array(p) >= 0) & (_array(p) <= 1), "bernoulli")
    with np.errstate(divide="ignore"):
        return np.log(np.where(_counts(k, 1), _array(p), 1 - _array(p)))[()]


class Density:
    """One of `scipy.stats`' distributions. A call freezes its parameters."""

    def __init__(self, logarithm: Callable[..., Any], name: str) -> None:
        self._logarithm, self._name = logarithm, name
        setattr(self, f"log{name}", logarithm)
        setattr(self, name, lambda *args, **options: np.exp(logarithm(*args, **options)))

    def __call__(self, *args: Any, **options: Any) -> "Density":
        return Density(lambda x: self._logarithm(x, *args, **options), self._name)

    def __getattr__(self, name: str) -> NoReturn:
        refuse(f"it uses `{name}` of a distribution of SciPy's")


DENSITIES = {
    "norm": Density(_normal, "pdf"),
    "multivariate_normal": Density(_multivariate_normal, "pdf"),
    "poisson": Density(_poisson, "pmf"),
    "bernoulli": Density(_bernoulli, "pmf"),
}


def _unchecked(function: Callable[..., Any], *args: Any, check_finite: bool = True) -> Any:
    return function(*map(_array, args))


FUNCTIONS: dict[str, dict[str, Any]] = {
    "scipy.special": {
        "logsumexp": logsumexp,
        "log_softmax": log_softmax,
        "softmax": lambda x, axis=None: np.exp(log_softmax(x, axis)),
    },
    "scipy.linalg": {
        "det": partial(_unchecked, matrices.det),
        "inv": partial(_unchecked, matrices.inv),
        "solve": partial(_unchecked, matrices.solve),
        "cholesky": _cholesky,
        "solve_triangular": _solve_triangular,
        "cho_factor": _cho_factor,
        "cho_solve": _cho_solve,
    },
    "scipy.stats": DENSITIES,
}
