"""The laws of models with distributions.

Densities are not rational, so the exact side is a closed form in 100 digits, or certified balls.
A first step that collapses has no result to check, and raises `CollapseError`.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np
from flint import arb

from emverify import formal, numeric
from emverify.formal.certified.enclosed import Enclosed
from emverify.formal.models import (
    HMM,
    Bernoulli,
    CollapseError,
    Corpus,
    Distribution,
    Gaussian,
    Mixture,
    Model,
    Poisson,
)
from emverify.formal.models.distributions.arrays import arrays_of
from emverify.formal.models.distributions.numbers import decimals
from emverify.formal.models.distributions.points import Points, leaves
from emverify.formal.models.distributions.rows import stacked
from emverify.formal.models.table import Array
from emverify.formal.numbers.approximation import approximate
from emverify.formal.numbers.balls import balls, working_precision
from emverify.laws.errors import require

BITS = 400
EXACT, ROUNDED = 1e-60, 1e-9  # the relative errors allowed in 100 digits, and in float64
NEGLIGIBLE = 1e-15  # a count below which float64 need not follow a distribution
BUILT_IN = (Gaussian, Poisson, Bernoulli, Mixture)
NUDGE = 2.0**-20


def check_point_laws(model: Model, corpus: Corpus, **options: Any) -> list[str]:
    """Check each law that says something about this model, and return their names."""
    for x in corpus:
        closed_forms_are_the_definition(model, x)
    rows = list(model.distributions.values())
    laws: list[Callable[..., None]] = [numeric_is_certified, certified_steps_never_fall]
    if not all(isinstance(row, BUILT_IN) for row in rows):
        laws.append(own_steps_are_maxima)
    if isinstance(model, Mixture | HMM) and all(isinstance(row, Gaussian) for row in leaves(rows)):
        laws.append(moving_the_data_moves_the_step)
    for law in laws:
        law(model, corpus, **options)
    if isinstance(model, Mixture):
        a_mixture_is_an_hmm(model, corpus)
        laws.append(a_mixture_is_an_hmm)
    return [law.__name__ for law in (closed_forms_are_the_definition, *laws)]


def closed_forms_are_the_definition(model: Model, x: Any) -> None:
    """Likelihood, χ and the best tree are those of the list of all trees, and of the balls."""
    found = {
        layer: {
            "p": layer.likelihood(model, x),
            "the best ln p(y)": layer.viterbi(model, x).log_probability,
            **{f"χ{event}": count for event, count in layer.chi(model, x).items()},
        }
        for layer in (formal, formal.definition)
    }
    for name, exact in found[formal.definition].items():
        ours, exact = approximate(found[formal][name]), approximate(exact)
        require(abs(ours - exact) <= EXACT * (1 + abs(exact)), f"{name} of {x!r} is {float(ours)}")
    with working_precision(BITS):
        ball = Enclosed(model, model.observation(x)).likelihoods[0]
        error = ball / arb(str(approximate(found[formal]["p"]))) - 1
        require(abs(error) < EXACT, f"p({x!r}) is enclosed by {ball.str(15)}")


def numeric_is_certified(model: Model, corpus: Any, **options: Any) -> None:
    """The floats of the likelihood, the best trees, the counts and the step are near the balls."""
    corpus = model.read(corpus)
    with working_precision(BITS):
        exact = Enclosed(model, corpus)
        step = exact.step(**options)
        _near("ln p(c)", numeric.log_likelihood(model, corpus), exact.log_likelihood(), 1)
        for k, x in enumerate(corpus):
            ours = numeric.viterbi(model, x).log_probability
            _near("the best ln p(y)", ours, exact.best(k).log_probability, 1)
    _near("the counts", numeric.expected_counts(model, corpus).array, exact.counts, NEGLIGIBLE)
    counts = [float(exact.counts[exact.table.q.events.span(b)].sum()) for b in step.distributions]
    live = [k for k, count in enumerate(counts) if count > NEGLIGIBLE]
    exact_rows = list(step.distributions.values())
    try:
        ours = numeric.em_step(model, corpus, **options)
    except CollapseError:
        require(any(map(_is_thin, leaves(exact_rows))), "numeric collapses, and the exact step not")
        return
    _near("q'", ours.q.floats, step.q.array, 1e-300)
    rows = list(ours.distributions.values())
    for k in live:
        for name, found, expected, size in _parameters(rows[k], exact_rows[k]):
            _near(f"the next {name} of distribution {k}", found, expected, size)


def _parameters(ours: Any, exact: Any) -> Iterator[tuple[str, Array, Array, float]]:
    """Each parameter of both, and what its error is judged against: for a mean, the spread."""
    if isinstance(exact, Mixture):
        yield "weights", ours.q.floats, exact.weights, 1e-300
        for k in np.flatnonzero(exact.weights.astype(float) > NEGLIGIBLE):
            yield from _parameters(ours.components[k], exact.components[k])
    elif isinstance(exact, Gaussian):
        ours, variance = ours.in_floats(), np.max(exact.parameters["cov"].astype(float))
        yield "mean", ours.mean, exact.mean, variance**0.5
        yield "cov", ours.cov, exact.cov, variance
    else:
        for name, p in exact.parameters.items():
            yield name, ours.in_floats().parameters[name], p, 1e-300


def _is_thin(row: Distribution) -> bool:
    if not isinstance(row, Gaussian):
        return False
    mean, cov = (p.astype(float) for p in row.parameters.values())
    spreads = np.linalg.eigvalsh(cov) if cov.ndim == 2 else cov
    return bool(spreads.min() < 1e-13 * spreads.max() + 1e-29 * (mean**2).max() + 1e-300)


def _near(what: str, ours: Any, exact: Any, size: float) -> None:
    ours, exact = np.asarray(ours, float), np.asarray(exact, object).astype(float)
    near = abs(ours - exact) <= ROUNDED * (abs(exact) + size)
    require(near.all(), f"{what}: {ours[~near][:3]}, but should be {exact[~near][:3]}")


def certified_steps_never_fall(
    model: Model, corpus: Any, *, steps: int = 3, **options: Any
) -> None:
    """No gain of the objective is negative, up to the first step that collapses."""
    gains = formal.certify(model, corpus, steps=1, progress=False, **options).gains
    with suppress(CollapseError):
        gains = formal.certify(model, corpus, steps=steps, progress=False, **options).gains
    for k, gain in enumerate(gains):
        require(gain.sign != "negative", f"step {k + 1} changes the objective by {gain}")


def own_steps_are_maxima(model: Model, corpus: Any, **options: Any) -> None:
    """No nudge to a new parameter of a distribution of your own raises Σ r · ln f(x)."""
    fixed = model.conditions(options.get("fixed"))
    with working_precision(BITS):
        exact = Enclosed(model, corpus)
        step, used = exact.step(**options), exact.counts != 0
        rows, before = dict(step.distributions), exact.at(step).table.q.array[used]
        for b, row in rows.items():
            if isinstance(row, BUILT_IN):
                continue
            for name, nudged in _nudged(row):
                if (b, row.part_names.get(name, name)) not in fixed:
                    other = step.with_distributions((rows | {b: nudged}).values())
                    ratios = exact.at(other).table.q.array[used] / before
                    gain = sum(
                        r * ratio.log() for r, ratio in zip(exact.counts[used], ratios, strict=True)
                    )
                    require(not gain > 0, f"the next {name} of {model.row_name(b)} is no maximum")


def _nudged(row: Distribution) -> Iterator[tuple[str, Distribution]]:
    for (name, p), sign in product(row.parameters.items(), (1, -1)):
        for place in np.ndindex(p.shape):
            moved = p.copy()
            moved[place] *= 1 + sign * NUDGE
            yield name, row.with_parameters(**{name: moved})


def moving_the_data_moves_the_step(model: Mixture | HMM, corpus: Any, **options: Any) -> None:
    """For Gaussians, x ↦ A x + b takes μ' to A μ' + b and Σ' to A Σ' Aᵀ, and changes nothing else.

    A scales and, unless a covariance is diagonal, rotates. ln p loses ln det A for each point.
    """
    points = model.read(corpus)
    assert isinstance(points, Points)
    d, scale, shift = points.array.shape[1], 1000, 10**9
    turn = np.eye(d, dtype=int).astype(object)
    if d > 1 and all(row.form != "diag" for row in leaves(model.distributions.values())):  # type: ignore[attr-defined]
        turn[:2, :2] = np.array([[3, -4], [4, 3]]) * Fraction(1, 5)

    def moved(row: Any, number: Any) -> Any:
        if isinstance(row, Model):
            return row.with_distributions(moved(r, number) for r in row.distributions.values())
        a, (mean, cov) = np.frompyfunc(number, 1, 1)(turn), map(decimals, row.parameters.values())
        cov = np.asarray((a @ cov @ a.T if row.form == "full" else cov) * scale**2)
        return row.with_parameters(
            mean=(a @ mean.ravel() * scale + shift).reshape(mean.shape), cov=cov
        )

    far = Points(decimals(points.array) @ turn.T * scale + shift, points.offsets, points.weights)
    if d == 1:  # with no rotation, floats hold the moved problem as exactly as the given one
        numeric_is_certified(moved(model, Fraction), far, **options)
    with working_precision(BITS):
        here, there = Enclosed(model, points), Enclosed(moved(model, Fraction), far)
        size = sum(
            c * (model.length(x) - getattr(model, "has_end", 0))
            for x, c in zip(points, points.weights, strict=True)
        )
        lost = balls.number(size) * d * arb(scale).log()
        _overlap("ln p", here.log_likelihood() - lost, there.log_likelihood())
        expected, found = moved(here.step(**options), balls.number), there.step(**options)
        for part, array in arrays_of(expected).items():
            _overlap(part, array, arrays_of(found)[part])


def a_mixture_is_an_hmm(mixture: Mixture, corpus: Any) -> None:
    """An HMM whose rows all are the weights gives the same likelihood and next components."""
    points, weights = mixture.read(corpus), mixture.q.exact
    hmm = HMM.from_arrays(weights, [weights] * len(weights), mixture.components, tied=mixture.tied)
    with working_precision(BITS):
        mixed, chained = Enclosed(mixture, points.sentences), Enclosed(hmm, [points.sentences])
        _overlap("ln p", mixed.log_likelihood(), chained.log_likelihood())
        _overlap("posteriors", mixed.posteriors(), chained.posteriors())
        expected = stacked(mixed.step().components)
        for part, array in stacked(chained.step().emissions).items():
            _overlap(part, array, expected[part])
    _near("ln p", numeric.log_likelihood(hmm, [points.sentences]), mixed.log_likelihood(), 1)


def _overlap(what: str, ours: Any, theirs: Any) -> None:
    if np.ndim(ours) and isinstance(np.ravel(ours)[0], np.ndarray):  # parameters of unlike shapes
        ours, theirs = (np.concatenate(list(map(np.ravel, each))) for each in (ours, theirs))
    for x, y in zip(np.ravel(ours), np.ravel(theirs), strict=True):
        require(abs(x - y) < EXACT * (1 + abs(y)), f"{what} is {x.str(15)}, and not {y.str(15)}")
