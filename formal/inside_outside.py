"""Inside and outside weights of a tree grammar, in any number system. `q[event]` weighs a rule."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from emverify.formal.equations import Equations, components, least_solution, substituted
from emverify.formal.models import Rule, TreeGrammar
from emverify.formal.models.grammar import derivation
from emverify.formal.numbers.system import System

Weights = Mapping[Any, Any]


def order(grammar: TreeGrammar) -> list[tuple[list[Any], bool]]:
    """The components of the states, children first, each with whether it has a cycle."""
    below = {s: [u for rule in rs for u in rule.children] for s, rs in grammar.by_state.items()}
    return [(part, len(part) > 1 or part[0] in below[part[0]]) for part in components(below)]


def weight(rule: Rule, q: Weights, beta: Weights) -> Any:
    """q(a|b) · β(s₁) ⋯ β(s_k)."""
    return math.prod(map(beta.__getitem__, rule.children), start=q[rule.event])


def inside(system: System, grammar: TreeGrammar, q: Weights) -> dict[Any, Any]:
    """β(s) = Σ_{s → (a,b)(s₁…s_k)} q(a|b) · β(s₁) ⋯ β(s_k), the least solution."""
    rules, beta = grammar.by_state, dict[Any, Any]()

    def known_sum(s: Any) -> Any:
        """The sum over the rules whose children have their β already."""
        ready = (rule for rule in rules[s] if all(u in beta for u in rule.children))
        return system.sum_of_products([q[e], *(beta[u] for u in us)] for _, e, us in ready)

    def cycle_terms(s: Any) -> list[tuple[Any, tuple[Any, ...]]]:
        waiting = (rule for rule in rules[s] if not all(u in beta for u in rule.children))
        return substituted([(q[e], us) for _, e, us in waiting], beta)

    for part, cyclic in grammar.prepared(order):
        if cyclic:
            beta |= least_solution(system, {s: [(known_sum(s), ()), *cycle_terms(s)] for s in part})
        else:
            beta[part[0]] = known_sum(part[0])
    return beta


def outside(system: System, grammar: TreeGrammar, q: Weights, beta: Weights) -> dict[Any, Any]:
    """α(s) = [s = s₀] + Σ_{r → (a,b)(s₁…s_k)} Σ_{m: s_m = s} α(r) · q(a|b) · Π_{l≠m} β(s_l)."""
    alpha = dict.fromkeys(beta, system.zero) | {grammar.start: system.one}
    for part, cyclic in reversed(grammar.prepared(order)):
        edges = [(r, s, c) for r in part for s, c in _contexts(grammar.by_state[r], q, beta)]
        sides: Equations = {s: [(system.tidy(alpha[s]), ())] for s in part}
        for r, s, c in edges:
            if s in sides:
                sides[s].append((c, (r,)))
        alpha |= least_solution(system, sides) if cyclic else {s: sides[s][0][0] for s in part}
        for r, s, c in edges:
            if s not in sides:
                alpha[s] += alpha[r] * c
    return alpha


def _contexts(rules: list[Rule], q: Weights, beta: Weights) -> Iterator[tuple[Any, Any]]:
    """For each child s_m of each rule: s_m, and q(a|b) · Π_{l≠m} β(s_l)."""
    for _, event, children in rules:
        betas = [beta[s] for s in children]
        for m, s in enumerate(children):
            yield s, math.prod(betas[:m] + betas[m + 1 :], start=q[event])


def uses(system: System, grammar: TreeGrammar, q: Weights) -> tuple[Any, dict[Any, Any]]:
    """p(x) = β(s₀), and p(x) · χ_x(a,b) = Σ_{s → (a,b)(s₁…s_k)} α(s) · q(a|b) · β(s₁) ⋯ β(s_k)."""
    if any(cyclic for _, cyclic in grammar.prepared(order)):  # a dead cycle can have α = ∞
        grammar = grammar.trimmed(lambda event: system.sign(q[event]) != 0)
    beta = inside(system, grammar, q)
    alpha = outside(system, grammar, q, beta)
    found: dict[Any, Any] = {}
    for rule in grammar.rules:
        if rule.event is not None:
            use = alpha[rule.state] * weight(rule, q, beta)
            found[rule.event] = found.get(rule.event, system.zero) + use
    return beta[grammar.start], found


def best(system: System, grammar: TreeGrammar, q: Weights) -> tuple[Any, list[Rule]]:
    """The inside pass with max for Σ: the largest weight of a tree, and its rules in preorder.

    No weight is above 1, so no best tree repeats a state on a path, and a cycle settles.
    """
    delta, chosen = dict.fromkeys(grammar.by_state, system.zero), dict[Any, Rule]()
    for part, _ in grammar.prepared(order):
        rules = [rule for s in part for rule in grammar.by_state[s]]
        for _ in part:
            settled = True
            for rule in rules:
                if system.key(found := weight(rule, q, delta)) > system.key(delta[rule.state]):
                    delta[rule.state], chosen[rule.state], settled = found, rule, False
            if settled:
                break
            rules.reverse()  # so that a long cycle is followed in either direction
    return delta[grammar.start], derivation(grammar.start, chosen)
