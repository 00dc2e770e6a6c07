"""The tree grammars of a whole corpus, side by side, with their inside and outside weights."""

import struct
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import count

import numpy as np

from emverify.formal.models import TreeGrammar
from emverify.formal.models.events import Event
from emverify.numeric.components import Ints
from emverify.numeric.em import Floats
from emverify.numeric.generic import sweeps
from emverify.numeric.generic.equations import Equations


class Forest:
    """Grammars as arrays. States are numbered in the order of each grammar's `by_state`.

    `events` lists the distinct events of the rules, and `log_q` is always ln of their weights.
    """

    def __init__(self, grammars: Iterable[TreeGrammar]) -> None:
        size = 0
        events: dict[Event | None, int] = defaultdict(count().__next__, {None: -1})
        starts, head, event, rank, child = (list[int]() for _ in range(5))
        for grammar in grammars:
            number = defaultdict(count(size + 1).__next__, {grammar.start: size})
            for rule in grammar.rules:
                head.append(number[rule.state])
                event.append(events[rule.event])
                rank.append(len(rule.children))
            child += [number[s] for rule in grammar.rules for s in rule.children]
            starts.append(size)
            size += len(number)
        self.events = [e for e in events if e is not None]
        self.starts = _array(starts)
        first = np.concatenate([[0], _array(rank).cumsum()])
        self.rules = sweeps.NumberedRules(size, _array(head), _array(event), first, _array(child))

    @cached_property
    def _order(self) -> Ints | None:
        """The rules from the top down, or None if there is a cycle."""
        order = sweeps.top_down(self.rules)
        return order if len(order) == len(self.rules.head) else None

    @cached_property
    def _rule(self) -> Ints:
        """For each child, its rule."""
        return np.repeat(np.arange(len(self.rules.head)), np.diff(self.rules.first))

    @cached_property
    def _below(self) -> Equations:
        """The inside equations: a term for each rule."""
        return Equations(self.rules.states, self.rules.head, self._rule, self.rules.child)

    @cached_property
    def _above(self) -> Equations:
        """The outside equations: a term for each child of each rule, then one for each start."""
        size, head, _, _, child = self.rules
        unknown = np.concatenate([child, self.starts])
        return Equations(size, unknown, np.arange(len(child)), head[self._rule])

    def _by_rule(self, log_q: Floats) -> Floats:
        return _with_no_event(log_q)[self.rules.event]

    def log_likelihoods(self, log_q: Floats) -> Floats:
        """ln β(s₀) for each grammar."""
        if self._order is None:
            return self.inside(log_q)[self.starts]
        beta, _ = sweeps.inside(self.rules, self._order, _with_no_event(log_q))
        return sweeps.logarithms(beta[self.starts])

    def expectation(self, log_q: Floats, weights: Floats) -> tuple[Floats, Floats | None]:
        """ln β(s₀) for each grammar; and ln count for each event, if no β(s₀) is 0.

        count(a,b) = Σ_x c(x) / β(s₀) · Σ α(s) · q(a|b) · β(s₁) ⋯ β(s_k), for the weights c(x).
        """
        if self._order is None:
            return self._cyclic_expectation(log_q, weights)
        beta, terms = sweeps.inside(self.rules, self._order, _with_no_event(log_q))
        logs = sweeps.logarithms(beta[self.starts])
        if np.isneginf(logs).any():
            return logs, None
        counts = sweeps.log_counts(
            self.rules, self._order, beta, terms, self.starts, np.log(weights), len(log_q) + 1
        )
        return logs, counts[:-1]

    def _cyclic_expectation(self, log_q: Floats, weights: Floats) -> tuple[Floats, Floats | None]:
        _, head, event, _, child = self.rules
        log_c = self._by_rule(log_q)
        beta, noise = self._below.least(log_c)
        logs = beta[self.starts]
        if np.isneginf(logs).any():
            return logs, None
        dead = beta[child] == -np.inf  # they count for nothing, and their α may be infinite
        contexts = np.where(dead, -np.inf, self._contexts(log_c, beta))
        alpha, _ = self._above.least(np.concatenate([contexts, np.log(weights) - logs]), noise)
        uses = alpha[head] + log_c + np.bincount(self._rule, beta[child], len(head))
        counts = np.full(len(log_q) + 1, -np.inf)
        np.logaddexp.at(counts, event, uses)
        return logs, counts[:-1]

    def inside(self, log_q: Floats) -> Floats:
        """ln β(s) for each state: β(s) = Σ q(a|b) · β(s₁) ⋯ β(s_k)."""
        return self._below.least(self._by_rule(log_q))[0]

    def outside(self, log_q: Floats) -> Floats:
        """ln α(s) for each state: α(s) = [s = s₀] + Σ α(r) · q(a|b) · Π_{l≠m} β(s_l)."""
        log_c = self._by_rule(log_q)
        beta, noise = self._below.least(log_c)
        seeds = np.zeros(len(self.starts))
        return self._above.least(np.concatenate([self._contexts(log_c, beta), seeds]), noise)[0]

    def best(self, log_q: Floats) -> tuple[Floats, dict[int, int]]:
        """`inside` with max for Σ, and the rule that each possible state takes."""
        return self._below.greatest_term(self._by_rule(log_q))

    def _contexts(self, log_c: Floats, beta: Floats) -> Floats:
        """ln (q(a|b) · Π_{l≠m} β(s_l)) for each child s_m of each rule."""
        rule, child = self._rule, self.rules.child
        zero = beta[child] == -np.inf
        finite = np.where(zero, 0, beta[child])
        others = np.bincount(rule, finite)[rule] - finite
        other_zeros = np.bincount(rule, zero)[rule] - zero
        return np.where(other_zeros > 0, -np.inf, log_c[rule] + others)


def _with_no_event(log_q: Floats) -> Floats:
    """A rule with no event weighs 1. It has the event −1: the last."""
    return np.append(log_q, 0.0)


def _array(numbers: list[int]) -> Ints:
    return np.frombuffer(bytearray(struct.pack(f"{len(numbers)}n", *numbers)), np.intp)
