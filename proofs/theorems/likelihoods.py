"""`formal`'s likelihoods, tables and tree grammars against their definitions, on symbols."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby, takewhile
from typing import Any

from emverify import formal
from emverify.formal.models import BOUNDARY, HMM, PCFG, Model, Rule, Tree
from emverify.proofs import shapes
from emverify.proofs.evaluate import Structure
from emverify.proofs.grades.identity import Equation, identity
from emverify.proofs.ratios import Ratio, RatioField
from emverify.proofs.shapes import label
from emverify.proofs.theorems.forward_backward import backward, by_backward, by_forward, forward


def tree_sum(field: RatioField, model: Model, x: Any) -> Ratio:
    """Σ p(y) over the trees of H(x)."""
    return sum((weight(field, model, y) for y in model.hidden_trees(x)), field(0))


def weight(field: RatioField, model: Model, y: Tree) -> Ratio:
    """p(y), for a model whose parameters are symbols."""
    factors = (field(model.q[event]).top for event in y.events)
    return Ratio(field, math.prod(factors, start=field.unit), field.unit)


def _best_path_only() -> Equation:
    hmm = HMM.symbolic(2, ["a"])
    first = formal.definition.paths(hmm, "a")[0][1]
    return Equation("the likelihood = one path's weight", formal.likelihood(hmm, "a"), first)


@identity(scope=shapes.hmm_scope, twin=_best_path_only)
def hmm_likelihood(deep: bool) -> Iterator[Equation]:
    """An HMM's likelihood is the inside weight, the sum over paths and the sum over trees."""
    for shape in shapes.hmms(deep):
        hmm, field = shape.model, RatioField(shape.model.q.symbols)
        for x in shape.sentences:
            p = formal.likelihood(hmm, x)
            yield Equation(label("p = inside", shape, x), p, formal.inside(hmm, x)[hmm.H(x).start])
            yield Equation(label("p = Σ paths", shape, x), p, formal.definition.likelihood(hmm, x))
            yield Equation(label("p = Σ trees", shape, x), p, tree_sum(field, hmm, x))


def _tables(field: RatioField, hmm: Any, x: Any) -> Structure:
    """The model and the code's tables, as values for the symbols of `forward_backward`."""
    states, alpha, beta = hmm.states, formal.forward(hmm, x), formal.backward(hmm, x)
    return Structure(
        {
            "n": len(states),
            "T": len(x) - 1,
            "start": [field(hmm.q[r, (BOUNDARY, "T")]) for r in states],
            "trans": [[field(hmm.q[r, (q, "T")]) for r in states] for q in states],
            "end": [field(hmm.q[BOUNDARY, (q, "T")] if hmm.has_end else 1) for q in states],
            "emit": [[field(hmm.q[word, (q, "E")]) for q in states] for word in x],
            "α": [[field(alpha[t, q]) for q in states] for t in range(len(x))],
            "β": [[field(beta[t, q]) for q in states] for t in range(len(x))],
        }
    )


def _without_end() -> Equation:
    hmm = HMM.symbolic(1, ["a"])
    return Equation("p = Σ α", formal.likelihood(hmm, "a"), formal.forward(hmm, "a")[0, 0])


@identity(scope=shapes.hmm_scope, twin=_without_end)
def hmm_tables(deep: bool) -> Iterator[Equation]:
    """The forward and backward tables meet the equations of `forward_backward`.

    Each of them gives the likelihood.
    """
    for shape in shapes.hmms(deep):
        hmm, field = shape.model, RatioField(shape.model.q.symbols)
        for x in filter(None, shape.sentences):
            tables, p = _tables(field, hmm, x), formal.likelihood(hmm, x)
            for name, equations in [("forward", forward), ("backward", backward)]:
                for sides in tables.sides(equations):
                    yield Equation(label(f"the {name} recurrence", shape, x), *sides)
            yield Equation(label("p = forward", shape, x), p, tables(by_forward))
            yield Equation(label("p = backward", shape, x), p, tables(by_backward))


def _one_bracketing() -> Equation:
    pcfg = PCFG.symbolic(shapes.BINARY)
    p, first = formal.likelihood(pcfg, "a a a"), formal.trees(pcfg, "a a a")[0][1]
    return Equation("the likelihood = one tree's weight", p, first)


@identity(scope=shapes.grammar_scope, twin=_one_bracketing)
def grammar_likelihood(deep: bool) -> Iterator[Equation]:
    """A grammar's likelihood is the inside weight of its start, and the sum over the trees."""
    for shape in shapes.grammars(deep):
        pcfg, field = shape.model, RatioField(shape.model.q.symbols)
        for x in shape.sentences:
            p, beta = formal.likelihood(pcfg, x), formal.inside(pcfg, x)
            yield Equation(label("p = inside", shape, x), p, beta[pcfg.H(x).start])
            yield Equation(label("p = Σ trees", shape, x), p, tree_sum(field, pcfg, x))


def _trees_of_K(model: Model, size: int) -> dict[Any, Counter[Tree]]:
    """The trees that K derives in at most `size` rules, by their yield. Uses no H(x)."""
    by_state = model.K.by_state

    @cache
    def derivations(states: tuple[Any, ...], rules: int) -> list[tuple[Rule, ...]]:
        if not states or rules < len(states):
            return [()] * (not states and not rules)
        ways = ((r, derivations(r.children + states[1:], rules - 1)) for r in by_state[states[0]])
        return [(rule, *rest) for rule, rests in ways for rest in rests]

    found: dict[Any, Counter[Tree]] = defaultdict(Counter)
    for rules in range(size + 1):
        for y in map(model.tree, derivations((model.K.start,), rules)):
            found[model.pi1(y)][y] += 1
    return found


def _mirrored_trees() -> Equation:
    pcfg = PCFG.symbolic(shapes.BINARY)
    mirrored = _trees_of_K(pcfg, 3)["b", "a"]
    return Equation("H(a b) has the trees of b a", Counter(pcfg.hidden_trees("a b")), mirrored)


@identity(scope=shapes.all_scopes, twin=_mirrored_trees)
def hidden_trees(deep: bool) -> Iterator[Equation]:
    """H(x) generates exactly the trees of K that yield x, each once.

    The cyclic grammar has infinitely many, so there it is those of up to 8 nodes.
    """
    for shape in [*shapes.hmms(deep), *shapes.grammars(deep)]:
        if len(shape.sentences) > 1:
            yield from _same_trees(shape, shape.model.hidden_trees)
    cyclic = shapes.grammar(shapes.CYCLIC, deep)._replace(
        rules=8, sentences=shapes.sentences("ab", 3)
    )

    def smallest(x: Any) -> Iterator[Tree]:
        return takewhile(lambda y: len(y.nodes) <= 8, cyclic.model.hidden_trees(x))

    yield from _same_trees(cyclic, smallest)


def _same_trees(shape: shapes.Shape, listed: Callable[[Any], Iterator[Tree]]) -> Iterator[Equation]:
    of_K = _trees_of_K(shape.model, shape.rules)
    for x in shape.sentences:
        of_H = Counter(listed(x))
        wrong = [y for y in of_H | of_K[x] if (of_H[y], of_K[x][y]) != (1, 1)]
        yield Equation(label("the trees of H = those of K", shape, x), len(of_H), len(of_K[x]))
        yield Equation(
            label(f"the trees not once in each, {wrong[:1]}, = 0", shape, x), len(wrong), 0
        )


def _with_end() -> Equation:
    hmm = HMM.symbolic(1, ["a"])
    return Equation("with an end state, Σ p = 1", formal.likelihood(hmm, "a"), 1, rows_of=hmm)


@identity(scope=lambda deep: f"open-ended {shapes.hmm_scope(deep)}", twin=_with_end)
def hmm_total_probability(deep: bool) -> Iterator[Equation]:
    """If an open-ended HMM's rows sum to 1, so do its sentences of each length."""
    for shape in shapes.hmms(deep, ends=(False,)):
        hmm, field = shape.model, RatioField(shape.model.q.symbols)
        for n, xs in groupby(shape.sentences if len(shape.sentences) > 1 else (), len):
            total = sum(field(formal.likelihood(hmm, x)) for x in xs)
            yield Equation(label("Σ p = 1", shape, f"{n} words"), total, 1, rows_of=hmm)
