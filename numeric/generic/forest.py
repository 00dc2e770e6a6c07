"""The tree grammars of a whole corpus, side by side, with their inside and outside weights."""

import struct
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import count
from operator import itemgetter

import numpy as np

from emverify.formal.models import TreeGrammar
from emverify.formal.models.events import Event
from emverify.numeric.components import Ints
from emverify.numeric.em import Floats
from emverify.numeric.generic import sweeps
from emverify.numeric.generic.equations import Equations
from emverify.numeric.generic.newton import EPSILON, MAX_ERROR
from emverify.numeric.generic.sweeps import NumberedRules
from emverify.numeric.wide import logarithms

EventNumbering = Callable[[list[Event | None]], Sequence[int]]


class NumberedForest:
    """Grammars as arrays. States are numbered in the order of each grammar's `by_state`.

    `numbered` gives each of a grammar's events a number from 0, and None the number −1. `events`
    lists the numbers in use, in rising order, and `log_q` is always ln of their weights.
    """

    def __init__(self, grammars: Iterable[TreeGrammar], numbered: EventNumbering) -> None:
        head, event, ends, child = (bytearray() for _ in range(4))
        sizes = [(0, 0, 0)]
        for grammar in grammars:  # each is numbered from 0, and then moved to its place
            columns, number = grammar.columns, defaultdict(count(1).__next__, {grammar.start: 0})
            head += _packed(_looked_up(columns.states, number))
            child += _packed(_looked_up(columns.children, number))
            event += _packed(numbered(columns.events))
            ends += _packed(columns.ends)
            sizes.append((len(number), len(columns.ends), len(columns.children)))
        states, rules, children = np.array(sizes).T
        self.events, renumbered = _in_use(_array(event))
        self.starts: Ints = states.cumsum()[:-1]
        first = _array(ends) + children.cumsum()[:-1].repeat(rules[1:])
        self.rules = _distinct(
            NumberedRules(
                states=int(states.sum()),
                head=_array(head) + self.starts.repeat(rules[1:]),
                event=renumbered,
                first=np.concatenate([[0], first]),
                child=_array(child) + self.starts.repeat(children[1:]),
            )
        )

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
        beta, _ = sweeps.inside(self.rules, self._order, sweeps.exponentials(_with_no_event(log_q)))
        return logarithms(beta[self.starts])

    def expectation(self, log_q: Floats, weights: Floats) -> tuple[Floats, Floats | None]:
        """ln β(s₀) for each grammar; and ln count for each event, if no β(s₀) is 0.

        count(a,b) = Σ_x c(x) / β(s₀) · Σ α(s) · q(a|b) · β(s₁) ⋯ β(s_k), for the weights c(x).
        """
        if self._order is None:
            return self._cyclic_expectation(log_q, weights)
        q, c = sweeps.exponentials(_with_no_event(log_q)), sweeps.exponentials(np.log(weights))
        beta, terms = sweeps.inside(self.rules, self._order, q)
        logs = logarithms(beta[self.starts])
        if np.isneginf(logs).any():
            return logs, None
        counts = sweeps.counts(self.rules, self._order, beta, terms, self.starts, c, len(log_q))
        return logs, logarithms(counts[:-1])

    def _cyclic_expectation(self, log_q: Floats, weights: Floats) -> tuple[Floats, Floats | None]:
        _, head, event, _, child = self.rules
        log_c = self._by_rule(log_q)
        beta, noise = self._below.least(log_c)
        logs = beta[self.starts]
        if np.isneginf(logs).any():
            return logs, None
        if abs(logs).max(initial=0) * EPSILON > MAX_ERROR:  # the counts are differences of these
            raise ValueError(
                f"an observation has the log-likelihood {logs[abs(logs).argmax()]:.3g}, too far"
                " from 0 for float64 to count in a grammar with a cycle: start with distributions"
                " nearer to the data, or use `formal`"
            )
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


def _in_use(events: Ints) -> tuple[Ints, Ints]:
    """The distinct numbers from 0 up, and the place of each event among them; −1 stays."""
    place = np.zeros(events.max(initial=-1) + 2, np.intp)
    place[events] = 1
    used = np.flatnonzero(place[:-1])
    place[used], place[-1] = np.arange(len(used)), -1
    return used, place[events]


def _distinct(rules: NumberedRules) -> NumberedRules:
    """Each rule once, as in `TreeGrammar.rules`. Only those that look alike are compared."""
    size, head, event, first, child = rules
    rank = np.diff(first)
    leftmost = np.append(child, 0)[first[:-1]] * (rank > 0)
    looks = (head * (event.max(initial=0) + 2) + event) * size + leftmost  # it may wrap around
    ordered = np.sort(looks)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(repeated):
        return rules
    kept = ~np.isin(looks, repeated)
    alike = np.flatnonzero(~kept)[::-1].tolist()
    earliest = {(head[r], event[r], child[first[r] : first[r + 1]].tobytes()): r for r in alike}
    kept[list(earliest.values())] = True
    first = np.concatenate([[0], rank[kept].cumsum()])
    return NumberedRules(size, head[kept], event[kept], first, child[kept.repeat(rank)])


def _looked_up(keys: Sequence[Hashable], numbers: Mapping[Hashable, int]) -> Sequence[int]:
    return itemgetter(*keys)(numbers) if len(keys) > 1 else [numbers[key] for key in keys]


def _packed(numbers: Sequence[int]) -> bytes:
    """`struct` turns Python's integers into machine ones faster than NumPy does."""
    return struct.Struct(f"{len(numbers)}n").pack(*numbers)


def _array(packed: bytearray) -> Ints:
    return np.frombuffer(packed, np.intp)
