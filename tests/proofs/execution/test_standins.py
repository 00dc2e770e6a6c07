"""Each stand-in against the real thing, at one point."""

import warnings

import numpy as np
import pytest

from emverify.proofs.execution import witnesses
from emverify.proofs.execution.algebra.nodes import Node
from emverify.proofs.execution.algebra.paths import Route
from emverify.proofs.execution.calls import call, parting
from emverify.proofs.execution.prover import executing
from emverify.proofs.execution.refuting import floats
from emverify.proofs.execution.standins.arrays import SymbolicArray, held
from emverify.proofs.execution.standins.scalars import Symbolic
from emverify.proofs.execution.surroundings import Surroundings
from emverify.proofs.execution.tasks import ProofTask, Variables

HEAD = """
import copy, functools, math, numbers
import numpy as np
from scipy import linalg, special, stats
inf, nan = math.inf, math.nan
def f(A, v, x):
    S = A @ A.T + np.eye(2)
"""
# A is 2 × 3 and positive, v has three entries of any sign, and x is a positive Python float.
EXPRESSIONS = """
A + v, v - A, A * x, x / A, A**2, A**-1, A**0.5, 2**v, A**v, -A, abs(v), +x, x - 1 / 3, x**x
A @ v, v @ A.T, A.dot(v), np.dot(x, v), np.inner(v, v), np.outer(v, A[0]), np.kron(v, v), np.vdot(v, v)
np.einsum("ij,j,kj->ik", A, v, A, optimize=True), np.tensordot(A, A, 2), np.trace(S), np.linalg.multi_dot([S, A, v])
A.sum(), A.sum(0), A.sum(-1, keepdims=True), A.prod(1), A[:0].sum(0), np.sum([x, x]), np.sum([v, v], axis=0), sum(A)
A.mean(), A.mean(1), A.var(0), A.std(ddof=1), np.average(A, 1, A[0]), np.average(A, weights=A), A.sum(where=v > 0)
A.cumsum(), A.cumprod(1), np.diff(v), np.add.reduceat(v, [0, 2]), np.multiply.outer(v, v), np.logaddexp.accumulate(v)
np.cov(A), np.cov(A.T, rowvar=False, bias=True), np.cov(A, aweights=A[0]), np.cov(v, ddof=0, aweights=A[1])
A.max(), A.min(0), A.argmax(), A.argmin(1), A.argmax(0, keepdims=True), np.max([x, 0.5]), v.max(initial=9), np.minimum(A, 1.2)
np.sort(v), np.argsort(v, kind="stable"), sorted(v), max(v), min(x, 2.0), max([(x, 0), (x, 1)]), min([(x, 1), (x, 0)]), v.clip(0, 0.5)
np.argmax([x, nan, 9]), np.maximum(v, nan), np.minimum(-inf, v), max(x, nan), max(nan, x), np.nansum([x, nan])
np.log(A), np.log2(A), np.log10(x), np.log1p(A), np.exp(v), np.exp2(v), np.expm1(v), np.sqrt(A), np.square(v), np.reciprocal(A)
np.log(v), np.sqrt(v), v / 0, 0 * v / 0, v * inf, v - inf, inf - v + -inf, v / inf, np.exp(v - inf), np.log(0 * v), (0 * A) ** x
np.logaddexp(v, x), np.logaddexp2(v, -inf), np.logaddexp.reduce(A, axis=None), np.logaddexp.reduce([x, x]), np.logaddexp.reduce(v[:0])
math.log(x), math.log(x, 3), math.log2(x), math.log10(x), math.log1p(x), math.exp(x), math.expm1(x), math.sqrt(x), math.pow(x, 1.5)
math.fsum(v), math.prod(v), math.fabs(v[0]), math.lgamma(4), math.isclose(x, x + 1e-12), math.isfinite(x), math.isnan(x), math.isinf(x * inf)
x * math.pi, x / math.sqrt(2 * math.pi), x * 1.8378770664093453, x * 0.1, x * 1e-300, x * math.e, x / 0.6931471805599453
x / 0
math.log(x - x)
math.sqrt(-x)
(x - x) ** -1
A[5]
v > 0, ~(v[0] > 0), ~(x > 0), v == v, x != nan, x < inf, np.isfinite(v / 0), np.isneginf(v / 0), np.isnan(v), v.any(), (0 * v).all(), x in v
np.where(v > 0, v, 0), np.where(v > 0), np.nonzero(v), np.count_nonzero(A), np.allclose(A, A + 1e-12), np.isclose(v, 0), np.nan_to_num(v / 0, posinf=1)
np.divide(A, v, out=np.ones((2, 3)), where=v > 0), np.bincount([0, 2, 2], v, 4), np.add(v, 1, v) is v
np.add.at(v, [0, 0, 1], A[0]), np.logaddexp.at(A.T, [1, 1], 0.0), v, A
A.T.__iadd__(1), A[0].__imul__(v), A.reshape(-1).__setitem__(0, 7), A.T.ravel().fill(0), A.copy().fill(0), A.astype(float).fill(0), A
np.asarray(A).fill(x), np.array(v).fill(0), copy.deepcopy(v).fill(0), np.fill_diagonal(S, x), S.flat.__setitem__(1, 3), A, v, S
np.concatenate([v, [x, 1]]), np.hstack([x, v]), np.stack([v, v], 1), np.column_stack([v, [1, 2, 3]]), np.r_[x, v], np.c_[v, v], np.append(v, x)
np.diag(v), np.diag(S), np.tril(S), np.pad(v, 1), np.tile(v, 2), np.roll(v, 1), np.flip(A), np.delete(v, 1), np.broadcast_to(v, (2, 3)), np.split(v, 3)
np.full(2, x), np.full_like(A, x), np.zeros_like(v), np.ones_like(A, dtype=int), np.fromiter(iter(v), float), np.array([[x, 1]], float), np.atleast_2d(x)
np.apply_along_axis(lambda r: r / r.sum(), 0, A), np.apply_along_axis(sum, 1, A), np.take_along_axis(A, np.array([[0], [2]]), 1)
A.tolist(), v[0].item(), float(v[0]), np.float64(x), v[0][None], v[0].sum(), A.shape, A.size, len(A), np.ndim(x), np.isscalar(v[0])
isinstance(x, float), isinstance(x, np.floating), isinstance(v[0], np.floating), isinstance(x, numbers.Real), isinstance(v, np.ndarray)
type(x) is float, type(v[0]) is float, type(v[0]) == np.float64, type(v) is np.ndarray, v.dtype == float, v.dtype.kind == "f", hasattr(x, "shape")
np.matrix(A) * np.matrix(v).T, np.matrix(S) * A, np.matrix(A) * x, np.matrix(A).sum(1), np.matrix(A).max(0), np.matrix(S).I, np.matrix(A)[:, 0]
np.matrix(A).mean(1), np.matrix(A).argmax(1), np.exp(np.matrix(A)), np.asmatrix(A).A1, np.matrix(A).sum(), isinstance(np.matrix(A), np.matrix)
np.linalg.det(S), np.linalg.inv(np.stack([S, S])), np.linalg.solve(S, A), np.linalg.solve(S, v[:2]), np.linalg.cholesky(S), np.linalg.slogdet(-S[::-1])
np.linalg.norm(A), np.linalg.norm(A, axis=0), np.linalg.norm(v, 1), linalg.cholesky(S), linalg.solve_triangular(S, A), linalg.cho_solve(linalg.cho_factor(S), A)
np.linalg.cholesky(-S)
np.finfo(float).eps, np.finfo(v.dtype).tiny, np.finfo(np.float64).max, np.arange(3).astype(float) * v, np.zeros(2, dtype=np.float64) + x, float("inf")
np.eye(3)[[0, 2]] @ v, (np.arange(3) == 1) * v, v[np.arange(3) > 0].sum(), np.ldexp(v, 3), v.real, v[0].imag, np.array(A.tolist()), np.vectorize(lambda a, b: a * b)(A, v)
np.linalg.matrix_power(S, 3), np.matrix(S) ** 2, np.nanmax(v), np.sign(v), np.fmax(v, 0), np.array_equal(v, v), np.logical_and(v, A)
v[0] * [1, 2][0], np.matmul(A, v), list(np.ndenumerate(A)), np.multiply([x, x], 2), np.log([x, 1]), np.array([v[0], 1]), np.ones(3) / 3 * v
functools.reduce(np.logaddexp, v), functools.reduce(max, v), list(map(float, v)), np.mean([x, 1]), np.max(A, axis=1, keepdims=True), np.outer([1, 2], v)
special.logsumexp(A), special.logsumexp(v, b=A, axis=1), special.softmax(A, 0), special.log_softmax(v), special.expit(v), special.gammaln(np.arange(1, 5))
special.xlogy([0, 1, 2], A), special.xlog1py(0, -1 + 0 * x), special.logsumexp([-inf, -inf]), special.factorial(3) * x
stats.norm.pdf(v, x, A), stats.norm(1, x).logpdf(v), stats.poisson.pmf([0, 1, 3], A), stats.bernoulli.logpmf([0, 1, 1], A / 2)
stats.multivariate_normal.pdf(A.T, v[:2], S), stats.multivariate_normal(v[:2], A[0, :2]).logpdf(v[1:]), stats.multivariate_normal.pdf(v, x, x)
"""  # noqa: E501


def plain(x, values):
    """The type's name, and the numbers."""
    if isinstance(x, Symbolic):
        return x.kind(values(x.exact) if isinstance(x.exact, Node) else x.exact)
    if isinstance(x, SymbolicArray):
        numbers = np.zeros_like(x.entries, dtype=float)
        numbers.flat = [plain(entry, values) for entry in x.entries.flat]
        return numbers
    return [plain(part, values) for part in x] if isinstance(x, list | tuple) else x


def assert_same(got, want):
    assert type(got) is type(want)
    if isinstance(want, list):
        for a, b in zip(got, want, strict=True):
            assert_same(a, b)
    elif want is not None:
        np.testing.assert_allclose(got, want, rtol=1e-11, atol=1e-14, strict=True)


@pytest.mark.parametrize("expression", EXPRESSIONS.strip().splitlines())
def test_a_stand_in_does_what_the_real_one_does(expression):
    exec(f"{HEAD}    return {expression}", namespace := {})
    with executing(1e7) as execution:
        warnings.simplefilter("ignore")
        variables = Variables()
        A = [[variables.number(f"a{i}{j}", positive=True) for j in range(3)] for i in range(2)]
        v = [variables.number(f"v{j}") for j in range(3)]
        x = SymbolicArray(held(variables.number("x", positive=True))).item()
        arguments = {"A": SymbolicArray(held(A)), "v": SymbolicArray(held(v)), "x": x}
        values = witnesses.enclosures(variables, witnesses.sample(variables))
        real_arguments = floats(ProofTask(variables, arguments, list), values)
        assert min(real_arguments["v"]) < 0 < max(real_arguments["v"])
        execution.route, code = Route(variables.tests, values, []), Surroundings(namespace["f"])
        real = call(code, real_arguments, symbols=False, steps=True)
        symbolic = call(code, arguments, symbols=True, steps=True)
        assert repr(type(symbolic.error)) == repr(type(real.error)), symbolic.error
        assert real.error is None or "," not in expression
        assert parting(symbolic, real) is None
        assert_same(plain(symbolic.result, values), plain(real.result, values))
