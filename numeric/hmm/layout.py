"""An HMM and a corpus, laid out for the kernels.

A table has a column for each of the n states, padded with zeros to whole vectors. Its rows are
t(·|q) for each state q, then start, end, t(#|#), and e(word|·) for each word of the corpus. So
its size does not depend on the model's other words. Counts are kept in the same layout.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from formal.models import HMM, Corpus
from numeric.em import Floats
from numeric.hmm.lanes import LANES, kernel

Ids = NDArray[np.int32]
Indices = NDArray[np.intp]
START, END, EMPTY, WORDS = range(4)  # rows, counted from row n


def blank(rows: int, width: int, fill: float | None = 0.0) -> Floats:
    """A matrix that starts on a cache line."""
    size = rows * width
    flat = np.zeros(size + LANES) if fill == 0 else np.empty(size + LANES)
    if fill:
        flat.fill(fill)
    skip = -flat.ctypes.data // 8 % LANES if size > 512 else 0
    return flat[skip : skip + size].reshape(rows, width)


class Task:
    """The model's table, times `lift`, and the corpus as rows of it."""

    def __init__(self, model: HMM, corpus: Corpus, lift: float = 1.0) -> None:
        if not isinstance(model, HMM):
            raise TypeError(f"the first argument must be an HMM, not a {type(model).__name__}")
        self.model, self.corpus, self.lift = model, corpus, lift
        _, self.ids, self.offsets = corpus.encoded
        self.lengths = self.offsets[1:] - self.offsets[:-1]
        self.n = n = len(model.states)
        self.width = -(-n // LANES) * LANES
        self.words = _word_numbers(model, corpus)
        self.table = blank(n + WORDS + len(self.words), self.width)
        _gather(model.q.floats, model.q.events.offsets, self.words, self.table, lift)

    def transposed(self) -> Floats:
        """The transitions with a row for each target."""
        back = blank(self.n, self.width)
        back[:, : self.n] = self.table[: self.n, : self.n].T
        return back

    def sentence(self, k: int) -> Ids:
        """The words of sentence k, counted from the table's first row of emissions."""
        return self.ids[self.offsets[k] : self.offsets[k + 1]]

    def by_event(self, table: Floats, fill: float = 0.0, cut: float = -np.inf) -> Floats:
        """A table's entries in the order of `q.events`; `fill` for absent ones and up to `cut`."""
        flat = np.full(len(self.model.q), fill)
        _scatter(table, self.model.q.events.offsets, self.words, flat, cut, fill)
        return flat


def _word_numbers(model: HMM, corpus: Corpus) -> Indices:
    """The model's number for each word of the corpus, or −1. Steps of EM share one result."""
    last, index = corpus.prepared(_memory), model.word_index
    known, numbers = last[0]
    if known is not index:
        numbers = np.array([index.get(word, -1) for word in corpus.encoded.words], dtype=np.intp)
        last[0] = index, numbers
    return numbers  # type: ignore[no-any-return]


def _memory(_: Corpus) -> list[Any]:
    return [(None, None)]


@kernel
def _gather(q: Floats, rows: Indices, words: Indices, table: Floats, lift: float) -> None:
    n = len(rows) // 2 - 1
    open_ended = rows[2] - rows[1] == n
    table[n + EMPTY, 0] = lift if open_ended else lift * q[n] if rows[1] > n else 0.0
    for i in range(n):
        first = rows[1 + i]
        table[n + START, i] = lift * q[i]
        table[n + END, i] = lift if open_ended else lift * q[first + n]
        for j in range(n):
            table[i, j] = lift * q[first + j]
    for block in range(0, n, LANES):
        for k in range(len(words)):
            if words[k] >= 0:
                for i in range(block, block + LANES if block + LANES < n else n):
                    table[n + WORDS + k, i] = lift * q[rows[n + 1 + i] + words[k]]


@kernel
def _scatter(
    table: Floats, rows: Indices, words: Indices, flat: Floats, cut: float, fill: float
) -> None:
    n = len(rows) // 2 - 1
    if rows[1] > n:
        flat[n] = table[n + EMPTY, 0]
    for i in range(n):
        first = rows[1 + i]
        flat[i] = table[n + START, i]
        if rows[2 + i] > first + n:
            flat[first + n] = table[n + END, i]
        for j in range(n):
            flat[first + j] = table[i, j]
    for k in range(rows[n + 1]):
        flat[k] = flat[k] if flat[k] > cut else fill
    for block in range(0, n, LANES):
        for k in range(len(words)):
            if words[k] >= 0:
                for i in range(block, block + LANES if block + LANES < n else n):
                    x = table[n + WORDS + k, i]
                    flat[rows[n + 1 + i] + words[k]] = x if x > cut else fill
