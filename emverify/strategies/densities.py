"""Hypothesis strategies for models with distributions, and for their data.

Parameters and points are small, so repeated points, rates of 0 and probabilities of 0 and 1 are
common.
"""

from fractions import Fraction
from typing import Any

import numpy as np
from hypothesis import strategies as st

from emverify.formal.models import HMM, Bernoulli, Corpus, Distribution, Gaussian, Mixture, Poisson
from emverify.formal.models.distributions.points import leaves

FORMS = ("full", "diag", "spherical")
_HALVES = st.integers(-6, 6).map(lambda n: Fraction(n, 2))
_POSITIVE = st.sampled_from([Fraction(1), Fraction(2), Fraction(1, 2), Fraction(5)])


def _vectors(entries: st.SearchStrategy[Any], d: int) -> st.SearchStrategy[Any]:
    return entries if d == 1 else st.tuples(*[entries] * d)


def _weights(k: int) -> st.SearchStrategy[list[Fraction]]:
    counts = st.lists(st.sampled_from([1, 0, 2, 3]), min_size=k, max_size=k).filter(any)
    return counts.map(lambda row: [Fraction(count, sum(row)) for count in row])


@st.composite
def gaussians(draw: st.DrawFn, d: int = 1, form: str = "full") -> Gaussian:
    """Gaussians in d dimensions. A full covariance is L D Lᵀ."""
    mean = draw(_vectors(_HALVES, d))
    variances = draw(_vectors(_POSITIVE, 1 if form == "spherical" else d))
    if form != "full" or d == 1:
        return Gaussian(mean, variances)
    below = np.array(draw(_vectors(_vectors(st.integers(-1, 1), d), d)))
    lower = (np.tril(below, -1) + np.eye(d, dtype=int)).astype(object)
    return Gaussian(mean, lower * np.array(variances) @ lower.T)


def poissons(d: int = 1) -> st.SearchStrategy[Poisson]:
    """Poisson distributions in d dimensions."""
    return _vectors(_POSITIVE | st.just(Fraction(0)), d).map(Poisson)


def bernoullis(d: int = 1) -> st.SearchStrategy[Bernoulli]:
    """Bernoulli distributions in d dimensions."""
    return _vectors(st.sampled_from([Fraction(n, 4) for n in (2, 1, 3, 0, 4)]), d).map(Bernoulli)


def _kind(draw: st.DrawFn, max_dimensions: int) -> st.SearchStrategy[Distribution]:
    d = draw(st.integers(1, max_dimensions))
    kinds = [*(gaussians(d, form) for form in FORMS), poissons(d), bernoullis(d)]
    return draw(st.sampled_from(kinds))


def _rows(draw: st.DrawFn, kind: st.SearchStrategy[Any], most: int) -> tuple[list[Any], bool]:
    """Some distributions of one kind, and whether they are tied."""
    rows = draw(st.lists(kind, min_size=1, max_size=most))
    if isinstance(rows[0], Gaussian) and draw(st.booleans()):
        return [Gaussian(row.mean, rows[0].cov) for row in rows], True
    return rows, False


@st.composite
def mixtures(
    draw: st.DrawFn,
    components: st.SearchStrategy[Distribution] | None = None,
    *,
    max_components: int = 3,
    max_dimensions: int = 2,
) -> Mixture:
    """Mixtures of the `components`, or by default of any one kind and form."""
    kind = _kind(draw, max_dimensions) if components is None else components
    rows, tied = _rows(draw, kind, max_components)
    return Mixture(draw(_weights(len(rows))), rows, tied)


@st.composite
def emitting_hmms(
    draw: st.DrawFn,
    emissions: st.SearchStrategy[Distribution] | None = None,
    *,
    max_states: int = 2,
    max_dimensions: int = 2,
) -> HMM:
    """Open-ended HMMs with the `emissions`, or by default with any one kind or mixtures of it."""
    if emissions is None:
        kind = _kind(draw, max_dimensions)
        emissions = draw(st.sampled_from([kind, mixtures(kind, max_components=2)]))
    rows, tied = _rows(draw, emissions, max_states)
    start, *trans = (draw(_weights(len(rows))) for _ in range(len(rows) + 1))
    return HMM.from_arrays(start, trans, rows, tied=tied)


@st.composite
def points(draw: st.DrawFn, row: Distribution) -> Any:
    """Points that have a positive density. For a distribution of your own they come from `draw`."""
    while isinstance(row, Mixture):
        row = row.components[draw(st.sampled_from(np.flatnonzero(row.weights).tolist()))]
    options: list[st.SearchStrategy[Any]]
    if isinstance(row, Gaussian):
        options = [_HALVES] * row.dimensions
    elif isinstance(row, Poisson):
        options = [st.integers(0, 5 if rate else 0) for rate in np.ravel(row.rate)]
    elif isinstance(row, Bernoulli):
        options = [st.integers(int(p == 1), int(p > 0)) for p in np.ravel(row.p)]
    else:
        random = np.random.default_rng(draw(st.integers(0, 2**16)))
        options = list(map(st.just, np.ravel(row.in_floats().draw(random, 1)).tolist()))
    return draw(options[0] if len(options) == 1 else st.tuples(*options))


@st.composite
def sequences(draw: st.DrawFn, hmm: HMM, *, max_length: int = 3) -> tuple[Any, ...]:
    """Possible sequences of points of an open-ended HMM."""
    start, trans, *_ = hmm.split(hmm.q.array)
    found, row = [], start
    for _ in range(draw(st.integers(1, max_length))):
        state = draw(st.sampled_from(np.flatnonzero(row).tolist()))
        found.append(draw(points(hmm.emissions[state])))
        row = trans[state]
    return tuple(found)


def samples(model: Mixture | HMM, *, max_length: int = 3) -> st.SearchStrategy[Corpus]:
    """Possible data, in a list or with weights. Gaussians get enough to spread out."""
    least = max(
        row.dimensions + 1 if isinstance(row, Gaussian) else 1
        for row in leaves(model.distributions.values())
    )
    xs = points(model) if isinstance(model, Mixture) else sequences(model, max_length=max_length)
    sizes: dict[str, Any] = {"min_size": least, "max_size": least + 2}
    weights = st.sampled_from([1, 2, Fraction(1, 2)])
    return (st.lists(xs, **sizes) | st.dictionaries(xs, weights, **sizes)).map(Corpus)
