"""The tables that code for grammars builds, and the input on which to watch it."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

from emverify.checker.case import Case
from emverify.checker.families.models import blurred
from emverify.checker.families.pcfg.grammar import Grammar
from emverify.checker.families.pcfg.textbook import GrammarEM, InsideOutside
from emverify.checker.locating.tables import WatchedTable, Watchlist, unlike
from emverify.checker.precision import Floats
from emverify.checker.search.dice import Dice

INSIDE, OUTSIDE = "the inside chart", "the outside chart"
BINARY, LEXICAL = "the counts of the binary rules", "the counts of the words' rules"
# Sorted names come in the order of the rules, so that code numbers them as we do either way.
RIGHTS = {"S": "ST TU UU US a b", "T": "SU TT US a b", "U": "TS SS UT a b"}
TEXT = tuple("abbab"), tuple("babaaab")


def _probes(dice: Dice) -> Iterator[Case]:
    rules = [(left, tuple(right)) for left, rights in RIGHTS.items() for right in rights.split()]
    grammar = Grammar(dict(zip(rules, unlike(dice, len(rules)).tolist(), strict=True)), "S")
    yield from (grammar.case(TEXT[:count]) for count in (1, 2))


def _layouts(chart: Floats) -> Iterator[tuple[Floats, tuple[str, ...]]]:
    """A chart by the first and the last word of a span, and by the first and how many follow."""
    first, last = np.triu_indices(n := len(chart) - 1)
    places = {
        ("first word", "last word"): (first, last),
        ("first word", "further words"): (first, last - first),
    }
    for axes, at in places.items():
        logs = np.full((n, n, chart.shape[2]), np.nan)
        logs[at] = np.log(chart[first, last + 1])
        yield logs, (*axes, "symbol")


def _charts(one: InsideOutside, owner: int, verb: str) -> Iterator[WatchedTable]:
    labels = {"symbol": list(one.em.symbols)}
    chart = partial(
        WatchedTable,
        owner=owner,
        rows=2,
        scales=None,
        positions=2,
        labels=labels,
        is_essential=True,
    )
    for logs, axes in _layouts(one.inside):
        answers = "log_likelihood", OUTSIDE, LEXICAL
        yield chart(INSIDE, logs, axes, (BINARY,), answers, "^in|_in|chart|cky|cyk")
    if verb != "log_likelihood":
        for logs, axes in _layouts(np.where(one.inside > 0, one.outside, np.nan)):
            yield chart(OUTSIDE, logs, axes, (BINARY,), (LEXICAL,), "^out|_out")


def _counts(em: GrammarEM, counts: Floats) -> Iterator[WatchedTable]:
    symbols = list(em.symbols)
    words = sorted({right[0] for _, right in em.places if len(right) == 1})
    kinds = {
        BINARY: {"symbol": symbols, "left child": symbols, "right child": symbols},
        LEXICAL: {"symbol": symbols, "word": words},
    }
    for name, labels in kinds.items():
        places = [em.places.get((a, tuple(right)), -1) for a, *right in product(*labels.values())]
        logs = np.log(np.append(counts, np.nan)[places]).reshape(*map(len, labels.values()))
        yield WatchedTable(name, logs, tuple(labels), informs=("rules",), labels=labels)


def _tables(em: GrammarEM, verb: str) -> Iterator[WatchedTable]:
    if not em.is_normal_form:
        return
    for owner, one in enumerate(em.each()):
        yield from _charts(one, owner, verb)
    for counts in (em.counts, em.smoothed) if verb != "log_likelihood" else ():
        yield from _counts(em, counts)


WATCHLIST = Watchlist(_probes, _tables, blurred)
