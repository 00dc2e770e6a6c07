"""An HMM as three tables of weights, from which cases are made."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from emverify.checker.case import Case
from emverify.checker.precision import Floats
from emverify.formal.models import HMM, Corpus

Words = tuple[int, ...]


class Tables(NamedTuple):
    """Each row will be divided by its sum. An end state is one more column of `trans`."""

    start: Floats
    trans: Floats
    emit: Floats

    @classmethod
    def of(cls, case: Case) -> "Tables":
        """Views of a case's parameters."""
        assert isinstance(case.model, HMM)
        start, trans, emit, *_ = case.model.split(case.values)
        moves = case.values[case.model.q.events.offsets[1] : -emit.size]
        return cls(start, moves.reshape(len(trans), -1), emit)

    @property
    def states(self) -> int:
        return len(self.start)

    @property
    def words(self) -> int:
        return int(self.emit.shape[1])

    def case(self, sentences: Iterable[Words]) -> Case:
        structure = _structure(self.states, self.words, self.trans.shape[1] > self.states)
        values = np.concatenate([(t / t.sum(-1, keepdims=True)).ravel() for t in self])
        return Case(structure.with_values(values), Corpus(list(sentences)))

    def restricted(self, states: Sequence[int], words: Sequence[int]) -> "Tables":
        """Only these states and words, in this order."""
        targets = [*states, *range(self.states, self.trans.shape[1])]
        trans, emit = self.trans[np.ix_(states, targets)], self.emit[np.ix_(states, words)]
        return Tables(self.start[list(states)], trans, emit)


@lru_cache(maxsize=64)
def _structure(states: int, words: int, end: bool) -> HMM:
    return HMM.random(states, words, end=end)


def padded(case: Case) -> tuple[Words, ...]:
    """The sentences, filled up with arbitrary words to the next even length that holds all."""
    words, longest = Tables.of(case).words, max(map(len, case.sentences))
    width = longest + longest % 2
    return tuple(
        (*x, *((k + i) % words for i in range(len(x), width))) for k, x in enumerate(case.sentences)
    )
