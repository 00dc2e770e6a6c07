"""Draw derivations of a model's grammar K from the top down, once it is known that they end."""

import math
from bisect import bisect
from collections.abc import Iterator
from itertools import accumulate
from random import Random
from typing import Any

import numpy as np

from emverify.formal.models import (
    PCFG,
    Bigram,
    Model,
    ModelError,
    Rule,
    TooLargeError,
)
from emverify.formal.models.distributions.points import label_of
from emverify.formal.models.grammar import TreeGrammar
from emverify.formal.models.labels import show
from emverify.formal.models.values import to_float

MAX_NODES = 5_000_000  # in one tree
MAX_TOTAL = 100_000_000
SLACK = 1e-9  # rounding may hide this much of a total probability, or of a growth rate

Choices = dict[Any, tuple[list[Rule], list[float]]]  # each state's rules, and their running sums


def derivations(model: Model, count: int, generator: np.random.Generator) -> Iterator[list[Rule]]:
    """Independent derivations, each as its rules in preorder."""
    (start, choices), left = model.prepared(_choices), MAX_TOTAL - count
    random = Random(generator.bytes(16))  # which is faster for one number at a time
    for _ in range(count):
        found, pending = list[Rule](), [start]
        while pending:
            rules, sums = choices[pending.pop()]
            rule = rules[bisect(sums, random.random() * sums[-1])]
            if model.distributions and model.is_drawn(rule.event):
                rule = _drawn(model, rule, generator)
            found.append(rule)
            pending += rule.children[::-1]
            if len(found) > MAX_NODES:
                raise TooLargeError(
                    f"a tree grew past {MAX_NODES:,} nodes, and leaving it out would bias the"
                    " sample: make the recursive rules less probable"
                )
        if (left := left - len(found) + 1) < 0:
            raise TooLargeError(f"the sample has over {MAX_TOTAL:,} nodes: ask for fewer")
        yield found


def _drawn(model: Model, rule: Rule, random: np.random.Generator) -> Rule:
    """The rule with a point of its distribution for an outcome."""
    assert rule.event is not None
    b = rule.event[1]
    (point,) = model.distributions[b].in_floats().draw(random, 1)
    return rule._replace(event=(label_of(point), b))


def check_ends(model: Model) -> None:
    """Raise a `ModelError` if a derivation may never end."""
    model.prepared(_choices)


def _choices(model: Model) -> tuple[Any, Choices]:
    q = dict(zip(model.q.events, model.q.floats.tolist(), strict=True))
    grammar, weights = _weighted(model, q)
    return grammar.start, {
        state: (rules, list(accumulate(weights[rule] for rule in rules)))
        for state, rules in grammar.by_state.items()
    }


def _weighted(model: Model, q: dict[Any, float]) -> tuple[TreeGrammar, dict[Rule, float]]:
    """The useful part of K, and the probability of each rule given its state."""

    def weight(event: Any) -> float:
        if event is None or model.is_drawn(event):
            return 1.0
        return q[event] if event in q else to_float(model.q[event])

    grammar = model.K.trimmed(lambda event: weight(event) > 0)
    weights = {rule: weight(rule.event) for rule in grammar.rules}
    leaks = [
        state
        for state, rules in grammar.by_state.items()
        if abs(sum(weights[rule] for rule in rules) - 1) > SLACK
    ]
    if leaks and (isinstance(model, PCFG | Bigram) or not grammar.rules):
        raise ModelError(f"a derivation from {show(leaks[0])} may never end, so it has no sample")
    if leaks:
        return grammar, _reweighted(model, grammar, weights)
    if _explodes(grammar, weights):
        raise ModelError(
            "a derivation may never end: its recursive rules make over one copy of a state on"
            " average, so the finite trees have a total probability below 1"
        )
    return grammar, weights


def _reweighted(model: Model, grammar: TreeGrammar, q: dict[Rule, float]) -> dict[Rule, float]:
    """Where a state's rules are not a distribution, a rule weighs q · β(s₁) ⋯ β(s_k)."""
    from emverify.numeric.generic.tables import inside

    tables = model.without_draws(grammar)
    beta = inside(Model(model.q, lambda _: tables), ())
    if not abs((mass := beta[grammar.start]) - 1) <= 1e-6:
        raise ModelError(f"the finite trees of K have the total probability {mass:.6g}, not 1")
    return {rule: p * math.prod(beta[s] for s in rule.children) for rule, p in q.items()}


def _explodes(grammar: TreeGrammar, weights: dict[Rule, float]) -> bool:
    """Whether M[s, s'], the mean number of children s' of s, has a spectral radius above 1.

    The radius is below λ just if (λ − M) x = 1 has a positive solution.
    """
    if all(len(rule.children) < 2 for rule in grammar.rules):
        return False
    from scipy.sparse import csc_array, linalg

    index = {state: k for k, state in enumerate(grammar.by_state)}
    entries = [(-p, index[r.state], index[s]) for r, p in weights.items() for s in r.children]
    values, rows, columns = zip(*entries, *((1 + SLACK, k, k) for k in index.values()), strict=True)
    sizes = linalg.spsolve(csc_array((values, (rows, columns))), np.ones(len(index)))
    return not (sizes > 0).all()
