"""An HMM and its sentences, as one input."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from emverify.checker.cases import Dice, Floats, each_changed, rounder, shorter, thinned, trimmed
from emverify.checker.hmm.oracle import Oracle, Parameters, Sentence, Trellis


@dataclass(frozen=True, eq=False)
class Model:
    """Weights, which rows are divided by their sums. An end state is one more column of `trans`."""

    start: Floats
    trans: Floats
    emit: Floats

    @property
    def states(self) -> int:
        return len(self.start)

    @property
    def words(self) -> int:
        return int(self.emit.shape[1])

    @property
    def tables(self) -> dict[str, Floats]:
        return {"start": self.start, "trans": self.trans, "emit": self.emit}

    @cached_property
    def oracle(self) -> Oracle:
        start, trans, emit = (t / t.sum(-1, keepdims=True) for t in self.tables.values())
        end = trans[:, -1] if trans.shape[1] > self.states else None
        return Oracle(Parameters(start, trans[:, : self.states], emit, end))

    def restricted(self, states: list[int], words: list[int]) -> "Model":
        targets = [*states, *range(self.states, self.trans.shape[1])]
        trans, emit = self.trans[np.ix_(states, targets)], self.emit[np.ix_(states, words)]
        return Model(self.start[states], trans, emit)


@dataclass(frozen=True, eq=False)
class HMMCase:
    model: Model
    sentences: tuple[Sentence, ...]

    @property
    def parameters(self) -> Parameters:
        return self.model.oracle.parameters

    @cached_property
    def trellises(self) -> list[Trellis]:
        """One for each distinct sentence."""
        return [self.model.oracle[sentence] for sentence in dict.fromkeys(self.sentences)]

    @property
    def log_likelihood(self) -> float:
        """That of the least probable sentence."""
        return min(trellis.log_likelihood for trellis in self.trellises)

    @property
    def gap(self) -> float:
        return max(trellis.gap for trellis in self.trellises)

    @property
    def depth(self) -> float:
        """ln of the range of numbers that the textbook's scaled algorithm needs."""
        return max(self.gap, *(trellis.spread for trellis in self.trellises))

    @cached_property
    def length(self) -> int:
        return sum(map(len, self.sentences))

    @property
    def terms(self) -> int:
        """The length of the longest chain of roundings."""
        return self.length + self.model.states + self.model.words

    @property
    def work(self) -> float:
        pairs, count = self.model.states**2, len(self.sentences)
        return (
            self.length * (1 + pairs / 100) + count * (5 + pairs / 30) + self.model.emit.size / 100
        )

    @property
    def sizes(self) -> dict[str, int]:
        model = {"states": self.model.states, "word types": self.model.words}
        return model | {"words": max(map(len, self.sentences)), "sentences": len(self.sentences)}

    def argument(self, name: str) -> Any:
        if name == "obs":
            return np.array(self.sentences[0])
        if name == "sequences":
            return [np.array(sentence) for sentence in self.sentences]
        return getattr(self.parameters, name).copy()

    def siblings(self, dice: Dice) -> Iterator["HMMCase"]:
        for name, table in self.model.tables.items():
            yield self._with(name, dice.weights(*table.shape))
            yield self
        yield replace(self, sentences=tuple(sentence[::-1] for sentence in self.sentences))
        yield replace(self, sentences=tuple(map(self._last_changed, self.sentences)))

    def smaller(self) -> Iterator["HMMCase"]:
        yield from (replace(self, sentences=new) for new in trimmed(self.sentences))
        yield from (replace(self, sentences=new) for new in each_changed(self.sentences, trimmed))
        yield from self._fewer_symbols()
        for name, table in self.model.tables.items():
            yield from (self._with(name, new) for new in rounder(table))
        yield from (replace(self, sentences=new) for new in self._plainer_text())

    def _fewer_symbols(self) -> Iterator["HMMCase"]:
        used = tuple(sorted({word for sentence in self.sentences for word in sentence}))
        states, words = tuple(range(self.model.states)), tuple(range(self.model.words))
        options = [(states, used)] * (used != words)
        options += [(fewer, words) for fewer in shorter(states)]
        options += [(states, fewer) for fewer in shorter(words)]
        cases = (self._restricted(list(q), list(v)) for q, v in options)
        return (c for c in cases if all(t.any(-1).all() for t in c.model.tables.values()))

    def _restricted(self, states: list[int], words: list[int]) -> "HMMCase":
        """Keep these states and words. A word that goes is replaced by the last that stays."""
        number = {word: at for at, word in enumerate(words)}
        text = tuple(tuple(number.get(w, len(words) - 1) for w in s) for s in self.sentences)
        return HMMCase(self.model.restricted(states, words), text)

    def _plainer_text(self) -> Iterator[tuple[Sentence, ...]]:
        clipped = tuple(sentence[:1] for sentence in self.sentences)
        in_order = tuple(sorted(tuple(sorted(sentence)) for sentence in self.sentences))
        yield from (text for text in (clipped, in_order) if text != self.sentences)
        yield from thinned(self.sentences)
        yield from each_changed(self.sentences, thinned)

    def _last_changed(self, sentence: Sentence) -> Sentence:
        return (*sentence[:-1], (sentence[-1] + 1) % self.model.words)

    def _with(self, name: str, table: Floats) -> "HMMCase":
        return replace(self, model=Model(**(self.model.tables | {name: table})))
