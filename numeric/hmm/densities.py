"""The lattice of an HMM that emits by densities: its table has a row for each position."""

from functools import cached_property

import numpy as np

from emverify.numeric.distributions.blocks import in_ranges
from emverify.numeric.em import Floats
from emverify.numeric.hmm.fast import BLUR, LIFT, LOG_FLOOR, FastChain, Ids, Indices
from emverify.numeric.hmm.lattice import (
    Impossible,
    Lattice,
    LogChain,
    Moves,
    chain_of,
    log_chain_of,
)
from emverify.numeric.wide import Wide, exponentials

EXP_COST = 16  # operations that one weight takes


class Densities(Lattice):
    """Emissions given as ln f(x_t | state j) in `log_weights[t, j]`, which may have any size.

    Each position's weights are divided by their largest. An array in Fortran order is not copied.
    """

    by_position = True
    log_factors: Floats

    def __init__(
        self, moves: Moves, log_weights: Floats, offsets: Indices, impossible: Impossible
    ) -> None:
        super().__init__(moves, offsets, impossible)
        if log_weights.shape != (offsets[-1], self.n):
            raise ValueError("the log weights must have the shape (positions, states)")
        self._logs = np.ascontiguousarray(log_weights.T, dtype=float)
        self.ids = np.arange(len(log_weights), dtype=np.uint32)
        self.log_factors = self._logs.max(axis=0)
        if not self.log_factors.max(initial=0) < np.inf:
            raise ValueError("an emission's density is NaN or infinite")
        self.log_factors[self.log_factors == -np.inf] = 0

    @cached_property
    def chain(self) -> FastChain:
        emit = np.empty((len(self.ids) + 1, self.n))
        emit[-1] = 0

        def fill(i: int, j: int) -> bool:
            return _lift(self._logs[:, i:j] - self.log_factors[i:j], emit[i:j].T)

        floored = in_ranges(fill, len(self.ids), EXP_COST * self.n)
        return chain_of(self.moves, emit, BLUR if any(floored) else 0.0)

    @cached_property
    def log_chain(self) -> LogChain:
        return log_chain_of(self.moves, self._relative_logs(slice(None)))

    def wide_emit(self, k: int) -> tuple[Wide, Ids]:
        return exponentials(self._relative_logs(self.span(k))), self.ids[: self.lengths[k]]

    def _relative_logs(self, span: slice) -> Floats:
        return np.ascontiguousarray((self._logs[:, span] - self.log_factors[span]).T)


def by_state(table: Floats) -> Floats:
    """A table with a row for each position, transposed in pieces that stay in the cache."""
    transposed = np.empty(table.shape[::-1])
    in_ranges(lambda i, j: np.copyto(transposed[:, i:j], table[i:j].T), *table.shape)
    return transposed


def _lift(logs: Floats, out: Floats) -> bool:
    """out = LIFT · exp(logs), which uses `logs` up. Return whether any was raised to the floor."""
    floored = False
    if logs.min(initial=0) < LOG_FLOOR:
        low = (logs < LOG_FLOOR) & (logs > -np.inf)
        floored = bool(low.any())
        np.putmask(logs, low, LOG_FLOOR)
    logs -= 1  # each position has a 0, for which exp takes a branch that the processor mispredicts
    np.multiply(np.exp(logs, out=logs), LIFT * np.e, out=out, order="C")
    return floored
