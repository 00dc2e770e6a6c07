"""Mixtures of Gaussians, in every dimension.

Point i has the coordinates x(i, a) for a < D. The parameters of a component with no weight do not
matter, since its probability becomes 0.
"""

from collections.abc import Callable
from functools import partial

from emverify.proofs.grades.proved import Twin, exp_positive, proved
from emverify.proofs.kernel.terms import Symbol, Term
from emverify.proofs.notation import All, And, Eq, Implies, Sum, functions
from emverify.proofs.tactics import Hint, Proof, Step
from emverify.proofs.theorems import covariance, mixtures
from emverify.proofs.theorems.cholesky import D, Factors, triangular
from emverify.proofs.theorems.covariance import density, full_gaussian_m_step, point, scatter
from emverify.proofs.theorems.e_step import L, new_L
from emverify.proofs.theorems.estimates import (
    gaussian,
    gaussian_m_step,
    n,
    spread,
)
from emverify.proofs.theorems.m_step import Pairs, Triples
from emverify.proofs.theorems.mixture_families import (
    component_improves,
    coordinatewise,
    each_parameter,
    estimate,
    example,
    product_em,
    product_signs,
    sum_of,
)
from emverify.proofs.theorems.mixtures import (
    K,
    N,
    afterwards,
    e_step,
    each_pair,
    f,
    mixture,
    mixture_monotone,
    never_lower,
    new_f,
    of,
    possible,
    responsibilities,
)
from emverify.proofs.theorems.nested_sums import for_all

mean, new_mean, variance, new_variance, pivot = functions("μ μ′ v v′ pivot", 2)
U, new_U, C, S = functions("U U′ C S", 3)


def _gaussians(mean: Symbol, variance: Symbol) -> Triples:
    return lambda i, k, a: gaussian(point(i, a), mean(k, a), variance(k, a))


_diagonal = _gaussians(mean, variance), _gaussians(new_mean, new_variance)


@proved(
    given=[
        *mixture,
        each_parameter(lambda k, a: variance(k, a) > 0),
        each_parameter(lambda k, a: new_variance(k, a) > 0),
    ],
    where=product_em(
        *_diagonal,
        estimate(new_mean, mean, sum_of(point)),
        estimate(new_variance, variance, lambda k, a: spread(new_mean(k, a), of(a, point), of(k))),
    ),
    claim=never_lower,
    example={
        **example,
        "x": [[0], [1], [3]],
        "μ": [[0], [2], [5]],
        "v": [[1], [2], [1]],
        "π": "22/7",
    },
    twin=Twin(new_L <= L),
)
def gaussian_mixture_monotone(p: Proof) -> Hint:
    """EM never lowers the likelihood of a mixture of Gaussians with diagonal covariances.

    No new variance may be 0: a component that collapses has no density.
    """

    def positive(mass: Triples) -> Callable[[Term, Term, Term], Hint]:
        return lambda i, k, a: p.use(exp_positive, u=mass(i, k, a).args[0])

    def m_step(k: Term, a: Term, hints: Hint) -> Step:
        values = {s.name: s(k, a) for s in (mean, new_mean, variance, new_variance)}
        return p.use(gaussian_m_step, hints, r=of(k), N=N(k), x=of(a, point), **values)

    before, after = (product_signs(p, mass, positive(mass)) for mass in _diagonal)
    with p.each(n) as i, p.each(K) as k:
        with p.each(D) as a:
            each = positive(_diagonal[0])(i, k, a)
        densities = p.have(
            f(i, k) > 0, before, p.have(All(D, lambda a: _diagonal[0](i, k, a) > 0), each)
        )
    known = before, _everything_possible(p, densities)
    return p.use(mixture_monotone, known, after, coordinatewise(p, *_diagonal, known, m_step))


def _everything_possible(p: Proof, densities: Hint) -> Step:
    """With positive densities, each point is possible."""
    with p.each(n) as i:
        mixed, weights = Sum(K, lambda k: mixtures.w(k) * f(i, k)), Sum(K, mixtures.w)
        some = p.termwise(And(mixed >= 0, Implies(weights > 0, mixed > 0)), densities)
    return p.have(possible, some)


def _densities(mean: Symbol, U: Symbol) -> Pairs:
    return lambda i, k: density(partial(mean, k), partial(U, k))(i)


def _factors(k: Term) -> Factors:
    return Factors(*(partial(f, k) for f in (S, pivot, C, new_U)))


_definite = All(K, lambda k: Implies(N(k) > 0, _factors(k).definite()))


def _covariance(k: Term, a: Term, b: Term) -> Term:
    return Eq(S(k, a, b), scatter(partial(new_mean, k), a, b, of(k)) / N(k))


_full = _densities(mean, U), _densities(new_mean, new_U)


@proved(
    given=[*mixture, All(K, lambda k: triangular(partial(U, k))), _definite],
    where=[
        each_pair(lambda i, k: Eq(f(i, k), _full[0](i, k))),
        *e_step,
        estimate(new_mean, mean, sum_of(point)),
        each_parameter(lambda k, a: All(D, partial(_covariance, k, a))),
        *for_all(K, lambda k: _factors(k).algorithm()),
        each_pair(lambda i, k: Eq(new_f(i, k), _full[1](i, k))),
        *afterwards,
    ],
    claim=never_lower,
    example={
        **{name: covariance.example[name] for name in ("n", "D", "x", "π")},
        **{"K": 2, "w": ["1/4", "3/4"], "c": covariance.example["r"], "μ": [[0, 1], [1, 0]]},
        "U": [[[1, 0], [0, "1/2"]], [["1/2", 0], ["1/2", "1/2"]]],
    },
    twin=Twin(new_L <= L),
)
def full_gaussian_mixture_monotone(p: Proof) -> Hint:
    """EM never lowers the likelihood of a mixture of Gaussians with full covariances.

    Each new covariance must be positive definite: a component that collapses has no density.
    """
    with p.each(n) as i, p.each(K) as k:
        densities = [p.use(exp_positive, u=mass(i, k).args[0]) for mass in _full]
    known = densities, _everything_possible(p, densities)
    shares = p.use(responsibilities, known)
    with p.each(K) as k, p.case(N(k) > 0):
        values = {s.name: partial(s, k) for s in (mean, new_mean, U, new_U, C, S, pivot)}
        better = p.use(full_gaussian_m_step, shares, r=of(k), N=N(k), **values)
        improved = component_improves(p, k, *_full, better)
    return p.use(mixture_monotone, known, improved)
