"""An HMM and a corpus, laid out for the kernels.

A table has a column for each of the n states, padded with zeros to a multiple of four. Its rows
are t(·|q) for each state q, then start, end, t(#|#), zeros, and e(word|·) for each word in use.
Counts are kept in the same layout.
"""

import math
from functools import cached_property
from itertools import count, repeat
from operator import length_hint

import numpy as np
from numpy.typing import NDArray

from emverify.formal.models import HMM, Corpus
from emverify.formal.models.corpus import small_integers, words_of
from emverify.formal.models.events import Frozen
from emverify.numeric.compiling import kernel
from emverify.numeric.em import Floats

Ids = NDArray[np.int32]
Indices = NDArray[np.intp]
START, END, EMPTY, NOTHING, WORDS = range(5)  # rows, counted from row n
LINE = 8  # floats in a cache line
LIFT_BITS = 52
LIFT = 2.0**LIFT_BITS  # the parameters are multiplied by this, so that none is subnormal
LONG = 500  # words from which a call's fixed costs no longer matter
SMALL_MODEL = 4096  # parameters

# glibc returns freed memory to the system until it has seen a large block, and each step of EM
# would then spend a third of its time on page faults. This block is never touched.
np.empty(3 * 2**20)


def blank(*shape: int) -> Floats:
    """An array of zeros. A large one starts on a cache line."""
    size = math.prod(shape)
    if size <= 512:
        return np.zeros(shape)
    flat = np.zeros(size + LINE)
    skip = -flat.ctypes.data // 8 % LINE
    return flat[skip : skip + size].reshape(shape)


class Tables(Frozen):
    """The parameters, times LIFT, for the words that the model numbers as `words` (−1: unknown)."""

    n: int
    width: int
    words: Indices
    rows: Indices  # where each row of q starts
    table: Floats
    back: Floats  # the transitions, transposed
    mixing: float  # the least probability of a transition or an end

    def __init__(self, model: HMM, words: Indices) -> None:
        n, rows = len(model.states), model.q.events.offsets
        width = -(-n // 4) * 4
        table, back = blank(n + WORDS + len(words), width), blank(width, width)
        mixing = _gather(model.q.floats, rows, words, table, back)
        vars(self).update(n=n, width=width, words=words, rows=rows, table=table, back=back)
        vars(self).update(mixing=mixing)

    def by_event(self, table: Floats, fill: float = 0.0, cut: float = -np.inf) -> Floats:
        """A table's entries in the order of `q.events`; `fill` for absent ones and up to `cut`."""
        flat = np.full(self.rows[-1], fill) if fill else np.zeros(self.rows[-1])
        _scatter(table, self.rows, self.words, flat, cut, fill)
        return flat


class Task:
    """A model's tables, and a corpus as rows of them.

    The tables hold just the corpus's words. But a model that is used sentence by sentence keeps
    tables of all its words: from the second sentence on, or at once if it is small.
    """

    def __init__(self, model: HMM, corpus: Corpus) -> None:
        if not isinstance(model, HMM):
            raise TypeError(f"the first argument must be an HMM, not a {type(model).__name__}")
        self.model, self.corpus = model, corpus
        single = len(corpus.sentences) == 1 and "encoded" not in vars(corpus)
        if single and (model.q.array.size < SMALL_MODEL or next(model.prepared(_uses))):
            self.tables, x = model.prepared(_all_words), corpus.sentences[0]
            long = length_hint(x) > LONG
            self.ids = corpus.prepared_for(model, _numbered) if long else _numbered(model, corpus)
            self.offsets = np.array([0, len(self.ids)])
        else:
            self.tables = Tables(model, corpus.prepared_for(model, _word_numbers))
            _, self.ids, self.offsets = corpus.encoded
        self.n = self.tables.n

    @cached_property
    def lengths(self) -> Indices:
        """The number of words in each sentence."""
        return np.diff(self.offsets)

    def sentence(self, k: int) -> Ids:
        """The words of sentence k, counted from the table's first row of emissions."""
        return self.ids[self.offsets[k] : self.offsets[k + 1]]


def _uses(_: HMM) -> "count[int]":
    return count()


def _all_words(model: HMM) -> Tables:
    words = np.arange(len(model.words) + 1)
    words[-1] = -1
    return Tables(model, words)


def _is_numbered(model: HMM) -> bool:
    return model.words == tuple(range(len(model.words)))


def _numbered(model: HMM, corpus: Corpus) -> Ids:
    """The only sentence in the model's numbering, in which one more number is for unknown words."""
    x, unknown = corpus.sentences[0], len(model.words)
    if model.prepared(_is_numbered) and (ids := small_integers((x,), unknown)) is not None:
        return ids
    words = words_of(x)
    return np.fromiter(map(model.word_index.get, words, repeat(unknown)), np.int32, len(words))


def _word_numbers(model: HMM, corpus: Corpus) -> Indices:
    words = corpus.encoded.words
    return np.fromiter(map(model.word_index.get, words, repeat(-1)), np.intp, len(words))


@kernel
def _gather(q: Floats, rows: Indices, words: Indices, table: Floats, back: Floats) -> float:
    n = len(rows) // 2 - 1
    open_ended, least = rows[2] - rows[1] == n, 1.0
    table[n + EMPTY, 0] = LIFT if open_ended else LIFT * q[n] if rows[1] > n else 0.0
    for k in range(rows[1], rows[n + 1]):
        least = q[k] if q[k] < least else least
    for i in range(n):
        first = rows[1 + i]
        table[n + START, i] = LIFT * q[i]
        table[n + END, i] = LIFT if open_ended else LIFT * q[first + n]
        for j in range(n):
            table[i, j] = back[j, i] = LIFT * q[first + j]
    for block in range(0, n, LINE):
        for k in range(len(words)):
            if words[k] >= 0:
                for i in range(block, block + LINE if block + LINE < n else n):
                    table[n + WORDS + k, i] = LIFT * q[rows[n + 1 + i] + words[k]]
    return least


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
    for block in range(0, n, LINE):
        for k in range(len(words)):
            if words[k] >= 0:
                for i in range(block, block + LINE if block + LINE < n else n):
                    x = table[n + WORDS + k, i]
                    flat[rows[n + 1 + i] + words[k]] = x if x > cut else fill
