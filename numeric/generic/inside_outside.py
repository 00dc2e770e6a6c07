"""Inside and outside weights of the tree grammars of a whole corpus, side by side."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from emverify.formal.models import Best, Corpus, Model, TreeGrammar
from emverify.formal.models.grammar import derivation
from emverify.numeric.em import Expectation, Floats
from emverify.numeric.generic.equations import Equations


class Forest:
    """Grammars as arrays. States are numbered in the order of each grammar's `by_state`."""

    def __init__(self, model: Model, grammars: Iterable[TreeGrammar]) -> None:
        size, find = 0, model.q.events.find
        starts, head, event, rule, child = (list[int]() for _ in range(5))
        for grammar in grammars:
            number = {state: k for k, state in enumerate(grammar.by_state, size)}
            starts.append(size)
            size += len(number)
            for state, used, children in grammar.rules:
                rule += [len(head)] * len(children)
                child += map(number.__getitem__, children)
                head.append(number[state])
                position = -1 if used is None else find(used)
                event.append(-2 if position is None else position)
        self.starts, self.event, self.head, self.rule, self.child = (
            np.array(numbers, dtype=np.intp) for numbers in (starts, event, head, rule, child)
        )
        self.below = Equations(size, self.head, self.rule, self.child)

    @cached_property
    def above(self) -> Equations:
        """The outside equations: a term for each child of each rule, then one for each start."""
        head = np.concatenate([self.child, self.starts])
        return Equations(self.below.size, head, np.arange(len(self.child)), self.head[self.rule])

    def log_q(self, model: Model) -> Floats:
        """ln q(a|b) for each rule. An event that q does not list has 0, and no event has 1."""
        with np.errstate(divide="ignore"):
            return np.log(np.append(model.q.floats, [0, 1])[self.event])  # type: ignore[no-any-return]

    def inside(self, log_q: Floats) -> tuple[Floats, float]:
        """ln β, and its relative error: β(s) = Σ q(a|b) · β(s₁) ⋯ β(s_k)."""
        return self.below.least(log_q)

    def contexts(self, log_q: Floats, beta: Floats) -> Floats:
        """ln (q(a|b) · Π_{l≠m} β(s_l)) for each child s_m of each rule."""
        zero = beta[self.child] == -np.inf
        finite = np.where(zero, 0, beta[self.child])
        others = np.bincount(self.rule, finite)[self.rule] - finite
        other_zeros = np.bincount(self.rule, zero)[self.rule] - zero
        return np.where(other_zeros > 0, -np.inf, log_q[self.rule] + others)

    def outside(self, contexts: Floats, seeds: Floats, noise: float) -> Floats:
        """ln α: α(s) = [s = s₀] · seed + Σ α(r) · q(a|b) · Π_{l≠m} β(s_l)."""
        return self.above.least(np.concatenate([contexts, seeds]), noise)[0]


def _forest(model: Model, corpus: Corpus) -> Forest:
    return Forest(model, map(model.H, corpus))


def log_likelihoods(model: Model, corpus: Corpus) -> Floats:
    """ln p(x) = ln β(s₀)."""
    forest = corpus.prepared_for(model, _forest)
    return forest.inside(forest.log_q(model))[0][forest.starts]


def expectation(model: Model, corpus: Corpus) -> Expectation:
    """count(a,b) = Σ_x c(x) / β(s₀) · Σ α(s) · q(a|b) · β(s₁) ⋯ β(s_k)."""
    forest = corpus.prepared_for(model, _forest)
    log_q = forest.log_q(model)
    beta, noise = forest.inside(log_q)
    logs = beta[forest.starts]
    for k in np.flatnonzero(logs == -np.inf)[:1]:
        raise model.impossible(corpus, int(k))
    dead = beta[forest.child] == -np.inf  # they count for nothing, and their α may be infinite
    contexts = np.where(dead, -np.inf, forest.contexts(log_q, beta))
    alpha = forest.outside(contexts, np.log(corpus.float_weights) - logs, noise)
    uses = alpha[forest.head] + log_q + np.bincount(forest.rule, beta[forest.child], len(log_q))
    counted = (forest.event >= 0) & (uses > -np.inf)
    return Expectation(logs, *_by_event(model, forest.event[counted], uses[counted]))


def _by_event(model: Model, event: Any, log_uses: Floats) -> tuple[Floats, Floats]:
    """The sum of the uses of each event, divided by its row's largest use; and ln of those."""
    events = model.q.events
    row = np.searchsorted(events.offsets, event, side="right") - 1
    scales = np.full(len(events.rows), -np.inf)
    np.maximum.at(scales, row, log_uses)
    scales[scales > -14] = 0  # in range as it is
    counts = np.bincount(event, np.exp(log_uses - scales[row]), len(events)).astype(float)
    return counts, np.where(scales == -np.inf, 0, scales)


def best(model: Model, corpus: Corpus) -> Best:
    """The inside pass with max for Σ."""
    grammar = model.H(corpus.sentences[0])
    forest = Forest(model, [grammar])
    delta, chosen = forest.below.greatest_term(forest.log_q(model))
    if delta[0] == -np.inf:
        raise model.impossible(corpus, 0)
    rules = {grammar.rules[r].state: grammar.rules[r] for r in chosen.values()}
    return Best(model.tree(derivation(grammar.start, rules)), float(delta[0]))
