"""The code against the definitions of the theorems on mixtures."""

from fractions import Fraction
from typing import NamedTuple, cast

import numpy as np
import sympy
from flint import arb
from hypothesis import strategies as st

from emverify import formal
from emverify.formal.models import Bernoulli, Gaussian, Mixture, Poisson
from emverify.formal.models.distributions.arrays import arrays_of
from emverify.proofs.evaluate import Structure, Value
from emverify.proofs.grades.proved import Proved
from emverify.proofs.grades.tested import tested
from emverify.proofs.kernel.terms import Symbol
from emverify.proofs.theorems import gaussian_mixtures, mixture_families
from emverify.proofs.theorems.e_step import L
from emverify.proofs.theorems.grammar_links import meets
from emverify.proofs.theorems.links import close
from emverify.proofs.theorems.mixtures import new_w

Rows = list[list[int]]


class MixtureCase(NamedTuple):
    """A mixture and points, a theorem, the mixture in its symbols, and its symbols for the step."""

    model: Mixture
    points: Rows
    theorem: Proved
    values: dict[str, Value]
    estimates: dict[str, Symbol]

    def __repr__(self) -> str:
        return f"{self.theorem.name} at w = {self.model.weights}, x = {self.points}, {self.values}"


def _rows(
    numbers: st.SearchStrategy[Value], fewest: int = 2, most: int = 2
) -> st.SearchStrategy[Rows]:
    return st.lists(st.lists(numbers, min_size=2, max_size=2), min_size=fewest, max_size=most)


_WEIGHTS = st.sampled_from([[Fraction(k, 4), Fraction(4 - k, 4)] for k in (1, 2, 3)])
_SOME_WEIGHTS = st.sampled_from([[Fraction(k, 4), Fraction(4 - k, 4)] for k in (1, 2, 3, 0)])
_SPREAD_OUT = _rows(st.integers(-2, 2), 0, 1).map(lambda more: [[0, 0], [1, 2], [2, -1], *more])


def _poissons(weights: list[Fraction], rates: Rows, points: Rows) -> MixtureCase:
    theorem, estimates = (
        mixture_families.poisson_mixture_monotone,
        {"rates": mixture_families.new_rate},
    )
    return MixtureCase(
        Mixture(weights, list(map(Poisson, rates))), points, theorem, {"λ": rates}, estimates
    )


def _coins(weights: list[Fraction], chances: Rows, points: Rows) -> MixtureCase:
    theorem, estimates = (
        mixture_families.bernoulli_mixture_monotone,
        {"probs": mixture_families.new_chance},
    )
    return MixtureCase(
        Mixture(weights, list(map(Bernoulli, chances))), points, theorem, {"θ": chances}, estimates
    )


def _diagonal(weights: list[Fraction], means: Rows, variances: Rows, points: Rows) -> MixtureCase:
    model = Mixture(weights, list(map(Gaussian, means, variances)))
    estimates = {"means": gaussian_mixtures.new_mean, "covs": gaussian_mixtures.new_variance}
    theorem = gaussian_mixtures.gaussian_mixture_monotone
    return MixtureCase(model, points, theorem, {"μ": means, "v": variances}, estimates)


def _full(weights: list[Fraction], means: Rows, shapes: Rows, points: Rows) -> MixtureCase:
    factors = [[[Fraction(1, a + 1), 0], [Fraction(b - 2, 3), Fraction(1, 2)]] for a, b in shapes]
    covariances = [(U.T * U).inv().tolist() for U in map(sympy.Matrix, factors)]
    model = Mixture(weights, list(map(Gaussian, means, covariances)))
    estimates = {"means": gaussian_mixtures.new_mean, "covs": gaussian_mixtures.S}
    theorem = gaussian_mixtures.full_gaussian_mixture_monotone
    return MixtureCase(model, points, theorem, {"μ": means, "U": factors}, estimates)


def _possible(case: MixtureCase) -> bool:
    return bool(formal.log_likelihood(case.model, case.points) != -sympy.oo)


_MEANS, _SIZES = _rows(st.integers(-1, 1)), _rows(st.integers(1, 3))
_CHANCES = st.sampled_from([Fraction(k, 3) for k in (1, 2, 0, 3)])
_CASES = st.one_of(
    st.builds(_poissons, _SOME_WEIGHTS, _rows(st.integers(0, 3)), _rows(st.integers(0, 3), 1, 3)),
    st.builds(_coins, _SOME_WEIGHTS, _rows(_CHANCES), _rows(st.integers(0, 1), 1, 3)),
    st.builds(_diagonal, _SOME_WEIGHTS, _MEANS, _SIZES, _SPREAD_OUT),
    st.builds(_full, _WEIGHTS, _MEANS, _SIZES, _SPREAD_OUT),
).filter(_possible)


def _weights_stay(case: MixtureCase) -> bool:
    """the step keeps the weights"""
    return all(map(close, formal.em_step(case.model, case.points).weights, case.model.weights))


def _is_mixed(case: MixtureCase) -> bool:
    """the components differ and both have weight"""
    first, second = case.model.components
    return all(case.model.weights) and first != second


@tested(
    _CASES,
    scope="2 components of 4 families in 2 dimensions, with zeros",
    twin=_weights_stay,
    could_fail=_is_mixed,
)
def mixture_step_is_proved_step(case: MixtureCase) -> bool:
    """Real mixtures meet the hypotheses of their theorems, and the code computes L and the step.

    The step is that of `formal.certify`, and they agree to 12 digits.
    """
    model, points, theorem, parameters, estimates = case
    sample = {"n": len(points), "x": points, "c": [1] * len(points), "D": 2, "π": arb.pi()}
    values = {"K": 2, "w": list(model.weights), **sample, **parameters}
    structure = Structure(values, theorem.formulas.where)
    step = arrays_of(cast(Mixture, formal.certify(model, points, steps=1).models[1]))
    return (
        meets(structure, theorem.formulas.hypotheses)
        and close(structure(L), formal.log_likelihood(model, points))
        and all(
            close(structure.cell(symbol, *at), value)
            for part, symbol in {"weights": new_w, **estimates}.items()
            for at, value in np.ndenumerate(step[part])
        )
    )
