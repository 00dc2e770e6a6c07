"""The family of a kind of model, from a way to draw one and to lay it out as arguments."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from emverify.checker.case import Case
from emverify.checker.conventions import Conventions
from emverify.checker.domain import Domain, Facts
from emverify.checker.family import Family, Pattern, Verb, whenever
from emverify.checker.locating.tables import Watchlist
from emverify.checker.search import edges
from emverify.checker.search.dice import Dice, Kinds, joined
from emverify.checker.search.smaller import rounder, thinned, trimmed
from emverify.checker.textbook import Variant
from emverify.checker.verbs import variants as generic
from emverify.checker.verbs.em import EM

PATTERNS = [
    whenever("there is more than one sentence", lambda case: len(case.sentences) > 1),
    whenever("a row has no counts", lambda case: not case.totals(case.exact.counts).all()),
    whenever("a probability is 0", lambda case: not case.values.all()),
]


def model_family(
    *,
    draw: edges.Draw,
    argument: Callable[[Case, str], Any],
    verbs: Mapping[str, Verb],
    sizes: Callable[[Case], Facts],
    work: Callable[[Case], float],
    kinds: Callable[[Conventions], Kinds],
    simpler: Callable[[Case], Iterator[Case]] = lambda _: iter(()),
    fit: Callable[[Case, Domain], Case] = lambda case, _: case,
    textbook: type[EM] = EM,
    variants: Sequence[Variant] = (),
    patterns: Sequence[Pattern] = (),
    working: Callable[[Any], str] = lambda _: "",
    parts: Sequence[str] = (),
    reach: str = "",
    watchlist: Watchlist | None = None,
) -> Family[Case]:
    """Every model gets the edges of `draw`, the shrinking of its rows, and EM's variants.

    The rest adds to these: `kinds` has the ordinary cases and any hard ones, `sizes` the model's
    sizes and each sentence's `length`, `simpler` the cases with a smaller model or shorter
    sentences, and `fit` what else a domain needs.
    """
    return Family(
        verbs=verbs,
        textbook=textbook,
        kinds=lambda conventions: joined(kinds(conventions), edges.edges(draw)),
        argument=lambda case, name: case.steps if name == "steps" else argument(case, name),
        facts=partial(_facts, sizes),
        work=lambda case: work(case) * case.steps,
        fit=lambda case, domain: fit(_fit(sizes, case, domain), domain),
        smaller=partial(_smaller, simpler),
        siblings=_siblings,
        twin=edges.twin,
        variants=[*generic.VARIANTS, *variants],
        patterns=[*patterns, *PATTERNS],
        working=working,
        parts=parts,
        reach=reach,
        watchlist=watchlist or Watchlist(),
    )


def blurred(case: Case, dice: Dice) -> Case:
    """With the zeros and the tiny entries where they are, but no two entries alike."""
    return case.with_weights(case.values * dice.rng.uniform(1, 1.5, len(case.values)))


def _facts(sizes: Callable[[Case], Facts], case: Case) -> Facts:
    own = sizes(case)
    return {
        **own,
        "sequences": [len(case.sentences)],
        "equal_lengths": len(set(own["length"])) == 1,
        "zeros": not case.values.all(),
    }


def _fit(sizes: Callable[[Case], Facts], case: Case, domain: Domain) -> Case:
    sentences = case.sentences
    if domain.traits.get("equal_lengths"):
        lengths = sizes(case)["length"]
        sentences = tuple(x for x, n in zip(sentences, lengths, strict=True) if n == lengths[0])
    count = domain.nearest("sequences", len(sentences))
    sentences = (sentences * -(-count // len(sentences)))[:count]
    return case if sentences == case.sentences else case.with_text(sentences)


def _smaller(simpler: Callable[[Case], Iterator[Case]], case: Case) -> Iterator[Case]:
    yield from (case.with_steps(len(fewer)) for fewer in trimmed((None,) * case.steps))
    yield from map(case.with_text, trimmed(case.sentences))
    yield from simpler(case)
    yield from rounder(case)
    yield from map(case.with_text, thinned(case.sentences))


def _siblings(case: Case, dice: Dice) -> Iterator[Case]:
    for places in case.parts.values():
        weights = case.values.copy()
        weights[places] = edges.twin(case, dice).values[places]
        yield case.with_values(weights)
    yield case.with_text(x[::-1] if np.ndim(x) else x for x in case.sentences)
    *others, last = case.sentences
    yield case.with_text([*others, last[:-1] + last[:1] if np.ndim(last) else case.sentences[0]])
