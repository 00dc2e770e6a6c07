"""The link from the abstract theorems to the code: a real model as values for their symbols."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from fractions import Fraction
from typing import TypeAlias

import sympy

from emverify.formal.models import Model
from emverify.proofs.evaluate import Value

Words = Sequence[str]
Weight: TypeAlias = int | Fraction | sympy.Expr


def em_values(
    model: Model,
    corpus: Mapping[Hashable, Weight],
    number: Callable[[Weight], Value],
    *,
    fixed: Collection[Hashable] = (),
) -> dict[str, Value]:
    """The events, the parameters and the listed hidden trees, as `em_monotone` numbers them."""
    events, rows = model.q.events, list(model.q.events.rows)
    trees = [[list(map(events.position, y.events)) for y in model.hidden_trees(x)] for x in corpus]
    return {
        "E": len(events),
        "B": len(rows),
        "row": [rows.index(b) for _, b in events],
        "fixed": [b in fixed for b in rows],
        "q": list(map(number, model.q.exact)),
        "X": len(corpus),
        "c": list(map(number, corpus.values())),
        "Y": list(map(len, trees)),
        "size": [list(map(len, ys)) for ys in trees],
        "event": trees,
    }


def with_uses(values: dict[str, Value]) -> dict[str, Value]:
    """The values, and how often each tree uses each event. `Counter` beats the formula."""
    return values | {"uses": [list(map(Counter, trees)) for trees in values["event"]]}


def bigram_values(model: Model, corpus: Mapping[Hashable, Weight]) -> dict[str, Value]:
    """The same, as `bigram_maximum_likelihood` names them. Its rival r is the model itself."""
    values = em_values(model, corpus, Fraction)
    bigrams = [only for (only,) in values["event"]]
    return values | {"bigram": bigrams, "length": list(map(len, bigrams)), "r": values["q"]}


def bleu_values(
    candidates: Sequence[Words], references: Sequence[Sequence[Words]], orders: int
) -> dict[str, Value]:
    """The n-gram counts and the lengths, as the theorems on BLEU number them."""
    seen = [[gram for x in candidates for gram in _ngrams(x, n + 1)] for n in range(orders)]
    grams = sorted({gram for found in seen for gram in found})

    def counts(x: Words, n: int) -> list[int]:
        return list(map(_ngrams(x, n + 1).count, grams))

    return {
        "N": orders,
        "S": len(candidates),
        "G": len(grams),
        "R": list(map(len, references)),
        "cand": [[counts(x, n) for x in candidates] for n in range(orders)],
        "ref": [[[counts(x, n) for x in xs] for xs in references] for n in range(orders)],
        "len": list(map(len, candidates)),
        "reflen": [list(map(len, xs)) for xs in references],
        "nearest": list(map(_nearest, candidates, references)),
    }


def _ngrams(x: Words, n: int) -> list[tuple[str, ...]]:
    return [tuple(x[i : i + n]) for i in range(len(x) - n + 1)]


def _nearest(x: Words, references: Sequence[Words]) -> int:
    distances = [(abs(len(reference) - len(x)), len(reference)) for reference in references]
    return distances.index(min(distances))
