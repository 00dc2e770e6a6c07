"""Inside-outside and best trees for PCFGs, in the user's own rules."""

import math

import numpy as np

from emverify.formal.models import PCFG, Best, Corpus, ParseTree, TooLargeError, Word
from emverify.numeric.em import Expectation, Floats
from emverify.numeric.pcfg.chart import new_inside
from emverify.numeric.pcfg.sums import Sums, words_of
from emverify.numeric.pcfg.unrolling import graph_of
from emverify.numeric.pcfg.viterbi import MAX_NODES, best_factors
from emverify.numeric.pcfg.weighted import for_best
from emverify.numeric.wide import ZERO, narrowed

_PLAIN = -20, 1000  # a row is scaled unless its largest count lies between these powers of 2


def log_likelihoods(model: PCFG, corpus: Corpus) -> Floats:
    """ln β(start) over each whole sentence."""
    return _checked(Sums(model, corpus, counting=False).logs)


def expectation(model: PCFG, corpus: Corpus) -> Expectation:
    """count(rule) = Σ_x c(x) · q(rule) · ∂ ln p(x) / ∂ q(rule)."""
    sums, events = Sums(model, corpus, counting=True), model.q.events
    if _checked(sums.logs).min(initial=0) == -np.inf:
        raise model.impossible(corpus, int(sums.logs.argmin()))
    top = np.maximum.reduceat(sums.counts.imag, events.offsets[:-1])
    shifts = np.where(top > ZERO.imag, top - np.clip(top, *_PLAIN), 0)
    if not shifts.any():
        return Expectation(sums.logs, _checked(narrowed(sums.counts)), None, sums.fast)
    counts = _checked(narrowed(sums.counts, np.repeat(shifts, events.sizes)))
    return Expectation(sums.logs, counts, shifts * math.log(2), sums.fast)


def best(model: PCFG, corpus: Corpus) -> Best:
    """A most probable tree."""
    known = model.q.events.prepared(graph_of)
    words = words_of(known, corpus)
    if (words < 0).any():
        raise model.impossible(corpus, 0)
    found = best_factors(model.prepared(for_best), words, new_inside(known, len(words)))
    if not found:
        raise model.impossible(corpus, 0)
    if len(found) > MAX_NODES:
        raise TooLargeError(f"the best tree of {corpus.name(0)} has over {MAX_NODES:,} nodes")
    rules = [rule for rule in found if rule < len(known.events)]
    events = [known.events[rule] for rule in rules]
    ranks = [sum(not isinstance(symbol, Word) for symbol in right) for right, _ in events]
    tree = ParseTree(tuple(zip(events, ranks, strict=True)))
    return Best(tree, math.fsum(np.log(model.q.floats[rules])))


def _checked(values: Floats) -> Floats:
    if np.isnan(values).any():
        raise ValueError(
            "empty rules give a cycle a weight too close to 1 for float64, so that the expected"
            " size of a tree is huge or infinite: use `formal`"
        )
    return values
