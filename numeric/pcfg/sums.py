"""Share a corpus out between the two passes and between threads, and add up what they find."""

from functools import partial

import numpy as np

from emverify.formal.models import PCFG, Corpus, TooLargeError
from emverify.numeric.components import Ints
from emverify.numeric.em import Floats
from emverify.numeric.pcfg import dense, sparse
from emverify.numeric.pcfg.blocks import Matrices, can_occur, matrices
from emverify.numeric.pcfg.chart import Words, bytes_needed
from emverify.numeric.pcfg.graph import LabelledGraph
from emverify.numeric.pcfg.unrolling import graph_of
from emverify.numeric.pcfg.weighted import add_at, rule_counts
from emverify.numeric.threads import in_order, one_blas_thread
from emverify.numeric.wide import ZERO

MAX_WORDS = 5_000
MAX_BYTES = 2 * 10**9
# Work is counted in the sparse pass's multiplications.
_BATCH = 30_000_000  # worth a thread
_WIDTH = 100_000  # what the dense pass spends on calling numpy, for each width
_PAIRS = 300_000  # products β(B) · β(C) that the dense pass can hold in the cache


def words_of(known: LabelledGraph, corpus: Corpus) -> Words:
    """The words in the grammar's numbers, with −1 for others. No sentence may be too long."""
    lengths = np.diff(corpus.encoded.offsets)
    n = int(lengths.max(initial=0))
    if n > MAX_WORDS or bytes_needed(known, n) > MAX_BYTES:
        most = max(k for k in range(MAX_WORDS + 1) if bytes_needed(known, k) <= MAX_BYTES)
        raise TooLargeError(
            f"{corpus.name(int(lengths.argmax()))} has {n:,} words, and this grammar parses at most"
            f" {most:,} (the limits are {MAX_WORDS:,} words and a chart of {MAX_BYTES / 1e9:g} GB):"
            " split the text into sentences"
        )
    return corpus.numbered(known.words)


class Sums:
    """ln p(x) for each sentence and, if `counting`, Σ_x c(x) · χ_x for each rule."""

    def __init__(self, model: PCFG, corpus: Corpus, *, counting: bool) -> None:
        self.model, self.known = model, model.q.events.prepared(graph_of)
        self.ids, offsets = words_of(self.known, corpus), corpus.encoded.offsets
        self.spans = np.column_stack([offsets[:-1], offsets[1:]])
        self.c = corpus.float_weights if counting else None
        self.logs = np.full(len(corpus), -np.inf)
        self.fast = True
        order = self._longest_first()
        edges, pairs = self.known.graph.edges, self.known.graph.pairs
        n = np.diff(offsets)[order] + 1.0  # the positions of each sentence
        work = n**3 / 6 * len(pairs.entry) + n**2 / 2 * int(edges.first[self.known.nodes])
        has_no_empty_sentence = len(n) > 0 and n[-1] > 1
        if has_no_empty_sentence and work.sum() > _WIDTH * n[0] and self._try_dense(order, n):
            return
        self._add_up(None, _batches(order, work, max(_BATCH, 100 * len(edges.source))))

    def _longest_first(self) -> Ints:
        """The sentences that have no unknown word."""
        starts, stops = self.spans.T
        order = np.argsort(starts - stops, kind="stable")
        if self.ids.min(initial=0) >= 0:
            return order
        return order[~np.isin(order, np.searchsorted(stops, np.flatnonzero(self.ids < 0), "right"))]

    def _try_dense(self, order: Ints, lengths: Floats) -> bool:
        m = self.model.prepared(matrices)
        if m is None:
            return False
        size = len(m.chains)
        room = MAX_BYTES // (64 * size * lengths[0])  # words that a batch's chart can hold
        if room < lengths[0]:
            return False
        with one_blas_thread():
            doubt = self._add_up(m, _batches(order, lengths, min(room, 128 + _PAIRS // size**2)))
        sure = self.c is None or self._is_sure(m, doubt)
        self.fast &= sure
        return sure

    def _run(self, m: Matrices | None, batch: Ints) -> sparse.BatchSums:
        spans, c = self.spans[batch], None if self.c is None else self.c[batch]
        if m is not None:
            if (found := dense.run(m, self.ids, spans, c)) is not None:
                return found
            self.fast = False
        return sparse.run(self.model, self.ids, spans, c)

    def _add_up(self, m: Matrices | None, batches: list[Ints]) -> float:
        """Fill `logs` and `counts`, adding in a fixed order. Gives the largest doubt."""
        factors = self.known.first_epsilon + self.known.nodes
        slopes, doubt = np.full(0 if self.c is None else factors, ZERO), -np.inf
        for batch, part in zip(batches, in_order(partial(self._run, m), batches), strict=True):
            self.logs[batch], doubt = part.logs, max(doubt, part.doubt)
            for places, terms in part.slopes:
                add_at(slopes, places, terms)
        if self.c is not None:
            self.counts = rule_counts(self.model, slopes)
        return doubt

    def _is_sure(self, m: Matrices, doubt: float) -> bool:
        """Whether each row has counts far above what underflow can have taken, or cannot occur."""
        tops = np.maximum.reduceat(self.counts.imag, self.model.q.events.offsets[:-1])
        starved = tops < doubt - dense.MAX_DOUBT
        if self.logs.min() == -np.inf or not starved.any():
            return True
        return not can_occur(self.model, m, self.ids)[starved].any()


def _batches(order: Ints, work: Floats, size: float) -> list[Ints]:
    """Cut the sentences into runs of about `size` work. The machine plays no part in this."""
    if work.sum() <= size:
        return [order] if len(order) else []
    return np.split(order, np.flatnonzero(np.diff((np.cumsum(work) - work) // size)) + 1)
