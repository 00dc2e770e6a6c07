"""Known ways to get a mixture wrong, and those of the discrete HMM that carry over to points."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from emverify.checker.conventions import FORMS
from emverify.checker.families.distributions import density_variants
from emverify.checker.families.distributions.case import LOCATIONS, Tables
from emverify.checker.families.distributions.emissions import Gaussians
from emverify.checker.families.distributions.textbook import PointEM, shares
from emverify.checker.families.hmm import variants as discrete
from emverify.checker.precision import Floats
from emverify.checker.textbook import Change, Variant, only, vary
from emverify.checker.verbs import variants as generic
from emverify.checker.verbs.variants import SCORES, STEPS, round_numbers_below

SCORING = {"log_likelihoods", "scores", "steps"}  # the stages that every model has alike
CHAIN = {  # and those of the discrete HMM
    *("sentences", "start", "trans", "emissions", "returning", "by_likelihood", "gamma", "ahead"),
    *("xi", "pair_weights", "firsts", "moves", "said", "log_likelihood", "posteriors"),
    *("delta", "last_choice", "accepts", "best_score"),
}
ABOUT_WORDS = "padding|repeat|best path alone|end prob|per word, not the total"


def _carried_over(variants: Sequence[Variant], stages: set[str]) -> Iterator[Variant]:
    """Those that change only these stages, in words that fit points."""
    for variant in variants:
        changes = dict(variant.changes)
        if len(changes) > 1 and "totals" in changes:  # a style of `discrete.in_every_style`
            del changes["totals"]
            changes["row_totals"] = _by_occupancy(slice(-1))
        if changes.keys() - {"row_totals"} <= stages and not re.search(
            ABOUT_WORDS, variant.message
        ):
            message = variant.message.replace("word", "point").replace("sentence", "sequence")
            yield replace(variant, message=message, changes=changes)


def _by_occupancy(points: slice) -> Change:
    """Transitions are divided by the states' posteriors at these points of each sequence."""

    def change(em: PointEM, totals: Tables) -> Tables:
        counts = np.sum([one.gamma[points].sum(axis=0) for one in em.chains], axis=0)
        return {**totals, "trans": counts[:, None]}

    return change


def _in(name: str, change: Callable[[PointEM, Floats], Floats]) -> Change:
    return lambda em, tables: {**tables, name: change(em, tables[name])}


def _in_each(change: Callable[[float, Floats], Floats]) -> Change:
    return lambda k, _, tables: {name: change(k, table) for name, table in tables.items()}


def _hard(_: object, shares: Floats) -> Floats:
    return np.asarray(np.eye(shares.shape[-1])[shares.argmax(axis=-1)] + 0 * shares)


def _best_path(em: PointEM) -> list[Floats]:
    """For each sequence, a row for each point with a 1 at its state."""
    found = []
    for one in em.chains:
        path = [int(one.last_choice.argmax())]
        for row in one.delta[-2::-1]:
            path.append(int((row + em.trans[:, path[-1]]).argmax()))
        found.append(np.eye(len(em.start))[path[::-1]])
    return found


def _viterbi_tallies(em: PointEM, tallies: Tables) -> Tables:
    paths = _best_path(em)
    moves = np.sum([path[:-1].T @ path[1:] for path in paths], axis=0)
    return {**tallies, "start": np.sum([path[0] for path in paths], axis=0), "trans": moves}


def _normalised(table: Floats) -> Floats:
    return np.asarray(table / table.sum(axis=-1, keepdims=True))


def _never_updated(name: str) -> Variant:
    verb = "is" if name in ("start", "trans") else "are"
    change = _in(name, lambda em, _: em.case.parts[name])
    return Variant(f"`{name}` {verb} never updated", {"updated": change})


def _raw_scatters(forms: Sequence[str], k: float, one: Gaussians, scatters: Floats) -> Floats:
    """Σ r x xᵀ − (n + k) μ μᵀ, where μ = Σ r x / (n + k)."""
    squares = one.locations[..., :, None] * one.locations[..., None, :]
    return scatters + k * squares if one.em.case.form in forms else scatters


def _in_single(table: Floats) -> Floats:
    return table.astype(np.float32).astype(float)


INPUT = [
    Variant("the points are rounded to float32", {"points": lambda _, x: _in_single(x)}),
    Variant("the points are cut to whole numbers", {"points": lambda _, x: np.trunc(x)}),
    Variant(
        "the parameters are rounded to float32",
        {"parameters": lambda _, parts: {name: _in_single(x) for name, x in parts.items()}},
    ),
]
POINTS = [
    *vary(
        "sentences",
        {
            "the last point is left out": lambda _, x: [x[0][:-1]],
            "the first point is left out": lambda _, x: [x[0][1:]],
            "a repeated point is counted only once": lambda em, _: [
                np.unique(em.points, axis=0, return_index=True)[1]
            ],
        },
    ),
    Variant(
        "only the first {} points are read",
        {"sentences": lambda k, _, x: [x[0][:k]]},
        lambda case: round_numbers_below(len(case.points)),
    ),
    Variant(
        "the points after the last full batch of {} are left out",
        {"sentences": lambda k, _, x: [x[0][: len(x[0]) // k * k or None]]},
        lambda case: round_numbers_below(len(case.points)),
    ),
]
MIXING = [
    *vary(
        "log_weights",
        {
            "the weights are left out of the mixture": lambda _, x: np.zeros_like(x),
            "the weights are added to the log-densities without their logarithm": lambda _, x: (
                np.exp(x)
            ),
            "the weights are applied twice": lambda _, x: 2 * x,
            "{} is added to each weight": lambda k, _, x: np.logaddexp(x, math.log(k)),
            "the weights are floored at {}": lambda k, _, x: np.maximum(x, math.log(k)),
        },
    ),
    Variant(
        "the weights are left out of the mixture",
        {"log_weights": lambda _, x: np.full_like(x, -math.log(x.shape[-1]))},
    ),
    Variant(
        "{} is added to each weighted density",
        {"joint": lambda k, _, x: np.logaddexp(x, math.log(k))},
    ),
    *vary(
        "mixed",
        {
            "only each point's best component is scored, not the sum": lambda em, _: em.joint.max(
                -1
            ),
            "the components' logarithms are added, not their densities": lambda em, _: em.joint.sum(
                axis=-1
            ),
            "the log-densities are averaged with the weights, not the densities": lambda em, _: (
                np.sum(np.exp(em.log_weights) * em.distributions.log_densities, axis=-1)
            ),
            "this is Q, the expected complete log-likelihood, not the likelihood": lambda em, _: (
                np.sum(shares(em.joint) * em.joint, axis=-1)
            ),
            "log-sum-exp does not add back the largest term": lambda em, x: x - em.joint.max(-1),
        },
    ),
    *vary(
        "memberships",
        {
            "each point goes wholly to its best component: this is hard assignment": _hard,
            "the responsibilities are not normalised": lambda em, _: np.exp(em.joint),
            "the responsibilities are normalised over the points, not over the components": (
                lambda em, _: np.exp(em.joint) / np.exp(em.joint).sum(axis=0)
            ),
            "{} is added to the responsibilities' normaliser": lambda k, em, _: np.exp(
                em.joint - np.logaddexp(em.mixed, math.log(k))[..., None]
            ),
            "the responsibilities' normaliser is floored at {}": lambda k, em, _: np.exp(
                em.joint - np.maximum(em.mixed, math.log(k))[..., None]
            ),
            "the responsibilities are floored at {}": lambda k, _, r: np.maximum(r, k),
            "{} is added to each responsibility": lambda k, _, r: r + k,
        },
    ),
]
MEAN_SCORE = Variant(
    "this returns the mean per point, not the total", {"score": lambda em, x: x / len(em.points)}
)
M_STEP = [
    *vary(
        "counts",
        {
            "{} is added to each component's count": lambda k, _, n: n + k,
            "each component's count is floored at {}": lambda k, _, n: np.maximum(n, k),
        },
    ),
    Variant("a pseudo-count of {} is added", {"smoothed": _in_each(lambda k, x: x + k)}),
    Variant("{} is added to the normaliser", {"row_totals": _in_each(lambda k, x: x + k)}),
    Variant(
        "the counts are returned without being normalised",
        {"probabilities": lambda em, _: em.smoothed},
    ),
    *(
        Variant("new probabilities are floored at {}", {"probabilities": _in_each(change)})
        for change in (np.maximum, lambda k, x: _normalised(np.maximum(x, k)))
    ),
    Variant(
        "the result is rounded to {} decimals",
        {"step": lambda k, _, x: x.round(k)},
        lambda _: range(1, 13),
    ),
    Variant(
        "{} EM steps are taken, not one",
        {"step": lambda k, em, _: em.case.flat(em.after(k).parts)},
        lambda _: range(2, 6),
    ),
]
WEIGHTS = [
    Variant(
        "{} is added to each component's count",
        {
            "counts": lambda k, _, n: n + k,
            "row_totals": lambda _, em, x: {**x, "weights": em.occupancies.sum(axis=0)[..., None]},
        },
    ),
    Variant(
        "the weights are divided by the number of components, not of points",
        {"row_totals": _in("weights", lambda em, x: 0 * x + em.case.axes[-1])},
    ),
]
RAW_SQUARES = [  # the same guard in code that has E[x²] − μ², as scikit-learn has in three forms
    Variant(
        "{} is added to each component's count",
        {"counts": lambda k, _, n: n + k, "scatters": partial(_raw_scatters, forms)},
    )
    for forms in (FORMS[1:], FORMS)
]
CHAINS = [
    Variant(
        "transitions are divided by a state's count at every point, the last one included",
        {"row_totals": _by_occupancy(slice(None))},
    ),
    Variant(
        "columns are normalised, not rows",
        {"row_totals": _in("trans", lambda em, _: em.smoothed["trans"].sum(axis=0))},
    ),
    Variant(
        "column j is divided by the total of row j: an axis is not kept",
        {"row_totals": _in("trans", lambda _, totals: totals.T)},
    ),
    Variant(
        "the new transition matrix is returned transposed",
        {"probabilities": _in("trans", lambda _, trans: trans.T)},
    ),
    Variant(
        "only the best path is counted: this is Viterbi training, or hard assignment",
        {"occupancies": lambda em, _: np.vstack(_best_path(em)), "tallies": _viterbi_tallies},
    ),
    Variant(
        "each point goes wholly to its best state: this is hard assignment", {"occupancies": _hard}
    ),
]
NESTED = [
    Variant(
        "a component's responsibility lacks the posterior of its state",
        {"responsibilities": lambda em, _: em.memberships},
    ),
    Variant(
        "a state's posterior is shared out by the weights alone, without the densities",
        {"responsibilities": lambda em, _: em.occupancies[..., None] * np.exp(em.log_weights)},
    ),
    Variant(
        "the weights are normalised over all states, not within each",
        {"row_totals": _in("weights", lambda _, totals: 0 * totals + totals.sum())},
    ),
]
BEST_ALONE = Variant(
    "this scores the best path alone, and not the sum over all paths",
    {"log_likelihood": lambda one, _: one.last_choice.max()},
)


def catalogue(parts: Sequence[str]) -> list[Variant]:
    """The variants of the family whose models have these parts."""
    is_hmm, is_mixed = "start" in parts, "weights" in parts
    (location,) = (name for name in parts if name in LOCATIONS)
    steps = [*(RAW_SQUARES if location == "means" else []), *M_STEP, *map(_never_updated, parts)]
    steps += [*(WEIGHTS if is_mixed else []), *(CHAINS if is_hmm else [])]
    steps += NESTED if is_hmm and is_mixed else []
    found = [*density_variants.VARIANTS[location], *only(STEPS, steps), *INPUT]
    found += [*only(SCORES, [MEAN_SCORE]), *_carried_over(generic.VARIANTS, SCORING)]
    found += MIXING if is_mixed else []
    if not is_hmm:
        return [*found, *POINTS]
    chain = _carried_over([*generic.VARIANTS, *discrete.VARIANTS], CHAIN)
    return [*found, *only(SCORES, [BEST_ALONE]), *chain]
