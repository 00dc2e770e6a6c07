"""Hidden Markov models, with an end state or open-ended."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any, Self

import numpy as np

from emverify.formal import display
from emverify.formal.models import hmm_input
from emverify.formal.models.corpus import words_of
from emverify.formal.models.errors import ModelError
from emverify.formal.models.events import Event, Events
from emverify.formal.models.grammar import TreeGrammar, check_size
from emverify.formal.models.labels import BOUNDARY, show
from emverify.formal.models.misreads import Vocabulary
from emverify.formal.models.model import Model
from emverify.formal.models.parts import Parts
from emverify.formal.models.rows import read_array
from emverify.formal.models.table import Array, Parameters, objects
from emverify.formal.models.trees import Tree
from emverify.formal.models.views import Conditional


class HMM(Model):
    """Transitions `t[q][q']` over the states and "#", and emissions `e[q][word]`.

    The events are (q', (q, "T")) and (word, (q, "E")). Entries left out are 0. If no row names
    "#" as a target, the model is open-ended.

    >>> HMM(t={"#": {"a": 1}, "a": {"a": "2/3", "#": "1/3"}}, e={"a": {"x": 1}}).q["#", ("a", "T")]
    Fraction(1, 3)
    """

    states: tuple[Any, ...]
    words: tuple[Any, ...]
    word_index: Mapping[Any, int]
    has_end: bool

    def __init__(self, t: Mapping[Any, Any], e: Mapping[Any, Any]) -> None:
        events, rows = hmm_input.from_tables(t, e, self.row_name)
        values = objects(rows[b].get(a, Fraction(0)) for a, b in events)
        self._set(Parameters(events, values))

    def _set(self, q: Parameters) -> Self:
        states = tuple(state for state, kind in q.events.rows if kind == "E")
        index, has_end = q.events.rows[states[0], "E"], BOUNDARY in q.events.rows[states[0], "T"]
        vars(self).update(q=q, states=states, words=tuple(index), word_index=index, has_end=has_end)
        return self

    @classmethod
    def from_arrays(
        cls,
        start: Any,
        trans: Any,
        emit: Any,
        end: Any = None,
        empty: Any = None,
        *,
        states: Any = None,
        words: Any = None,
    ) -> Self:
        """Rows are conditions, and `trans[i].sum() + end[i] == 1`. `empty` is t(#|#).

        States and words are numbered from 0 unless `states` and `words` name them.
        """
        events, values = hmm_input.from_arrays(start, trans, emit, end, empty, states, words)
        with hmm_input.array_hints(trans, emit, end, empty):
            return cls.__new__(cls)._set(read_array(events, values, hmm_input.array_row_name))

    @classmethod
    def random(cls, states: Any, words: Any, *, seed: Any = 0, end: bool = True) -> Self:
        """Rows drawn uniformly from all distributions. `states`, `words`: labels, or how many."""
        events = hmm_input.layout(states, words, end=end, empty=False)
        weights = np.random.default_rng(seed).standard_exponential(len(events))
        sums = np.add.reduceat(weights, events.offsets[:-1])
        return cls.__new__(cls)._set(Parameters(events, weights / np.repeat(sums, events.sizes)))

    @classmethod
    def symbolic(cls, states: Any, words: Any, *, end: bool = True) -> Self:
        """A free symbol t(q'|q) or e(word|q) for each parameter."""
        events: Events = hmm_input.layout(states, words, end=end, empty=end)
        return cls.__new__(cls)._set(Parameters(events, objects([0] * len(events)))).free()

    @property
    def parts(self) -> Parts:
        """`trans` has the end probabilities too."""
        return {
            "start": [(BOUNDARY, "T")],
            "trans": [(q, "T") for q in self.states],
            "emit": [(q, "E") for q in self.states],
        }

    @property
    def t(self) -> Conditional:
        """The transitions, as the constructor takes them: `hmm.t[q][r]` is t(r|q)."""
        return Conditional("t", self.q, {q: (q, "T") for q in (BOUNDARY, *self.states)})

    @property
    def e(self) -> Conditional:
        """The emissions, as the constructor takes them: `hmm.e[q][word]` is e(word|q)."""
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

    def to_arrays(self) -> tuple[Array, ...]:
        """The arguments of `from_arrays`, as fresh float arrays: start, trans and emit.

        `end` follows if the model has one, and then `empty` if t(#|#) is positive.
        """
        *parts, empty = self.split(self.q.floats)
        if empty.any():
            parts.append(empty.reshape(()))
        return tuple(part.copy() for part in parts if part is not None)

    def vocabulary(self) -> Vocabulary | None:
        return self.q.events.prepared(_vocabulary)

    def H(self, x: Any) -> TreeGrammar:
        """Like K, but a state (T,q,i) or (E,q,i) also holds the position i of the next word."""
        words = words_of(x)
        check_size(len(words) * len(self.states) ** 2)

        def expand(state: Any) -> Iterator[Any]:
            kind, q, i = state
            if kind == "E":
                yield from [((words[i], (q, "E")), ())] if words[i] in self.word_index else []
            elif i == len(words):
                yield from self._stops(q)
            else:
                yield from (((r, (q, "T")), (("E", r, i), ("T", r, i + 1))) for r in self.states)

        return TreeGrammar.unfold(("T", BOUNDARY, 0), expand)

    @property
    def K(self) -> TreeGrammar:
        """(T,q) → (q',(q,T))((E,q'), (T,q')), (T,q) → (#,(q,T)) and (E,q) → (word,(q,E))."""

        def expand(state: Any) -> Iterator[Any]:
            kind, q = state
            if kind == "E":
                yield from (((word, (q, "E")), ()) for word in self.words)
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
        return len(x if isinstance(x, np.ndarray) else words_of(x)) + self.has_end

    def row_name(self, b: Any) -> str:
        return f"row {show(b[0])} of {b[1].lower()}"

    def event_name(self, event: Event) -> str:
        a, (q, kind) = event
        return f"{kind.lower()}({show(a)}|{show(q)})"

    def _why(self, x: Any, position: int | None) -> str:
        words = words_of(x)
        if position is None or position >= len(words):
            last = f"after its last word, {words[-1]!r}" if words else "before it has a word"
            return f"no state path can end {last}"
        known = words[position] in self.word_index
        cause = "no state path can produce" if known else "the vocabulary does not have"
        return f"{cause} word {position + 1}, {words[position]!r}"

    def _structure(self) -> Any:
        return self.has_end

    def grids(self) -> list[display.Grid]:
        return self.t.grids() + self.e.grids()


def _vocabulary(events: Events) -> Vocabulary:
    return Vocabulary.of(next(row for (_, kind), row in events.rows.items() if kind == "E"))
