"""One sentence under one model: the link between a model's flat table and the recurrences.

`values` always holds a number system's element for each event, in the order of `model.q.events`.
A sentence reads only the positions that it lists as `used`.
"""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from emverify.formal import hmm, inside_outside
from emverify.formal.models import BOUNDARY, HMM, Mixture, Model, Tree, TreeGrammar
from emverify.formal.models.corpus import words_of
from emverify.formal.models.events import numbering
from emverify.formal.models.table import Array, objects
from emverify.formal.numbers.system import System


class Size(NamedTuple):
    """The multiplications of one pass, the events of the largest tree, and log₁₀ of the trees."""

    operations: int
    events: float
    log10_trees: float


class Forest:
    """The hidden trees of a grammar, for the inside-outside algorithm."""

    def __init__(self, model: Model, grammar: TreeGrammar) -> None:
        self.model, self.grammar = model, grammar
        events = numbering(rule.event for rule in grammar.rules if rule.event is not None)
        self.places = {event: model.q.events.find(event) for event in events}
        self.used = np.array([k for k in self.places.values() if k is not None], dtype=np.intp)

    @cached_property
    def size(self) -> Size:
        """Estimates, which take each cycle once."""
        depth, trees = dict[Any, float](), dict[Any, float]()
        for part, _ in self.grammar.prepared(inside_outside.order):
            rules = [rule for s in part for rule in self.grammar.by_state[s]]
            deepest = max((sum(depth.get(u, 0) for u in r.children) for r in rules), default=0)
            logs = [sum(trees.get(u, 0) for u in rule.children) for rule in rules] or [0]
            many = max(logs) + math.log10(sum(10 ** (log - max(logs)) for log in logs))
            depth |= dict.fromkeys(part, min(deepest + len(part), 1e100))
            trees |= dict.fromkeys(part, min(many, 1e100))
        return Size(len(self.grammar), depth[self.grammar.start], trees[self.grammar.start])

    def weights(self, system: System, values: Array) -> dict[Any, Any]:
        """q(a|b) by event. An event that the model does not list has 0, and no event has 1."""
        q = {event: system.zero if k is None else values[k] for event, k in self.places.items()}
        return q | {None: system.one}

    def likelihood(self, system: System, values: Array) -> Any:
        """p(x)."""
        beta = inside_outside.inside(system, self.grammar, self.weights(system, values))
        return beta[self.grammar.start]

    def uses(self, system: System, values: Array) -> tuple[Any, Array, Any]:
        """p(x), and χ_x at the `used` positions as numerators and their denominator."""
        p, found = inside_outside.uses(system, self.grammar, self.weights(system, values))
        listed = (event for event, k in self.places.items() if k is not None)
        return p, objects(found.get(event, system.zero) for event in listed), p

    def best(self, system: System, values: Array) -> tuple[Any, Any]:
        """The largest probability of a hidden tree, and that tree."""
        p, rules = inside_outside.best(system, self.grammar, self.weights(system, values))
        return p, self.model.tree(rules)

    def positions(self, tree: Tree) -> list[int]:
        """Where each event of a possible tree lies among the model's."""
        return list(map(self.model.q.events.position, tree.events))

    def stuck(self, system: System, values: Array) -> int | None:
        """The word at which an impossible sentence becomes so. Trees have no such word."""
        return None


class Chain:
    """The state paths of an HMM's sentence, for the forward-backward algorithm."""

    def __init__(self, model: HMM, x: Any) -> None:
        ids = [model.word_index.get(word, -1) for word in words_of(x)]
        columns = numbering([*(v for v in ids if v >= 0), -1])  # the last one is all zeros
        self.model, self.words = model, [columns[v] for v in ids]
        n, offsets = len(model.states), model.q.events.offsets
        self.moves = int(offsets[n + 1])
        emitted = offsets[n + 1 : -1, None] + np.array(list(columns)[:-1], dtype=np.intp)
        self.used = np.concatenate([np.arange(self.moves), emitted.ravel()])
        self.size = Size(len(ids) * n * n, 2 * len(ids) + 1, len(ids) * math.log10(n))

    def weights(self, system: System, values: Array) -> tuple[hmm.Weights, Any, Any]:
        """Transitions times dₜ, and the sentence's emissions times dₑ; then dₜ and dₑ."""
        n, first = len(self.model.states), self.model.q.events.offsets[1]
        t, dt = system.cleared(values[: self.moves])
        e = values[self.used[self.moves :]].reshape(n, -1)
        emit, de = system.cleared(np.column_stack([e, objects([system.zero] * n)]))
        moves = t[first:].reshape(n, -1)
        end = moves[:, n] if self.model.has_end else objects([dt] * n)
        return hmm.Weights(t[:n], moves[:, :n], emit, end), dt, de

    def _true(self, system: System, weight: Any, dt: Any, de: Any) -> Any:
        return system.divide(weight, dt * (dt * de) ** len(self.words))

    def likelihood(self, system: System, values: Array) -> Any:
        """p(x)."""
        w, dt, de = self.weights(system, values)
        return self._true(system, hmm.likelihood(system, w, self.words), dt, de)

    def uses(self, system: System, values: Array) -> tuple[Any, Array, Any]:
        """p(x), and χ_x at the `used` positions as numerators and their denominator."""
        return self.uses_and_shares(system, values)[:3]

    def uses_and_shares(self, system: System, values: Array) -> tuple[Any, Array, Any, Array]:
        """`uses`, and the numerators of `shares` from the same two passes."""
        w, dt, de = self.weights(system, values)
        weight, found = hmm.uses(system, w, self.words)
        emit = np.full(w.emit.shape, weight * 0, dtype=object)
        np.add.at(emit.T, self.words, found.emit.T)
        empty = objects([weight * 0] * ((BOUNDARY, (BOUNDARY, "T")) in self.model.q))
        moves = np.column_stack([found.trans, found.end]) if self.model.has_end else found.trans
        flat = np.concatenate([found.start, empty, moves.ravel(), emit[:, :-1].ravel()])
        return self._true(system, weight, dt, de), flat, weight, found.emit.T

    def shares(self, system: System, values: Array) -> tuple[Any, Array]:
        """The posteriors' denominator, and their numerators with a row for each position."""
        weight, found = hmm.uses(system, self.weights(system, values)[0], self.words)
        return weight, found.emit.T

    def pair_shares(self, system: System, values: Array) -> tuple[Any, Array]:
        """The same for ξ, with a matrix for each transition."""
        w = self.weights(system, values)[0]
        return hmm.likelihood(system, w, self.words), hmm.pairs(system, w, self.words)

    def best(self, system: System, values: Array) -> tuple[Any, Any]:
        """The largest probability of a state path, and that path."""
        w, dt, de = self.weights(system, values)
        weight, path = hmm.viterbi(system, w, self.words)
        return self._true(system, weight, dt, de), tuple(self.model.states[q] for q in path)

    def positions(self, path: tuple[Any, ...]) -> list[int]:
        """Where each event of a possible path lies among the model's."""
        states = list(map(self.model.states.index, path))
        rows, n = self.model.q.events.offsets[:-1].tolist(), len(self.model.states)
        moves = zip([-1, *states], [*states, n] if self.model.has_end else states, strict=False)
        emitted = self.used[self.moves :].reshape(n, -1)[states, self.words]
        return [*(rows[1 + q] + r for q, r in moves), *emitted.tolist()]

    def stuck(self, system: System, values: Array) -> int | None:
        """The first word whose forward weights are all 0, or None if only the end fails."""
        alphas = hmm.forward(system, self.weights(system, values)[0], self.words)
        return next((i for i, alpha in enumerate(alphas) if all(a == 0 for a in alpha)), None)


class Choice:
    """The components that a mixture's point can come from: trees with one choice and one leaf."""

    def __init__(self, model: Mixture, x: Any) -> None:
        events = model.q.events
        self.k = len(events.rows) - 1
        self.used = np.concatenate([np.arange(self.k), events.offsets[1:-1] + events.rows[0][x]])
        self.size = Size(self.k, 2, math.log10(self.k))

    def _joint(self, values: Array) -> Array:
        """w_k · f_k(x) for each component k."""
        return np.asarray(values[: self.k] * values[self.used[self.k :]])

    def likelihood(self, system: System, values: Array) -> Any:
        """p(x)."""
        return system.tidy(self._joint(values).sum())

    def shares(self, system: System, values: Array) -> tuple[Any, Array]:
        """The responsibilities' denominator, and their numerators as one row."""
        joint = self._joint(values)
        return system.tidy(joint.sum()), joint[None]

    def uses(self, system: System, values: Array) -> tuple[Any, Array, Any]:
        """p(x), and χ_x at the `used` positions as numerators and their denominator."""
        p, (joint,) = self.shares(system, values)
        return p, np.concatenate([joint, joint]), p

    def best(self, system: System, values: Array) -> tuple[Any, Any]:
        """The largest w_k · f_k(x), and its k."""
        joint = self._joint(values)
        k = max(range(self.k), key=lambda k: system.key(joint[k]))
        return joint[k], k

    def positions(self, k: int) -> list[int]:
        """Where the choice of a component, and its leaf, lie among the model's events."""
        return [k, int(self.used[self.k + k])]

    def stuck(self, system: System, values: Array) -> int | None:
        """A point has no positions."""
        return None


Sentence = Forest | Chain | Choice


def sentence(model: Model, x: Any) -> Sentence:
    """Forward-backward serves an HMM's sentence that has a word, and inside-outside all else.

    A model with distributions must be a table first: see `densities`.
    """
    if isinstance(model, Mixture):
        return Choice(model, x)
    return Chain(model, x) if isinstance(model, HMM) and words_of(x) else Forest(model, model.H(x))
