"""The lattice of an HMM that emits by densities: its table has a row for each position."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from emverify.numeric.compiling import kernel
from emverify.numeric.em import Floats
from emverify.numeric.hmm.fast import BLUR, LIFT, LOG_FLOOR, Chain, Ids, Indices
from emverify.numeric.hmm.lattice import (
    Impossible,
    Lattice,
    LogChain,
    Moves,
    chain_of,
    log_chain_of,
)
from emverify.numeric.threads import in_order
from emverify.numeric.wide import Wide, exponentials

BLOCK = 2**16  # weights that one thread takes at a time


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
        self.log_factors, self._best = np.empty(len(self.ids)), np.empty_like(self.ids)
        if not all(self._by_blocks(_largest, self.log_factors, self._best)):
            raise ValueError("an emission's density is NaN or infinite")

    @cached_property
    def chain(self) -> Chain:
        emit = np.empty((len(self.ids) + 1, self.n))
        emit[-1] = 0
        floored = self._by_blocks(_relative_weights, self.log_factors, self._best, emit[:-1])
        return chain_of(self.moves, emit, BLUR if any(floored) else 0.0)

    @cached_property
    def log_chain(self) -> LogChain:
        return log_chain_of(self.moves, self._relative_logs(slice(None)))

    def wide_emit(self, k: int) -> tuple[Wide, Ids]:
        return exponentials(self._relative_logs(self.span(k))), self.ids[: self.lengths[k]]

    def _relative_logs(self, span: slice) -> Floats:
        return np.ascontiguousarray((self._logs[:, span] - self.log_factors[span]).T)

    def _by_blocks(self, work: Callable[..., bool], *arrays: Floats | Ids) -> list[bool]:
        """Call `work` with the logarithms, a block's first position, and its part of each array."""
        size = BLOCK // self.n + 1

        def block(first: int) -> bool:
            return work(self._logs, first, *(array[first : first + size] for array in arrays))

        return list(in_order(block, range(0, len(self.ids), size)))


@kernel
def _largest(logs: Floats, first: int, tops: Floats, best: Ids) -> bool:
    """Set each position's largest logarithm (0 for −∞) and its state. False for NaN or +∞."""
    valid = True
    for t in range(len(tops)):
        tops[t], best[t] = -math.inf, 0
    for j in range(len(logs)):
        row = logs[j, first:]
        for t in range(len(tops)):
            log, top = row[t], tops[t]
            tops[t], best[t] = log if log > top else top, max(best[t], j * (log > top))
            valid &= log < math.inf
    for t in range(len(tops)):
        tops[t] = tops[t] if tops[t] > -math.inf else 0.0
    return valid


@kernel
def _relative_weights(logs: Floats, first: int, tops: Floats, best: Ids, out: Floats) -> bool:
    """out = LIFT · exp(logs − tops). Return whether a positive weight was raised to the floor.

    Most of the time goes to exp, which the best state does not need.
    """
    block, floored = logs[:, first:], False
    for t in range(len(tops)):
        out[t, best[t]] = LIFT if block[best[t], t] > -math.inf else 0.0
    for other in range(len(logs) - 1):
        for t in range(len(tops)):
            j = np.uintp(other + (other >= best[t]))
            if block[j, t] - tops[t] > LOG_FLOOR:
                out[t, j] = LIFT * math.exp(block[j, t] - tops[t])
            elif block[j, t] > -math.inf:
                out[t, j], floored = LIFT * math.exp(LOG_FLOOR), True
            else:
                out[t, j] = 0.0
    return floored
