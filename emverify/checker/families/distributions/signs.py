"""Faults of floating-point arithmetic, which no variant can reproduce digit for digit."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from emverify.checker.conventions import Conventions
from emverify.checker.families.distributions.case import PROBABILITIES, PointCase, diagonals
from emverify.checker.families.distributions.emissions import EXCUSED, ILL_CONDITIONED, Gaussians
from emverify.checker.families.distributions.rounding import LARGEST_COUNT, Rounding
from emverify.checker.families.distributions.textbook import PointEM
from emverify.checker.family import Sign, Trial, whenever
from emverify.checker.judge import OPEN_ROW, WRONG, Numbers, Verdict

Feature = Callable[[Rounding], object]


def _range(rounding: Rounding) -> float:
    """ln of the largest float."""
    return math.log(np.finfo(rounding.em.declared.dtype).max)


def _gaussians(rounding: Rounding) -> Gaussians | None:
    found = rounding.em.distributions
    return found if isinstance(found, Gaussians) else None


def _offset(rounding: Rounding) -> float:
    """The largest μ² / σ² of a distribution with counts, before a step or after it."""
    em = rounding.em
    if em.case.location != "means":
        return 0.0
    pairs = [(em.case.parts, em.counts > 0.01)]
    pairs += [(em.updated, ~rounding.starved)] if rounding.step_regime else []
    ratios = ((parts["means"] ** 2 / diagonals(parts["covs"]))[live] for parts, live in pairs)
    return float(max(np.max(ratio, initial=0) for ratio in ratios))


def _is_loud(_: Rounding, trial: Trial[Any], verdict: Verdict) -> bool:
    """An exception, NaN or ∞."""
    return trial.got is None or not np.isfinite(trial.got[_places(verdict)]).all()


def _places(verdict: Verdict) -> Any:
    return np.concatenate(list(verdict.flaws.values()))


def _is_nan(_: Rounding, trial: Trial[Any], verdict: Verdict) -> bool:
    if trial.got is None or not isinstance(trial.expected, Numbers):
        return trial.got is not None or trial.outcome.refusal
    return bool(np.isnan(trial.got[_places(verdict)]).any())


def _cancels(rounding: Rounding, trial: Trial[Any], verdict: Verdict) -> bool:
    """Whether raw squares would lose as much as is lost."""
    lost = rounding.precision.rounding(_offset(rounding)) * len(rounding.case.points)
    return bool(lost > 0.1 or (verdict.symptom == WRONG and verdict.error < 10 * lost))


def _is_step(trial: Trial[Any]) -> bool:
    return "covs" in trial.expected.layout.tables


def _underflows(rounding: Rounding) -> bool:
    em = rounding.em
    logs = (em.joint if "weights" in em.parameters else em.emit.T).reshape(len(em.points), -1)
    return rounding.is_possible and bool((abs(logs.max(axis=1)) > _range(rounding) - 5).any())


def _is_improbable(rounding: Rounding) -> bool:
    logs = rounding.em.log_likelihoods
    return (
        rounding.is_possible
        and abs(logs if rounding.case.is_hmm else logs.sum()).max() > _range(rounding) - 5
    )


def _determinant_is_lost(rounding: Rounding) -> bool:
    if not (gaussians := _gaussians(rounding)):
        return False
    sizes = abs(gaussians.log_determinants), gaussians.log_determinants + gaussians.constant
    return bool(np.max(sizes) > _range(rounding) - 5)


def _has_certainty(rounding: Rounding) -> bool:
    """Whether 0 · ln 0 turns up."""
    case, x = rounding.case, rounding.em.distributions.x
    if case.location == "means":
        return False
    old = case.parts[case.location]
    return bool(((old == x) & ((old == 0) | (old == 1) & (case.location == "probs"))).any())


def _has_count(least: int) -> Feature:
    return lambda r: r.case.location == "rates" and r.case.points.max() > least


def _has_unlike_scales(rounding: Rounding) -> bool:
    gaussians = _gaussians(rounding)
    return gaussians is not None and bool(gaussians.condition.max() > ILL_CONDITIONED)


def may_refuse(case: PointCase, conventions: Conventions) -> str | None:
    """SciPy, for one, takes a covariance with very unlike variances for singular, and says so."""
    unlike = _has_unlike_scales(Rounding.of(PointEM(case, conventions)))
    return f"a covariance whose condition number is above {ILL_CONDITIONED:g}" if unlike else None


def _sign(
    message: str,
    feature: Feature,
    looks: Callable[[Rounding, Trial[Any], Verdict], object] | None = None,
) -> Sign:
    """Without `looks`, any failure on a case with the feature shows the sign."""
    return Sign(
        message=message,
        prone=lambda em: feature(Rounding.of(em)),
        shows=lambda em, trial, verdict: not looks or looks(Rounding.of(em), trial, verdict),
        variety=lambda case: case.form,
        noisy=looks is not None,
    )


def _is_far(rounding: Rounding) -> bool:
    return _offset(rounding) > 10 * EXCUSED


def _is_starved(rounding: Rounding) -> bool:
    return rounding.is_possible and bool(rounding.starved.any())


SIGNS = [
    _sign("0 · ln 0 is taken as NaN, not as 0", _has_certainty, _is_nan),
    _sign(
        "a component without counts gets invalid parameters, as 0/0 gives",
        _is_starved,
        lambda _, trial, verdict: verdict.symptom == OPEN_ROW,
    ),
    _sign(
        "cancellation: a variance or a distance is computed from raw squares, as in E[x²] − μ²,"
        " and loses its digits on data far from 0. Subtract the mean first",
        _is_far,
        lambda r, trial, verdict: _is_step(trial) and _cancels(r, trial, verdict),
    ),
    _sign(
        "cancellation: (x − μ)² is expanded to x² − 2xμ + μ², and loses its digits on data far"
        " from 0. Subtract the mean first",
        _is_far,
        _cancels,
    ),
    _sign(
        "the factorial or the power λˣ overflows on large counts: use x ln λ − lgamma(x + 1)",
        _has_count(170),
        _is_loud,
    ),
    _sign(
        "densities underflow or overflow: keep them as logarithms, and add them by log-sum-exp",
        _underflows,
        _is_loud,
    ),
    _sign(
        "the determinant, or the constant (2π)ᵈ with it, underflows or overflows: add logarithms",
        _determinant_is_lost,
        lambda r, trial, verdict: (
            _is_loud(r, trial, verdict) or not isinstance(trial.expected, Numbers)
        ),
    ),
    _sign(
        "probabilities underflow: their product is neither scaled nor kept as a logarithm",
        _is_improbable,
        _is_loud,
    ),
    _sign(
        "it fails where a component has no counts, though any valid parameters would do",
        _is_starved,
        lambda _, trial, __: (
            trial.got is None and "log_likelihood" not in trial.expected.layout.tables
        ),
    ),
    _sign("it fails where all of a point's densities underflow: use log-sum-exp", _underflows),
    _sign("it fails on counts whose factorial overflows an integer", _has_count(LARGEST_COUNT)),
    _sign(
        "it fails where coordinates have unlike scales, as a pseudo-inverse or a cut-off on"
        " eigenvalues does",
        _has_unlike_scales,
    ),
]
PATTERNS = [
    whenever("there is more than one dimension", lambda case: case.dimensions > 1),
    whenever("there is only one dimension", lambda case: case.dimensions == 1),
    whenever("there is more than one sequence", lambda case: len(case.sequences) > 1),
    whenever("sequences differ in length", lambda case: len(set(map(len, case.sequences))) > 1),
    whenever("there is only one point", lambda case: len(case.points) == 1),
    whenever("a sequence has only one point", lambda case: 1 in map(len, case.sequences)),
    whenever("there is only one component or state", lambda case: 1 in case.axes),
    whenever(
        "a probability is 0",
        lambda case: not all(case.parts[name].all() for name in case.parts.keys() & PROBABILITIES),
    ),
]
