"""Inside-outside and best trees for PCFGs, in the user's own rules."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from formal.models import PCFG, Best, Corpus, ParseTree, TooLargeError, Word
from numeric.em import Expectation, Floats
from numeric.pcfg import sparse
from numeric.pcfg.chart import Words
from numeric.pcfg.graph import Ints, Layout
from numeric.pcfg.viterbi import MAX_NODES, best_factors
from numeric.pcfg.weighted import for_best, for_sums, gather, rule_counts
from numeric.pcfg.wide import ZERO, Wide, narrowed

MAX_WORDS = 5_000
MAX_BYTES = 2 * 10**9
_STEPS_A_BATCH = 3e7
_ENDLESS = (
    "empty rules give a cycle a weight too close to 1 for float64, so that the expected size of"
    " a tree is huge or infinite: use `formal`"
)


def log_likelihoods(model: PCFG, corpus: Corpus) -> Floats:
    """ln β(start) over each whole sentence."""
    return _sums(model, corpus, None)[0]


def expectation(model: PCFG, corpus: Corpus) -> Expectation:
    """count(rule) = Σ_x c(x) · q(rule) · ∂ ln p(x) / ∂ q(rule)."""
    logs, slopes = _sums(model, corpus, corpus.float_weights)
    if len(logs) and logs.min() == -np.inf:
        raise model.impossible(corpus, int(logs.argmin()))
    counts, events = rule_counts(model.prepared(for_sums), slopes), model.q.events
    if np.isnan(counts.real).any():
        raise ValueError(_ENDLESS)
    top = np.maximum.reduceat(counts.imag, events.offsets[:-1])
    shifts = np.where((top > 900) | ((top < 0) & (top > ZERO.imag / 2)), top, 0)
    return Expectation(logs, narrowed(counts, np.repeat(shifts, events.sizes)), shifts * math.log(2))


def best(model: PCFG, corpus: Corpus) -> Best:
    """A most probable tree."""
    weighted = model.prepared(for_best)
    known = weighted.layout
    words, _ = _sentences(known, corpus)
    found = (words >= 0).all() and best_factors(
        *(known.graph, weighted.w, weighted.epsilon, weighted.start, words),
        *sparse.workspace(known, len(words)),
    )
    if not found:
        raise model.impossible(corpus, 0)
    if len(found) > MAX_NODES:
        raise TooLargeError(f"the best tree of {corpus.name(0)} has over {MAX_NODES:,} nodes")
    rules = [rule for rule in found if rule < len(known.events)]
    events = (known.events[rule] for rule in rules)
    tree = ParseTree(tuple((e, sum(not isinstance(s, Word) for s in e[0])) for e in events))
    return Best(tree, math.fsum(np.log(model.q.floats[rules])))


def _sentences(known: Layout, corpus: Corpus) -> tuple[Words, Ints]:
    """The words in the grammar's numbers, and the sentences' lengths, which must be in bounds."""
    lengths = np.diff(corpus.encoded.offsets)
    n = int(lengths.max(initial=0))
    if n > MAX_WORDS or sparse.bytes_needed(known, n) > MAX_BYTES:
        limit = next(k for k in range(MAX_WORDS, -1, -1) if sparse.bytes_needed(known, k) <= MAX_BYTES)
        raise TooLargeError(
            f"{corpus.name(int(lengths.argmax()))} has {n:,} words, and this grammar parses at most"
            f" {limit:,} (the limits are {MAX_WORDS:,} words and a chart of {MAX_BYTES / 1e9:g} GB)."
            " Split the text into sentences"
        )
    return corpus.numbered(known.words), lengths


def _batches(known: Layout, lengths: Ints) -> list[Ints]:
    """Sentences, longest first, in batches of like work. The machine plays no part in the cut."""
    if len(lengths) < 2:
        return [np.arange(1)] * len(lengths)
    order = np.argsort(-lengths, kind="stable")
    n = lengths[order] + 1.0
    steps = n**3 / 6 * len(known.graph.pair) + n**2 / 2 * len(known.events)
    batch = (np.cumsum(steps) - steps) // _STEPS_A_BATCH
    return np.split(order, np.flatnonzero(np.diff(batch)) + 1)


def _sums(model: PCFG, corpus: Corpus, c: Floats | None) -> tuple[Floats, Wide]:
    """Each ln p(x), and with weights c also Σ_x c(x) · ∂ ln p(x) / ∂factor."""
    weighted = model.prepared(for_sums)
    ids, lengths = _sentences(weighted.layout, corpus)
    offsets = corpus.encoded.offsets
    spans = np.column_stack([offsets[:-1], offsets[1:]])
    batches = _batches(weighted.layout, lengths)

    def run(batch: Ints) -> tuple[Floats, Wide]:
        return sparse.run(weighted, ids, spans[batch], None if c is None else c[batch])

    logs, slopes = np.empty(len(corpus)), np.full(len(weighted.factors), ZERO)
    places = np.arange(len(slopes), dtype=np.uint32)
    for batch, (logs[batch], part) in zip(batches, map(run, batches), strict=True):
        gather(slopes, places, part)
    if np.isnan(logs).any():
        raise ValueError(_ENDLESS)
    return logs, slopes
