"""The exact layer's answers for an HMM, computed once for each sentence."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from emverify.checker import notation
from emverify.checker.balls import floats, logarithms, precisely
from emverify.checker.cases import Floats
from emverify.formal import hmm
from emverify.formal.numbers.balls import balls
from emverify.formal.numbers.rationals import Rationals

Sentence = tuple[int, ...]
SHALLOW = 55  # a depth that every precision can hold


class Parameters(NamedTuple):
    start: Floats
    trans: Floats
    emit: Floats
    end: Floats | None

    @property
    def stop(self) -> Floats:
        """The last factor of a path: `end`, or 1 for an open-ended model."""
        return np.ones(len(self.start)) if self.end is None else self.end

    def flat(self) -> Floats:
        return np.concatenate([part.ravel() for part in self if part is not None])


class Oracle:
    """Takes the float parameters at their exact binary values, whatever their rows sum to."""

    def __init__(self, parameters: Parameters) -> None:
        self.parameters, self._known = parameters, dict[Sentence, Trellis]()

    def __getitem__(self, sentence: Sentence) -> "Trellis":
        if sentence not in self._known:
            self._known[sentence] = Trellis(self, sentence)
        return self._known[sentence]

    @cached_property
    def moves(self) -> list[Any]:
        p = self.parameters
        return [balls.array(part) for part in (p.start, p.trans, p.stop)]

    @cached_property
    def depth_bound(self) -> float:
        """A bound on `spread` and `gap`. Only a model without small entries has a useful one."""
        p = self.parameters
        least = min(p.start.min(), p.trans.min(), p.stop.min()) * p.emit.min()
        return -3 * math.log(least) if least else math.inf

    def counts(self, sentences: tuple[Sentence, ...]) -> Parameters:
        p = self.parameters
        start, trans, emit, end = map(np.zeros_like, (p.start, p.trans, p.emit, p.stop))
        for sentence in sentences:
            own = self[sentence]
            start, trans, end = start + own.uses.start, trans + own.uses.trans, end + own.uses.end
            np.add.at(emit.T, list(sentence), own.posteriors)
        return Parameters(start, trans, emit, None if p.end is None else end)


class Trellis:
    """One sentence. Its tables have a row for each word."""

    def __init__(self, oracle: Oracle, sentence: Sentence) -> None:
        self.oracle, self.parameters, self.sentence = oracle, oracle.parameters, sentence
        self.columns, words = np.unique(sentence, return_inverse=True)
        self.words = words.tolist()

    def _run(self, algorithm: Any) -> Any:
        start, trans, stop = self.oracle.moves
        emit = balls.array(self.parameters.emit[:, self.columns])
        return algorithm(balls, hmm.Weights(start, trans, emit, stop), self.words)

    @cached_property
    def _counted(self) -> tuple[float, hmm.Weights]:
        with precisely():
            p, uses = self._run(hmm.uses)
            return float(logarithms(p)), hmm.Weights(*(floats(part / p) for part in uses))

    @property
    def log_likelihood(self) -> float:
        return self._counted[0]

    @property
    def uses(self) -> hmm.Weights:
        return self._counted[1]

    @property
    def posteriors(self) -> Floats:
        return self.uses.emit.T

    @cached_property
    def log_forward(self) -> Floats:
        with precisely():
            return logarithms(np.array(list(self._run(hmm.forward))))

    @cached_property
    def log_backward(self) -> Floats:
        with precisely():
            return logarithms(np.array(self._run(hmm.backward)))

    @cached_property
    def best_path(self) -> Floats:
        with precisely():
            return np.array(self._run(hmm.viterbi)[1], float)

    def score(self, path: Floats) -> float:
        """ln of the product of a path's probabilities."""
        p, q = self.parameters, path.astype(int)
        ends = [p.start[q[0]], p.stop[q[-1]]]
        return math.fsum(np.log([*ends, *p.trans[q[:-1], q[1:]], *p.emit[q, self.sentence]]))

    @cached_property
    def spread(self) -> float:
        """ln of the range that a scaled forward pass needs, from a row's sum down to the least
        live weight of the next row."""
        if self.oracle.depth_bound < SHALLOW:
            return self.oracle.depth_bound
        rows = np.vstack([self.log_forward, self.log_forward[-1] + np.log(self.parameters.stop)])
        least = np.where(np.isfinite(rows), rows, np.inf).min(axis=1)
        return _largest(self._scales - least)

    @cached_property
    def gap(self) -> float:
        """−ln of the least overlap of the scaled forward and backward weights. What underflows
        in either pass is magnified by this much in a posterior."""
        if self.oracle.depth_bound < SHALLOW:
            return self.oracle.depth_bound
        ahead = np.logaddexp.reduce(self.log_backward, axis=1)
        return _largest(self._scales[:-1] + ahead - self.log_likelihood)

    @property
    def _scales(self) -> Floats:
        return np.append(0, np.logaddexp.reduce(self.log_forward, axis=1))

    def exactly(self, algorithm: Any) -> Any:
        """`algorithm` on fractions, or None unless the input is short and has only small ones."""
        p = self.parameters
        if len(self.sentence) > 12 or p.trans.size > 25:
            return None
        parts = (p.start, p.trans, p.emit[:, self.columns], p.stop)
        exact: list[Any] = [np.frompyfunc(notation.fraction, 1, 1)(part) for part in parts]
        if any(None in part for part in exact):
            return None
        return algorithm(_fractions, hmm.Weights(*map(_fractions.array, exact)), self.words)


def _largest(values: Floats) -> float:
    return float(values[np.isfinite(values)].max(initial=0))


class _Fractions(Rationals):
    matrix = None  # the entries are not cleared of their denominators


_fractions = _Fractions()
