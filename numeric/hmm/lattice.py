"""What the recurrences see of an HMM and a corpus: a weight for each move and each emission."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from emverify.numeric.em import Floats
from emverify.numeric.hmm.fast import LIFT, FastChain, Ids, Indices, aligned
from emverify.numeric.wide import Wide

Flags = NDArray[np.bool_]
Impossible = Callable[[int, int], Exception]  # the error for a sentence and a position in it
SMALL = 2**16  # up to this many words × states², the wide path is cheap
FAR = -(2.0**24)  # logarithms and exponents are moved back to 0 from here, to keep their digits


class Moves(NamedTuple):
    """`table[i, j]` = t(j|i), where the index after the last state stands for "#".

    An open-ended model stops with the weight 1, which is no parameter and has no count.
    """

    table: Floats
    has_end: bool


class LogChain(NamedTuple):
    """An HMM's logarithms. All but `emit` are padded with −∞ to a multiple of four states."""

    start: Floats
    trans: Floats
    into: Floats  # the transpose of `trans`, and then a row for the end
    emit: Floats
    empty: float


def moves_of(start: Floats, trans: Floats, end: Floats | None = None, empty: float = 0.0) -> Moves:
    """The moves of an HMM, which is open-ended if it has no `end`. `empty` is t(#|#)."""
    n = len(start)
    table = np.ones((n + 1, n + 1))
    table[n, :n], table[:n, :n] = start, trans
    if end is not None:
        table[:n, n], table[n, n] = end, empty
    return Moves(table, end is not None)


def chain_of(moves: Moves, emit: Floats, blur: float = 0.0) -> FastChain:
    """The fast path's weights. `emit` is times LIFT already."""
    n, lifted = len(moves.table) - 1, moves.table * LIFT
    trans, back = aligned(2, _padded(n), _padded(n))
    trans[:n, :n], back[:n, :n] = lifted[:n, :n], lifted[:n, :n].T
    start, end, mixing = lifted[n, :n].copy(), lifted[:n, n].copy(), moves.table[:n].min()
    return FastChain(start, trans, back, end, emit, mixing, blur)


@np.errstate(divide="ignore")
def log_chain_of(moves: Moves, log_emit: Floats) -> LogChain:
    """Viterbi's weights."""
    n, logs = len(moves.table) - 1, np.log(moves.table)
    start, into = np.full(_padded(n), -np.inf), np.full((_padded(n) + 1, _padded(n)), -np.inf)
    start[:n], into[:n, :n], into[-1, :n] = logs[n, :n], logs[:n, :n].T, logs[:n, n]
    return LogChain(start, into[:-1].T.copy(), into, log_emit, logs[n, n])


def _padded(n: int) -> int:
    return 4 * math.ceil(n / 4)


class Lattice(ABC):
    """Sentence k has the positions from `offsets[k]` up to `offsets[k + 1]`.

    Position t has the emission weights in row `ids[t]` of a table. They may all lack one factor,
    which changes no posterior and no best path.
    """

    ids: Ids
    by_position: bool  # whether each position has a row of its own
    log_factors: Floats | None = None  # for each position, the logarithm of that factor

    def __init__(self, moves: Moves, offsets: Indices, impossible: Impossible) -> None:
        self.moves, self.offsets, self.impossible = moves, offsets, impossible
        self.n, self.lengths = len(moves.table) - 1, offsets[1:] - offsets[:-1]
        self.small = offsets.item(-1) * self.n**2 <= SMALL

    def span(self, k: int) -> slice:
        """The positions of sentence k."""
        return slice(self.offsets[k], self.offsets[k + 1])

    def sentence_sums(self, values: Floats) -> Floats:
        """The sum over each sentence of a value for each position."""
        sums, filled = np.zeros(len(self.lengths)), np.flatnonzero(self.lengths)
        sums[filled] = np.add.reduceat(values, self.offsets[filled])
        return sums

    @property
    @abstractmethod
    def chain(self) -> FastChain:
        """The weights as the fast path takes them."""

    @property
    @abstractmethod
    def log_chain(self) -> LogChain:
        """The weights as Viterbi takes them."""

    @abstractmethod
    def wide_emit(self, k: int) -> tuple[Wide, Ids]:
        """A table with no limit to its range, and the row of each position of sentence k."""

    def restored(self, logs: Floats) -> Floats:
        """A logarithm for each sentence, with the factors that its weights lacked."""
        return logs if self.log_factors is None else logs + self.sentence_sums(self.log_factors)
