"""What the recurrences see of an HMM and a corpus: a weight for each move and each emission."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from emverify.numeric.compiling import kernel
from emverify.numeric.em import Floats
from emverify.numeric.hmm import fast
from emverify.numeric.hmm.fast import LIFT, Chain, Ids, Indices, aligned
from emverify.numeric.threads import in_order
from emverify.numeric.wide import Wide, exponentials

Flags = NDArray[np.bool_]
Impossible = Callable[[int, int], Exception]  # the error for a sentence and a position in it
SMALL = 2**16  # up to this many words × states², the wide path is cheap
BLOCK = 2**15  # weights that one thread takes at a time


class Moves(NamedTuple):
    """`table[i, j]` = t(j|i), where the index after the last state stands for "#".

    An open-ended model stops with the weight 1, which is no parameter and has no count.
    """

    table: Floats
    has_end: bool


def moves_of(start: Floats, trans: Floats, end: Floats | None = None, empty: float = 0.0) -> Moves:
    """The moves of an HMM, which is open-ended if it has no `end`. `empty` is t(#|#)."""
    n = len(start)
    table = np.ones((n + 1, n + 1))
    table[n, :n], table[:n, :n] = start, trans
    if end is not None:
        table[:n, n], table[n, n] = end, empty
    return Moves(table, end is not None)


def chain_of(moves: Moves, emit: Floats, blur: float = 0.0) -> Chain:
    """The fast path's weights. `emit` is times LIFT already."""
    n, lifted = len(moves.table) - 1, moves.table * LIFT
    width = -(-n // 4) * 4
    trans, back = aligned(2, width, width)
    trans[:n, :n], back[:n, :n] = lifted[:n, :n], lifted[:n, :n].T
    start, end, mixing = lifted[n, :n].copy(), lifted[:n, n].copy(), moves.table[:n].min()
    return Chain(start, trans, back, end, emit, mixing, blur)


class Lattice(ABC):
    """Sentence k has the positions from `offsets[k]` up to `offsets[k + 1]`.

    Position t has the emission weights in row `ids[t]` of a table. They may all lack one factor,
    which changes no posterior and no best path.
    """

    ids: Ids
    by_position: bool  # whether each position has a row of its own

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
    def chain(self) -> Chain:
        """The weights as the fast path takes them."""

    @property
    @abstractmethod
    def log_emit(self) -> Floats:
        """The table's logarithms."""

    @abstractmethod
    def wide_emit(self, k: int) -> Wide:
        """The emission weights at each position of sentence k, with no limit to their range."""

    @property
    def log_factors(self) -> Floats | None:
        """For each position, the logarithm of the factor that its weights lack, if they do."""
        return None

    def restored(self, logs: Floats) -> Floats:
        """A logarithm for each sentence, with the factors that its weights lacked."""
        return logs if self.log_factors is None else logs + self.sentence_sums(self.log_factors)


class Densities(Lattice):
    """Emissions given as ln f(x_t | state j) in `log_weights[t, j]`, which may have any size.

    Each position's weights are divided by their largest.
    """

    by_position = True

    def __init__(
        self, moves: Moves, log_weights: Floats, offsets: Indices, impossible: Impossible
    ) -> None:
        super().__init__(moves, offsets, impossible)
        if log_weights.shape != (offsets[-1], self.n):
            raise ValueError(
                "the log weights need a row for each position, a column for each state"
            )
        self.log_weights = np.ascontiguousarray(log_weights, dtype=float)
        self.ids = np.arange(len(log_weights), dtype=np.uint32)
        self._tops: Floats | None = None

    @cached_property
    def chain(self) -> Chain:
        emit = np.empty((len(self.ids) + 1, self.n))
        emit[-1] = 0
        least = self._fill(emit[:-1], _relative_weights)
        return chain_of(self.moves, emit, fast.BLUR if least < fast.LOG_FLOOR else 0.0)

    @cached_property
    def log_emit(self) -> Floats:
        logs = np.empty_like(self.log_weights)
        self._fill(logs, _relative_logs)
        return logs

    def wide_emit(self, k: int) -> Wide:
        return exponentials(self.log_emit[self.span(k)])

    @property
    def log_factors(self) -> Floats | None:
        if self._tops is None:
            self._fill(np.empty_like(self.log_weights), _relative_logs)
        return self._tops

    def _fill(self, table: Floats, fill: Callable[[Floats, Floats, Floats], float]) -> float:
        """Fill the table and `log_factors`, block by block. Return the least finite logarithm."""
        tops, rows = np.empty(len(table)), BLOCK // self.n + 1
        blocks = [slice(first, first + rows) for first in range(0, len(table), rows)]
        least = list(in_order(lambda b: fill(self.log_weights[b], table[b], tops[b]), blocks))
        if any(map(math.isnan, least)):
            raise ValueError("an emission's density is NaN or infinite")
        self._tops = tops
        return min(least, default=0.0)


@kernel
def _relative_logs(logs: Floats, out: Floats, tops: Floats) -> float:
    """out = logs − each row's largest. Return its least finite entry, or NaN for NaN or +∞."""
    least, valid = 0.0, True
    for t in range(len(logs)):
        top = -math.inf
        for j in range(logs.shape[1]):
            top = logs[t, j] if logs[t, j] > top else top
        tops[t] = top = top if top > -math.inf else 0.0
        for j in range(logs.shape[1]):
            out[t, j] = below = logs[t, j] - top
            valid &= below <= 0
            if -math.inf < below < least:
                least = below
    return least if valid else math.nan


def _relative_weights(logs: Floats, out: Floats, tops: Floats) -> float:
    """out = LIFT · exp(logs − each row's largest), but a positive weight is not below the floor."""
    least = _relative_logs(logs, out, tops)
    if least < fast.LOG_FLOOR:
        np.copyto(out, np.maximum(out, fast.LOG_FLOOR), where=out > -np.inf)
    np.exp(out, out=out)
    out *= LIFT
    return least
