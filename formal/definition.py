"""The definitions themselves: sums over all state paths or hidden trees, with no recurrence.

They take exponential time, and are what the algorithms of both layers are checked against.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise, product
from typing import Any

import numpy as np
import sympy

from emverify.formal.densities import exact_step, tabulated, tabulated_for
from emverify.formal.models import (
    BOUNDARY,
    HMM,
    Best,
    Corpus,
    Model,
    Table,
    TooLargeError,
    Tree,
    Trellis,
)
from emverify.formal.models.arguments import (
    Fixed,
    Observation,
    Observations,
    Prior,
    Value,
)
from emverify.formal.models.corpus import words_of
from emverify.formal.models.misreads import one_sentence
from emverify.formal.models.model import hidden_in
from emverify.formal.models.table import objects
from emverify.formal.numbers.expressions import transcendental
from emverify.formal.sentences import Forest

MAX_TERMS = 200_000


def probability(model: Model, events: Iterable[Any]) -> sympy.Expr:
    """p(y) = Π q(a|b) over the events of a path or tree."""
    places: Any = list(map(model.q.events.find, events))
    factors = [0] if None in places else model.q.exact[places]
    return sympy.Mul(*(sympy.sympify(p, strict=True) for p in factors))


def trees(
    model: Model, sentence: Observation, *, limit: int | None = None
) -> list[tuple[Tree, sympy.Expr]]:
    """Each hidden tree y of the sentence with p(y) > 0, and p(y); at most `limit` of them."""
    model, grammar = hidden_in(*tabulated_for(model, sentence))
    grammar = grammar.trimmed(lambda event: model.q[event] != 0)
    if limit is None:
        if grammar.is_cyclic:
            raise TooLargeError("there are infinitely many trees: pass limit=… for the smallest")
        _check(Forest(model, grammar).size.log10_trees)
    found = map(model.tree, islice(grammar.derivations(), limit))
    return [(y, probability(model, y.events)) for y in found]


def paths(hmm: HMM, sentence: Observation) -> list[tuple[Any, Any]]:
    """Each state path q₁…qₙ, and t(q₁|#) e(x₁|q₁) · Π t(qᵢ|qᵢ₋₁) e(xᵢ|qᵢ) · t(#|qₙ)."""
    hmm, sentence = tabulated_for(hmm, sentence)
    return [(path, probability(hmm, events)) for path, events in _walks(hmm, _words(hmm, sentence))]


def _words(hmm: HMM, sentence: Observation) -> tuple[Any, ...]:
    return words_of(one_sentence(hmm, sentence).sentences[0])


def _walks(
    hmm: HMM, words: Any, source: Any = BOUNDARY, *, ends: bool = True
) -> Iterator[tuple[Any, list[Any]]]:
    _check(len(words) * math.log10(len(hmm.states)))
    for path in product(hmm.states, repeat=len(words)):
        chain = [source, *path, *[BOUNDARY] * (ends and hmm.has_end)]
        moves = [(r, (q, "T")) for q, r in pairwise(chain)]
        yield path, moves + [(word, (q, "E")) for word, q in zip(words, path, strict=True)]


def _check(log10_terms: float) -> None:
    if log10_terms > math.log10(MAX_TERMS):
        raise TooLargeError(
            f"there are about 1e{log10_terms:.0f} paths or trees; the limit is {MAX_TERMS:,}."
            " `formal.likelihood` sums them without listing them"
        )


def _hidden(model: Model, sentence: Observation) -> list[tuple[Any, Any, Any]]:
    """Each y with p(y) > 0, its events, and p(y)."""
    model, sentence = tabulated_for(model, sentence)
    if not isinstance(model, HMM):
        return [(y, y.events, p) for y, p in trees(model, sentence)]
    walks = _walks(model, _words(model, sentence))
    return [(y, events, p) for y, events in walks if (p := probability(model, events)) != 0]


def _possible(model: Model, sentence: Observation) -> list[tuple[Any, Any, Any]]:
    if hidden := _hidden(model, sentence):
        return hidden
    stuck = None
    if isinstance(model, HMM):
        stuck = next(
            (i for i, row in enumerate(forward(model, sentence)) if not any(row.values())), None
        )
    raise model.impossible(Corpus([sentence]), 0, stuck)


def likelihood(model: Model, sentence: Observation) -> sympy.Expr:
    """p(x) = Σ_y p(y), and for a `Corpus` p(c) = Π_x p(x)^c(x)."""
    if isinstance(sentence, Corpus):
        pairs = zip(sentence, sentence.weights, strict=True)
        return sympy.Mul(*(sympy.Pow(likelihood(model, x), c) for x, c in pairs))
    return sympy.Add(*(p for _, _, p in _hidden(model, sentence)))


def log_likelihood(model: Model, corpus: Observations) -> sympy.Expr:
    """ln p(c) = Σ_x c(x) · ln p(x)."""
    corpus = model.read(corpus)
    pairs = zip(corpus, corpus.weights, strict=True)
    return sympy.Add(
        *(c * sympy.log(p) if (p := likelihood(model, x)) != 0 else -sympy.oo for x, c in pairs)
    )


def expected_counts(model: Model, corpus: Observations) -> Table:
    """count(a,b) = Σ_x c(x) · Σ_y p(y) · (the uses of (a,b) in y) / p(x)."""
    corpus = model.read(corpus)
    model = tabulated(model.covering(corpus), corpus)
    counts = dict.fromkeys(model.q, sympy.S.Zero)
    for x, c in zip(corpus, corpus.weights, strict=True):
        hidden = _possible(model, x)
        uses, total = [(Counter(events), p) for _, events, p in hidden], sum(y[2] for y in hidden)
        for event in {event: None for _, events, _ in hidden for event in events}:
            counts[event] += c * sympy.Add(*(used[event] * p for used, p in uses)) / total
    return Table(model.q.events, objects(counts.values()))


def chi(model: Model, sentence: Observation) -> Table:
    """χ_x(a,b) = Σ_y p(y|x) · (the uses of (a,b) in y)."""
    return expected_counts(model, one_sentence(model, sentence))


def em_step(
    model: Model,
    corpus: Observations,
    *,
    fixed: Fixed = (),
    prior: Prior = None,
    reg_covar: Value = 0,
    min_covar: Value = 0,
) -> Model:
    """The relative frequencies of the expected counts plus the prior, row by row."""
    model = model.covering(corpus := model.read(corpus), prior)
    fixed = model.conditions(fixed)
    events, values = model.q.events, model.q.exact.copy()
    counts = expected_counts(model, corpus).array
    model = exact_step(model, corpus, counts, fixed, prior, reg_covar, min_covar)
    counts = counts[: len(events)] + model.pseudo_counts(prior)
    for b, kept in zip(events.rows, events.among(fixed), strict=True):
        if not kept and (total := sum(counts[events.span(b)])) != 0:
            values[events.span(b)] = counts[events.span(b)] / total
    return model.with_values(values)


def viterbi(model: Model, sentence: Observation) -> Best:
    """argmax_y p(y)."""
    hidden, _, p = max(
        _possible(model, sentence),
        key=lambda y: transcendental.key(y[2]) if model.distributions else y[2],
    )
    return Best(hidden, sympy.log(p))


def forward(hmm: HMM, sentence: Observation) -> Trellis:
    """The sum over the paths through words 0 to i that end in q."""
    hmm, sentence = tabulated_for(hmm, sentence)
    words = _words(hmm, sentence)

    def weight(i: int, q: Any) -> Any:
        walks = _walks(hmm, words[: i + 1], ends=False)
        return sum(probability(hmm, events) for path, events in walks if path[i] == q)

    return _trellis(hmm, words, weight)


def backward(hmm: HMM, sentence: Observation) -> Trellis:
    """The sum over the paths from q through the words after i."""
    hmm, sentence = tabulated_for(hmm, sentence)
    words = _words(hmm, sentence)
    return _trellis(
        hmm, words, lambda i, q: sum(probability(hmm, e) for _, e in _walks(hmm, words[i + 1 :], q))
    )


def posteriors(hmm: HMM, sentence: Observation) -> Trellis:
    """The share of p(x) that belongs to the paths with state q at word i."""
    hmm, sentence = tabulated_for(hmm, sentence)
    hidden = _possible(hmm, sentence)
    total = sum(p for _, _, p in hidden)
    return _trellis(
        hmm, words_of(sentence), lambda i, q: sum(p for y, _, p in hidden if y[i] == q) / total
    )


def _trellis(hmm: HMM, words: Any, weight: Any) -> Trellis:
    entries = objects(weight(i, q) for i in range(len(words)) for q in hmm.states)
    return Trellis(hmm.states, np.reshape(entries, (-1, len(hmm.states))))
