"""BLEU's statistics in NumPy, a batch of segments at a time.

Sorting brings the occurrences of an n-gram in one segment together, the hypothesis's first.
An (n+1)-gram is a pair of overlapping n-grams, and can match only where both did.
"""

from collections.abc import Iterator
from itertools import chain, pairwise

import numpy as np

from emverify.formal.metric_data.options import BleuOptions, BleuStatistics
from emverify.formal.metric_data.segments import Segments
from emverify.numeric.metrics.token_spans import Flags, Integers
from emverify.numeric.metrics.word_numbers import Numbered, numbered

BATCH_WORDS = 20_000  # so that the arrays stay in the processor's cache
KEY_BITS = 63


def statistics(aligned: Segments, options: BleuOptions, clip: bool) -> BleuStatistics:
    """Matches, n-grams and lengths, each summed over the segments."""
    sentences = list(chain.from_iterable(aligned.segments))
    firsts = _offsets(np.fromiter(map(len, aligned.segments), np.int64))
    matches, lengths = np.zeros(options.max_order, np.int64), []
    sizes = np.fromiter(map(len, sentences), np.int64) // aligned.items_per_word
    for start, stop in _batches(_offsets(sizes + 1)[firsts]):
        batch = sentences[firsts[start] : firsts[stop]]
        text = numbered(batch, options, all_text=aligned.kinds == {str})
        matches += _matches(text, firsts[start : stop + 1] - firsts[start], options.max_order, clip)
        lengths.append(text.lengths)
    every = np.concatenate(lengths)
    totals = [int((every[firsts[:-1]] - n).clip(0).sum()) for n in range(options.max_order)]
    r = _reference_length(every, firsts, options.reference_length)
    return BleuStatistics(tuple(matches.tolist()), tuple(totals), totals[0], r)


def _offsets(lengths: Integers) -> Integers:
    """Where each run starts, and then where the last one ends."""
    return np.concatenate(([0], lengths.cumsum()))


def _batches(starts: Integers) -> Iterator[tuple[int, int]]:
    """Runs of whole segments of about equal size, given where each segment starts."""
    cuts = starts.searchsorted(np.linspace(0, starts[-1], starts[-1] // BATCH_WORDS + 2))
    return pairwise(sorted(set(cuts.tolist())))


def _matches(text: Numbered, firsts: Integers, max_order: int, clip: bool) -> list[int]:
    """The matches of each order. Segment k is the sentences from firsts[k] up to firsts[k + 1]."""
    segments = np.arange(len(firsts) - 1).repeat(np.diff(firsts))
    owners = (np.arange(len(segments)) - firsts[segments]).repeat(text.lengths)  # 0: hypothesis
    continues = np.ones(len(owners) + 1, bool)
    continues[_offsets(text.lengths)] = False
    places = np.arange(len(owners))
    keys = segments.repeat(text.lengths) * (text.words.max(initial=0) + 1) + text.words
    matches = [0] * max_order
    for n in range(max_order):
        if not len(places):
            break
        keys, places = _sorted(keys, places, len(owners))
        matches[n], grams = _match(keys, owners[places], clip)
        if n + 1 < max_order:
            keys, places = _extend(grams, places, continues)
    return matches


def _sorted(keys: Integers, places: Integers, size: int) -> tuple[Integers, Integers]:
    """Both arrays by key and then by place. Sorting them as one integer is several times faster."""
    bits = size.bit_length()
    if int(keys.max()).bit_length() + bits > KEY_BITS:
        order = keys.argsort(kind="stable")
        return keys[order], places[order]
    packed = keys << bits | places
    packed.sort()
    return packed >> bits, packed & (1 << bits) - 1


def _match(keys: Integers, owners: Integers, clip: bool) -> tuple[int, Integers]:
    """The number of matches; and for each occurrence its n-gram's number if it matches, else 0."""
    new_gram = _changes(keys)
    runs = np.flatnonzero(new_gram | _changes(owners))  # of one n-gram in one sentence
    counts, runs = runs[1:] - runs[:-1], runs[:-1]
    grams = new_gram[:-1].astype(np.int64).cumsum()
    counted = np.zeros(2 * grams[-1] + 2, np.int64)
    np.maximum.at(counted, (2 * grams + (owners > 0))[runs], counts)
    own, most = counted[0::2], counted[1::2]  # in the hypothesis, and in any one reference
    found = np.minimum(own, most) if clip else own * (most > 0)
    return int(found.sum()), grams * (found > 0)[grams]


def _changes(values: Integers) -> Flags:
    """Whether a run of equal values starts at each index, and True for the end."""
    changes = np.ones(len(values) + 1, bool)
    np.not_equal(values[1:], values[:-1], out=changes[1:-1])
    return changes


def _extend(grams: Integers, places: Integers, continues: Flags) -> tuple[Integers, Integers]:
    """The keys and places of the (n+1)-grams whose two n-grams match, within one sentence."""
    at = np.zeros(len(continues), np.int64)
    at[places] = grams
    matched = at > 0
    places = np.flatnonzero(matched[:-1] & matched[1:] & continues[1:])
    return at[places] * (len(grams) + 1) + at[1:][places], places


def _reference_length(lengths: Integers, firsts: Integers, rule: str) -> int:
    """Σ over the segments of the length of the reference that the rule picks."""
    sizes, hypotheses = np.diff(firsts), firsts[:-1]
    ties = np.arange(len(lengths)) if rule == "closest-first" else lengths
    distances = 0 if rule == "shortest" else abs(lengths - lengths[hypotheses].repeat(sizes))
    scale = ties.max() + 1
    ranks = distances * scale + ties
    ranks[hypotheses] = np.iinfo(np.int64).max
    best = np.minimum.reduceat(ranks, hypotheses) % scale
    return int((lengths[best] if rule == "closest-first" else best).sum())
