"""Bigram models, stored sparsely."""

from collections import defaultdict
from collections.abc import Mapping
from fractions import Fraction
from functools import cache
from itertools import pairwise
from typing import Any, Self

import numpy as np

from emverify.formal.models.arguments import (
    Observations,
    Prior,
    Row,
    Value,
)
from emverify.formal.models.corpus import Corpus, words_of
from emverify.formal.models.errors import ModelError
from emverify.formal.models.events import Event, Events, numbering
from emverify.formal.models.grammar import Rule, TreeGrammar, check_size
from emverify.formal.models.labels import BOUNDARY, Marker, Word, show
from emverify.formal.models.misreads import Vocabulary, check_sentences
from emverify.formal.models.model import Model, by_event
from emverify.formal.models.parts import Parts
from emverify.formal.models.rows import read_table
from emverify.formal.models.table import Array, Parameters, objects
from emverify.formal.models.trees import Tree
from emverify.formal.models.values import exact

UNKNOWN, UNSEEN = Marker.UNKNOWN, Marker.UNSEEN


class _Sparse(Parameters):
    """The outcomes that a row does not list share its `UNSEEN` entry equally, if it has one."""

    def unlisted(self, b: Any) -> int:
        return len(self.events.rows) - len(self.events.rows[b]) + 1

    def __getitem__(self, event: Event) -> Any:
        rows = self.events.rows
        if UNKNOWN in rows:
            event = tuple(v if v in rows or v is UNSEEN else UNKNOWN for v in event)  # type: ignore[assignment]
        if event in self or (UNSEEN, event[1]) not in self:
            return super().__getitem__(event)
        return super().__getitem__((UNSEEN, event[1])) / self.unlisted(event[1])


class Bigram(Model):
    """`b[word][next]`, in which "#" is the sentence boundary and `Word("#")` the word.

    >>> Bigram.from_corpus(["Alice sees Bob", "Alice likes cake"]).q["sees", "Alice"]
    Fraction(1, 2)
    """

    q: _Sparse

    def __init__(self, b: Mapping[Any, Row]) -> None:
        if not isinstance(b, Mapping) or BOUNDARY not in b:
            raise ModelError('b must map words to rows, and have a row "#" for the first word')
        q = read_table(b, self.row_name)
        for word, before in q:
            if word not in b and word is not UNSEEN:
                raise ModelError(f"{self.row_name(before)} leads to {show(word)}, which has no row")
            if word is UNSEEN and len(b[before]) > len(b):
                raise ModelError(f"{self.row_name(before)} lists every word, so none is unseen")
        vars(self).update(q=_Sparse(q.events, q.array))

    @classmethod
    def from_corpus(cls, corpus: Observations, *, add_k: Value = 0) -> Self:
        """b(w'|w) = (count(w w') + k) / (count(w) + k·V), the relative frequency if k = 0.

        With k > 0, V counts the words, the boundary and one class for all unknown words.
        """
        k = exact(add_k)
        counts = _counts(Corpus.of(corpus))
        if k != 0:
            counts[UNKNOWN] = {}
        if BOUNDARY not in counts:
            raise ModelError("the corpus is empty")
        # With k = top / bottom, whole counts give ratios of integers, and few different ones.
        top, bottom = (k.numerator, k.denominator) if isinstance(k, Fraction) else (k, 1)
        ratio = cache(lambda x, y: Fraction(x, y) if type(x) is type(y) is int else x / y)
        rows, values = {}, list[Any]()
        for b, row in counts.items():
            total = sum(row.values()) * bottom + top * len(counts)
            values += [ratio(count * bottom + top, total) for count in row.values()]
            rows[b] = dict(zip(row, range(len(row)), strict=True))
            if top != 0:
                values.append(ratio(top * (len(counts) - len(row)), total))
                rows[b][UNSEEN] = len(row)
        return cls.__new__(cls)._with(q=_Sparse(Events(rows), objects(values)))

    @classmethod
    def symbolic(cls, words: Any) -> Self:
        """A free symbol b(w'|w) for each pair of words, the boundary among them."""
        labels = [BOUNDARY, *map(_escaped, dict.fromkeys(words_of(words)))]
        return cls(dict.fromkeys(labels, dict.fromkeys(labels, Fraction(1, len(labels))))).free()

    @property
    def words(self) -> tuple[Any, ...]:
        """The vocabulary."""
        return tuple(self.vocabulary().words)

    def vocabulary(self) -> Vocabulary:
        return self.q.events.prepared(_vocabulary)

    def read(self, corpus: Observations) -> Corpus:
        """A smoothed model scores any word, so no probability of 0 would give a slip away."""
        sentences = Corpus.of(corpus)
        if UNKNOWN in self.q.events.rows:
            sentences.prepared_for(self, _check_words)
        return sentences

    def label(self, word: Any) -> Any:
        """What stands for a word of a text in the events."""
        label, rows = _escaped(word), self.q.events.rows
        return UNKNOWN if label not in rows and UNKNOWN in rows else label

    def bigrams(self, x: Any) -> list[Event]:
        """The events (word, word before) of a sentence, its end included."""
        labels = [BOUNDARY, *map(self.label, words_of(x)), BOUNDARY]
        return [(a, b) for b, a in pairwise(labels)]

    def bigrams_of(self, corpus: Corpus) -> tuple[list[Event], Array]:
        """The events of a corpus, and which of them each word and each sentence's end is."""
        (events, which), rows = corpus.prepared(_pairs), self.q.events.rows
        if UNKNOWN in rows:
            events = [(a if a in rows else UNKNOWN, b if b in rows else UNKNOWN) for a, b in events]
        return events, which

    def H(self, x: Any) -> TreeGrammar:
        """One chain, for nothing is hidden. State i predicts word i."""
        events = self.bigrams(x)
        rules = [Rule(i, e, (i + 1,) * (i + 1 < len(events))) for i, e in enumerate(events)]
        return TreeGrammar(0, (rule for rule in rules if rule[1][1] in self.q.events.rows))  # type: ignore[index]

    @property
    def K(self) -> TreeGrammar:
        """w → (w',w)(w'), and w → (#,w)."""
        rows = self.q.events.rows
        events = [(a, b) for a, b in self.q if a is not UNSEEN]
        if _is_smoothed(self.q.events):
            check_size(len(rows) ** 2)
            events = [(a, b) for b in rows for a in rows]
        return TreeGrammar(BOUNDARY, (Rule(b, (a, b), (a,) * (a != BOUNDARY)) for a, b in events))

    def generic(self) -> Model:
        """A plain `Model` has no `UNSEEN`, so a smoothed one lists each of its events."""
        return Model.generic(self.finite_trees()[0])

    @property
    def parts(self) -> Parts:
        return {"bigrams": list(self.q.events.rows)}

    def covering(self, corpus: Corpus, prior: Prior = None) -> Self:
        if not self.q.events.prepared(_is_smoothed):
            return self
        named = by_event(prior) if isinstance(prior, Mapping) else {}
        pairs = (event for event in named if isinstance(event, tuple) and len(event) == 2)
        return self.listing([*self.bigrams_of(corpus)[0], *pairs])

    def listing(self, events: Any) -> Self:
        """Each new event takes its share out of `UNSEEN`."""
        q, old = self.q, self.q.events.rows
        added: dict[Any, dict[Any, None]] = defaultdict(dict)
        for a, b in events:
            if b in old and a not in old[b] and UNSEEN in old[b] and a in old:
                added[b][a] = None
        if not added:
            return self
        rows, values = dict(old), list[Any]()
        for b in old:
            row = q.row(b)
            if b in added:
                share, left = row.pop(UNSEEN) / q.unlisted(b), q.unlisted(b) - len(added[b])
                row |= dict.fromkeys(added[b], share) | ({UNSEEN: share * left} if left else {})
                rows[b] = numbering(row)
            values += row.values()
        return self._with(q=_Sparse(Events(rows), np.fromiter(values, dtype=q.array.dtype)))

    def pseudo_counts(self, prior: Prior) -> Any:
        """One number is given to each outcome, so `UNSEEN` gets it for all that it stands for."""
        counts = super().pseudo_counts(prior)
        if isinstance(counts, np.ndarray) or counts == 0:
            return counts
        return objects(counts * (self.q.unlisted(b) if a is UNSEEN else 1) for a, b in self.q)

    def pi1(self, tree: Tree) -> tuple[Any, ...]:
        return tuple(_bare(a) for a, _ in tree.events[:-1])

    def length(self, x: Any) -> int:
        return len(words_of(x)) + 1

    def row_name(self, b: Any) -> str:
        return f"row {show(b)} of b"

    def event_name(self, event: Event) -> str:
        return f"b({show(event[0])}|{show(event[1])})"

    def _why(self, x: Any, position: int | None) -> str:
        i, event = next((i, e) for i, e in enumerate(self.bigrams(x), 1) if self.q[e] == 0)
        where = "its end" if event[0] == BOUNDARY else f"word {i}, {_bare(event[0])!r}"
        return f"{self.event_name(event)} is 0 at {where} (from_corpus smooths with add_k)"

    def _structure(self) -> Any:
        return None


def _vocabulary(events: Events) -> Vocabulary:
    return Vocabulary.of({_bare(b): None for b in events.rows if b not in (BOUNDARY, UNKNOWN)})


def _check_words(model: Bigram, corpus: Corpus) -> None:
    if not model.vocabulary().could_hold(corpus.encoded.words):
        check_sentences(model, corpus)


def _is_smoothed(events: Events) -> bool:
    return any(UNSEEN in row for row in events.rows.values())


def _escaped(word: Any) -> Any:
    return Word(word) if isinstance(word, str) and word == BOUNDARY else word


def _bare(label: Any) -> Any:
    return label.text if isinstance(label, Word) else label


def _pairs(corpus: Corpus) -> tuple[list[Event], Array]:
    """The corpus's distinct (word, word before), and which one each word and each end is."""
    words, ids, offsets = corpus.encoded
    labels = [BOUNDARY, *map(_escaped, words)]
    chain = np.insert(ids.astype(np.int64) + 1, offsets, 0)
    codes, which = np.unique(chain[:-1] * len(labels) + chain[1:], return_inverse=True)
    before, after = (part.tolist() for part in np.divmod(codes, len(labels)))
    return [(labels[a], labels[b]) for a, b in zip(after, before, strict=True)], which


def _counts(corpus: Corpus) -> dict[Any, dict[Any, Any]]:
    events, which = corpus.prepared(_pairs)
    if set(corpus.weights) <= {1}:
        totals: Any = np.bincount(which).tolist()
    else:
        totals = np.zeros(len(events), dtype=object)
        np.add.at(
            totals, which, np.repeat(objects(corpus.weights), np.diff(corpus.encoded.offsets) + 1)
        )
    rows: dict[Any, dict[Any, Any]] = {}
    for (a, b), count in zip(events, totals, strict=True):
        rows.setdefault(b, {})[a] = count
    return rows
