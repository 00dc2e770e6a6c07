"""Corpus BLEU."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from emverify.checker import notation
from emverify.checker.domain import Domain, Facts
from emverify.checker.families.bleu.cases import KINDS, Segment, Translations
from emverify.checker.families.bleu.textbook import Scoring
from emverify.checker.families.bleu.variants import PATTERNS, VARIANTS
from emverify.checker.family import Family, Verb
from emverify.checker.judge import Numbers, Tolerance
from emverify.checker.layouts import Arrays
from emverify.checker.search.dice import Dice
from emverify.checker.search.smaller import each_changed, shorter


def _expect(scoring: Scoring) -> Numbers:
    score, precision = float(scoring.exact.score.evalf(25)), scoring.declared.precision
    relative = precision.rounding(math.log(score or 1)) * math.sqrt(scoring.case.order)
    plain = all(scoring.exact.statistics.matches) and all(map(_is_plain, scoring.case.segments))
    plain &= all(len(segment[0]) >= scoring.case.order for segment in scoring.case.segments)
    return Numbers(
        layout=Arrays.of(score=()),
        values=np.array([score * scoring.declared.bleu_scale]),
        tolerance=Tolerance(relative, precision.floor),
        regime="ordinary" if plain else "boundary",
    )


def _is_plain(segment: Segment) -> bool:
    """Whether no longer and shorter reference tie for the closest."""
    gaps = {len(reference) - len(segment[0]) for reference in segment[1:]}
    least = min(map(abs, gaps))
    return least == 0 or not {least, -least} <= gaps


def _closed_form(scoring: Scoring) -> list[object]:
    score, scale = scoring.exact.score, scoring.declared.bleu_scale
    return [score if scale == 1 else f"{scale:g}*({score})"]


def _working(scoring: Scoring) -> str:
    found, totals, c, r = scoring.exact.statistics
    rows = zip(range(1, scoring.case.order + 1), found, totals, strict=True)
    counts = notation.table([("order", "clipped matches", "n-grams"), *rows])
    return f"{counts}\nhypothesis length c = {c}, reference length r = {r}"


def _argument(case: Translations, name: str) -> Any:
    if name == "hypotheses":
        return [list(segment[0]) for segment in case.segments]
    if name == "references":
        return [list(map(list, segment[1:])) for segment in case.segments]
    return case.order


def _facts(case: Translations) -> Facts:
    return {
        "sequences": [len(case.segments)],
        "length": [len(segment[0]) for segment in case.segments],
        "references": [len(segment) - 1 for segment in case.segments],
        "max_order": [case.order],
    }


def _work(case: Translations) -> float:
    return 15 + sum(2 + len(tokens) * case.order / 20 for s in case.segments for tokens in s)


def _fit(case: Translations, domain: Domain) -> Translations:
    def sized(name: str, items: tuple[Any, ...]) -> tuple[Any, ...]:
        count = domain.nearest(name, len(items))
        return (items * -(-count // len(items)))[:count]

    segments = tuple((s[0], *sized("references", s[1:])) for s in sized("sequences", case.segments))
    fitted = Translations(segments, domain.nearest("max_order", case.order))
    return case if fitted == case else fitted


def _smaller(case: Translations) -> Iterator[Translations]:
    yield from (replace(case, segments=new) for new in shorter(case.segments))
    yield from (replace(case, order=order) for order in range(1, case.order))
    yield from (replace(case, segments=new) for new in each_changed(case.segments, _shorter))


def _shorter(segment: Segment) -> Iterator[Segment]:
    yield from ((segment[0], *references) for references in shorter(segment[1:]))
    for length in sorted({len(tokens) for tokens in shorter(max(segment, key=len))}):
        yield tuple(tokens[:length] for tokens in segment)
    if min(map(len, segment)) > 1:
        yield tuple(tokens[1:] for tokens in segment)
    yield from each_changed(segment, shorter)


def _siblings(case: Translations, dice: Dice) -> Iterator[Translations]:
    yield replace(case, order=case.order % 4 + 1)
    yield replace(case, segments=tuple((s[0], s[0][1:], *s[2:]) for s in case.segments))
    yield replace(case, segments=tuple((s[1][1:], *s[1:]) for s in case.segments))


FAMILY = Family(
    verbs={"score": Verb(expect=_expect, stage="score", closed_form=_closed_form)},
    textbook=Scoring,
    kinds=lambda _: KINDS,
    argument=_argument,
    facts=_facts,
    work=_work,
    fit=_fit,
    smaller=_smaller,
    siblings=_siblings,
    twin=lambda case, _: case,
    variants=VARIANTS,
    patterns=PATTERNS,
    working=_working,
)
