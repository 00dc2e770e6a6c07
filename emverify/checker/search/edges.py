"""The hard inputs that every model has, made from its rows and from any way to draw a case."""

import math
from collections.abc import Callable

import numpy as np

from emverify.checker import oracle
from emverify.checker.case import Case
from emverify.checker.precision import Floats, Indices, Mask
from emverify.checker.search.dice import (
    TINY,
    Dice,
    Kind,
    Kinds,
    impossible_data,
    kind,
    many_sentences,
)

Draw = Callable[[Dice, int], Case]  # so many short sentences, and no zeros that are not held
COUNTS = (8, 11, 17, 33, 64, 101, 270, 1100, 4200)  # on and just past the usual batch sizes


def edges(draw: Draw) -> Kinds:
    """Each kind is tried in each of the first three parts of the model, and then in all."""

    def changed(dice: Dice, change: Callable[..., Case], *more: object) -> Case:
        return change(dice, draw(dice, dice.between(1, 3)), *more)

    def of(name: str, change: Callable[..., Case], *more: object, count: int = 1) -> Kind:
        return kind(name, changed, change, *more, count=count)

    parts = (0, 1, 2, None)
    boundary = [
        kind("one sentence", draw, 1, count=3),
        of("repeated sentences", repeated, count=6),
        *(of("zeros", sprinkled, 0, part, count=5) for part in parts),
        of("starved rows", only_best, count=6),
        *(impossible_data(changed, impossible, part, count=4) for part in parts),
        *(of("ties", tied, most, count=4) for most in (1, 2)),
        *(of("ties", tied, 2, nudge, count=3) for nudge in (1e-4, 1e-7, 1e-9, 1e-11)),
        *(of("tiny probabilities", sprinkled, share, None, count=2) for share in TINY),
        *(of("tiny probabilities", rare, share, part) for share in TINY[::2] for part in parts[:3]),
    ]
    large = [
        *(many_sentences(draw, count) for count in COUNTS),
        many_sentences(draw, 10_100, count=0),
        many_sentences(changed, repeated, 300),
    ]
    return {"boundary": boundary, "large": large}


def repeated(dice: Dice, case: Case, times: int = 0) -> Case:
    more = case.sentences[:1] * (times or dice.between(1, 3))
    return case.with_text(dice.shuffled([*case.sentences, *more]))


def sprinkled(dice: Dice, case: Case, share: float, part: int | None) -> Case:
    """Some entries are tiny, or 0 for the share 0. Each sentence keeps a tree without zeros."""
    luck = dice.rng.random(len(case.values))
    chosen = _part(case, part) & (luck < dice.pick((0.3, 0.6))) & (luck < _row_maxima(case, luck))
    if share:
        return case.with_weights(np.where(chosen, dice.tiny(share), case.values))
    return _without(case, chosen & ~_in_best_trees(twin(case, dice)))


def rare(dice: Dice, case: Case, share: float, part: int | None) -> Case:
    """An outcome that the text needs is tiny in every row of one part."""
    events, inside = list(case.model.q.events), _part(case, part)
    outcome, _ = events[dice.pick(np.flatnonzero(inside & _in_best_trees(case)).tolist() or [0])]
    chosen = inside & np.array([a == outcome for a, _ in events])
    return case.with_weights(np.where(chosen, dice.tiny(share), 1) * case.values)


def only_best(dice: Dice, case: Case) -> Case:
    """Rows keep only what one tree of each sentence uses, so that other rows are not reached."""
    return _without(case, ~_in_best_trees(twin(case, dice)))


def impossible(dice: Dice, case: Case, part: int | None) -> Case:
    """Events of the first sentence's best tree become 0 until it has no tree left."""
    for attempt in range(12):
        first = case.with_text(case.sentences[:1])
        if oracle.exact(case.model, case.sentences[0]).best[0] == -math.inf:
            break
        spare = _in_best_trees(first) & (case.values < 1)
        preferred = spare & _part(case, part if attempt < 6 else None)
        options = np.flatnonzero(preferred if preferred.any() else spare).tolist()
        case = _without(case, np.isin(range(len(spare)), dice.shuffled(options)[:2]))
    return case


def tied(dice: Dice, case: Case, most: int, nudge: float = 0) -> Case:
    """Many trees are equally good or, with a `nudge`, very nearly so."""
    size = len(case.values)
    return case.with_weights(dice.weights(size, most=most) + nudge * dice.weights(size))


def twin(case: Case, dice: Dice) -> Case:
    """The same text, under parameters that are neither small, nor round, nor alike."""
    return case.with_weights(dice.rng.uniform(1, 9, len(case.values)))


def _without(case: Case, chosen: Mask) -> Case:
    """The chosen entries are 0, unless nothing else is left in their row."""
    weights = np.where(chosen, 0, case.values)
    return case.with_weights(np.where(case.totals(weights) > 0, weights, case.values))


def _part(case: Case, number: int | None) -> Mask:
    parts: list[Indices] = list(case.parts.values())
    places = np.concatenate(parts) if number is None else parts[number % len(parts)]
    return np.isin(range(len(case.values)), places)


def _row_maxima(case: Case, values: Floats) -> Floats:
    return np.maximum.reduceat(values, case.model.q.events.offsets[:-1])[case.rows]


def _in_best_trees(case: Case) -> Mask:
    return np.asarray(np.any([oracle.exact(case.model, x).best_counts for x in case.sentences], 0))
