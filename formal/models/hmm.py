"""Hidden Markov models, with an end state or open-ended."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, Self

import numpy as np

from emverify.formal import display
from emverify.formal.models import hmm_input
from emverify.formal.models.arguments import (
    Fixed,
    Labels,
    Observations,
    Row,
    Seed,
    Value,
    ValueArray,
)
from emverify.formal.models.corpus import Corpus, words_of
from emverify.formal.models.distributions import rows as distribution_rows
from emverify.formal.models.distributions.base import Distribution
from emverify.formal.models.distributions.points import label_of, read_points
from emverify.formal.models.errors import ModelError
from emverify.formal.models.events import Event, Events
from emverify.formal.models.grammar import TreeGrammar, check_size
from emverify.formal.models.labels import BOUNDARY, show
from emverify.formal.models.misreads import Vocabulary
from emverify.formal.models.model import Model
from emverify.formal.models.parts import Parts, conditions, joined
from emverify.formal.models.rows import read_array
from emverify.formal.models.start_array import StartArray
from emverify.formal.models.table import Array, Parameters, objects
from emverify.formal.models.trees import Tree
from emverify.formal.models.views import Conditional


class HMM(Model):
    """Transitions `t[q][q']` over the states and "#", and emissions `e[q][word]`.

    The events are (q', (q, "T")) and (word, (q, "E")). Entries left out are 0. If no row names
    "#" as a target, the model is open-ended. Each `e[q]` may be a `Distribution` instead, and a
    sentence is then an array of points. With `tied`, such Gaussians share one covariance.

    >>> HMM(t={"#": {"a": 1}, "a": {"a": "2/3", "#": "1/3"}}, e={"a": {"x": 1}}).q["#", ("a", "T")]
    Fraction(1, 3)
    """

    states: tuple[Any, ...]
    words: tuple[Any, ...]
    word_index: Mapping[Any, int]
    has_end: bool

    def __init__(self, t: Mapping[Any, Row], e: Mapping[Any, Any], *, tied: bool = False) -> None:
        events, rows = hmm_input.from_tables(t, e, self.row_name)
        values = objects(rows[b].get(a, Fraction(0)) for a, b in events)
        emissions = [e[q] for q in t if isinstance(e.get(q), Distribution)]
        self._set(Parameters(events, values), emissions, tied)._checked()

    def _set(
        self, q: Parameters, emissions: Sequence[Distribution] = (), tied: bool = False
    ) -> Self:
        states = tuple(state for state, kind in q.events.rows if kind == "T")[1:]
        index = q.events.rows.get((states[0], "E"), {})
        has_end = BOUNDARY in q.events.rows[states[0], "T"]
        rows = {(state, "E"): row for state, row in zip(states, emissions, strict=False)}
        vars(self).update(q=q, states=states, words=tuple(index), word_index=index, has_end=has_end)
        vars(self).update(distributions=rows, tied=bool(tied))
        return self

    def _checked(self) -> Self:
        if self.distributions:
            distribution_rows.check_alike(self)
        elif self.tied:
            raise ModelError("tied=True needs Gaussian emissions")
        return self

    def with_table(self, q: Parameters) -> Self:
        return super().with_table(q)._set(q)

    @classmethod
    def from_arrays(
        cls,
        start: ValueArray,
        trans: ValueArray,
        emit: "ValueArray | Sequence[Distribution]",
        end: "ValueArray | None" = None,
        empty: "Value | None" = None,
        *,
        states: Labels | None = None,
        words: Labels | None = None,
        tied: bool = False,
    ) -> Self:
        """Rows are conditions, and `trans[i].sum() + end[i] == 1`. `empty` is t(#|#).

        States and words are numbered from 0 unless `states` and `words` name them. `emit` may be
        a list with a distribution for each state.
        """
        if empty is None and end is not None and isinstance(start, StartArray):
            empty = start.rest()
        events, values = hmm_input.from_arrays(start, trans, emit, end, empty, states, words)
        with hmm_input.array_hints(trans, emit, end, empty):
            q = read_array(events, values, hmm_input.array_row_name)
        return cls.__new__(cls)._set(q, hmm_input.distributions_among(emit), tied)._checked()

    @classmethod
    def random(cls, states: Labels, words: Labels, *, seed: Seed = 0, end: bool = True) -> Self:
        """Rows drawn uniformly from all distributions. `states`, `words`: labels, or how many."""
        events = hmm_input.layout(states, words, end=end, empty=False)
        weights = np.random.default_rng(seed).standard_exponential(len(events))
        sums = np.add.reduceat(weights, events.offsets[:-1])
        return cls.__new__(cls)._set(Parameters(events, weights / np.repeat(sums, events.sizes)))

    @classmethod
    def symbolic(cls, states: Labels, words: Labels, *, end: bool = True) -> Self:
        """A free symbol t(q'|q) or e(word|q) for each parameter."""
        events: Events = hmm_input.layout(states, words, end=end, empty=end)
        return cls.__new__(cls)._set(Parameters(events, objects([0] * len(events)))).free()

    @property
    def parts(self) -> Parts:
        """`trans` has the end probabilities too. Distributions have theirs in place of `emit`."""
        moves = {"start": [(BOUNDARY, "T")], "trans": [(q, "T") for q in self.states]}
        return joined(moves, self.slots or {"emit": [(q, "E") for q in self.states]})

    def conditions(self, names: Fixed) -> list[Any]:
        parts = {"emit": list(self.distributions), **self.parts}
        return conditions(self.q.events, parts, names, self.distributions)

    @property
    def emissions(self) -> tuple[Any, ...]:
        """The distribution of each state; none if the emissions are a table."""
        return tuple(self.distributions.values())

    def read(self, corpus: Observations) -> Corpus:
        return (
            read_points(self, corpus, sequences=True) if self.distributions else Corpus.of(corpus)
        )

    def observation(self, x: Any) -> Corpus:
        if self.distributions and np.isscalar(x):
            raise ValueError(f"a sequence is a list or an array of points: write [{x!r}]")
        return self.read([x])

    @property
    def t(self) -> Conditional:
        """The transitions, as the constructor takes them: `hmm.t[q][r]` is t(r|q)."""
        return Conditional("t", self.q, {q: (q, "T") for q in (BOUNDARY, *self.states)})

    @property
    def e(self) -> Mapping[Any, Any]:
        """The emissions, as the constructor takes them: `hmm.e[q][word]` is e(word|q)."""
        if self.distributions:
            return dict(zip(self.states, self.emissions, strict=True))
        return self._emission_table()

    def _emission_table(self) -> Conditional:
        return Conditional("e", self.q, {q: (q, "E") for q in self.states})

    def split(self, flat: Array) -> tuple[Array, Array, Array, Array | None, Array]:
        """Views of any array in the order of `q.events`: start, trans, emit, end and [t(#|#)].

        `end` is None if the model is open-ended, and the last is empty if it has no such event.
        """
        n, offsets = len(self.states), self.q.events.offsets
        moves = flat[offsets[1] : offsets[n + 1]].reshape(n, -1)
        emit = flat[offsets[n + 1] :].reshape(n, -1)
        end = moves[:, n] if self.has_end else None
        return flat[:n], moves[:, :n], emit, end, flat[n : offsets[1]]

    def to_arrays(self) -> tuple[Any, ...]:
        """The arguments of `from_arrays`, as fresh float arrays: start, trans and emit.

        `end` follows if the model has one. A positive t(#|#) travels with start, as `start.empty`.
        """
        *parts, empty = self.split(self.q.floats)
        if self.distributions:
            parts[2] = list(self.emissions)  # type: ignore[call-overload]
        start, *others = (part.copy() for part in parts if part is not None)
        return StartArray.of(start, empty.item()) if empty.any() else start, *others

    def vocabulary(self) -> Vocabulary | None:
        return None if self.distributions else self.q.events.prepared(_vocabulary)

    def H(self, x: Any) -> TreeGrammar:
        """Like K, but a state (T,q,i) or (E,q,i) also holds the position i of the next word."""
        words = label_of(x) if self.distributions else words_of(x)
        check_size(len(words) * len(self.states) ** 2)

        def expand(state: Any) -> Iterator[Any]:
            kind, q, i = state
            if kind == "E":
                if self.distributions or words[i] in self.word_index:
                    yield (words[i], (q, "E")), ()
            elif i == len(words):
                yield from self._stops(q)
            else:
                yield from (((r, (q, "T")), (("E", r, i), ("T", r, i + 1))) for r in self.states)

        return TreeGrammar.unfold(("T", BOUNDARY, 0), expand)

    @property
    def K(self) -> TreeGrammar:
        """(T,q) → (q',(q,T))((E,q'), (T,q')), (T,q) → (#,(q,T)) and (E,q) → (word,(q,E))."""
        words = (...,) if self.distributions else self.words

        def expand(state: Any) -> Iterator[Any]:
            kind, q = state
            if kind == "E":
                yield from (((word, (q, "E")), ()) for word in words)
            else:
                yield from (((r, (q, "T")), (("E", r), ("T", r))) for r in self.states)
                yield from self._stops(q)

        return TreeGrammar.unfold(("T", BOUNDARY), expand)

    def finite_trees(self) -> tuple[Self, TreeGrammar]:
        if not self.has_end:
            raise ModelError(
                "an open-ended HMM has no total: the sentences of each length sum to 1"
            )
        return super().finite_trees()

    def _stops(self, q: Any) -> list[Any]:
        """How a sentence ends in state q. An open-ended one just stops, with no event."""
        end = (BOUNDARY, (q, "T"))
        return [(None, ())] if not self.has_end else [(end, ())] if end in self.q else []

    def pi1(self, tree: Tree) -> tuple[Any, ...]:
        return tuple(word for word, (_, kind) in tree.events if kind == "E")

    def length(self, x: Any) -> int:
        return (
            len(x if isinstance(x, np.ndarray) or self.distributions else words_of(x))
            + self.has_end
        )

    def row_name(self, b: Any) -> str:
        if b in self.distributions:
            return f"state {show(b[0])}"
        return f"row {show(b[0])} of {b[1].lower()}"

    def row_label(self, b: Any) -> str:
        return show(b[0])

    def event_name(self, event: Event) -> str:
        a, (q, kind) = event
        return f"{kind.lower()}({show(a)}|{show(q)})"

    def _why(self, x: Any, position: int | None) -> str:
        words = words_of(x)
        if position is None or position >= len(words):
            last = f"after its last word, {words[-1]!r}" if words else "before it has a word"
            return f"no state path can end {last}"
        if self.distributions or self.holds_densities:
            row = f"row {position + 1} (index {position})"
            return f"no state path can produce {row}, {words[position]}"
        known = words[position] in self.word_index
        cause = "no state path can produce" if known else "the vocabulary does not have"
        return f"{cause} word {position + 1}, {words[position]!r}"

    def _structure(self) -> Any:
        return self.has_end

    def grids(self) -> list[display.Grid]:
        others = distribution_rows.grids("state", self)
        return self.t.grids() + (others or self._emission_table().grids())


def _vocabulary(events: Events) -> Vocabulary:
    return Vocabulary.of(next(row for (_, kind), row in events.rows.items() if kind == "E"))
