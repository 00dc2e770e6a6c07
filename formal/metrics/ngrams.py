"""BLEU's integer statistics, counted as they are defined."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from functools import reduce
from operator import or_

from emverify.formal.metric_data.options import BleuOptions, BleuStatistics
from emverify.formal.metric_data.segments import Sentence, Tokens, splitter


def ngrams(tokens: Tokens, n: int) -> Counter[tuple[Hashable, ...]]:
    """How often each run of `n` tokens occurs."""
    return Counter(zip(*(tokens[i:] for i in range(n)), strict=False))


def matches(hypothesis: Tokens, references: Sequence[Tokens], n: int, *, clip: bool) -> int:
    """Σ_g min(count of g, its largest count in one reference); unclipped, every found g counts."""
    counts = ngrams(hypothesis, n)
    most = reduce(or_, (ngrams(reference, n) for reference in references))
    return sum(min(counts[g], most[g]) if clip else counts[g] for g in counts.keys() & most.keys())


def reference_length(length: int, lengths: list[int], rule: str) -> int:
    """The closest length, a tie going to the shorter (or to the first); or the shortest."""
    if rule == "shortest":
        return min(lengths)
    return min(sorted(lengths) if rule == "closest" else lengths, key=lambda r: abs(r - length))


def statistics(
    segments: Iterable[Sequence[Sentence]], options: BleuOptions, *, clip: bool = True
) -> BleuStatistics:
    """Matches, n-grams and lengths, each summed over the segments."""
    found, totals, c, r = [0] * options.max_order, [0] * options.max_order, 0, 0
    tokens = splitter(options)
    for segment in segments:
        hypothesis, *references = map(tokens, segment)
        c += len(hypothesis)
        r += reference_length(len(hypothesis), [*map(len, references)], options.reference_length)
        for n in range(1, min(options.max_order, len(hypothesis)) + 1):
            found[n - 1] += matches(hypothesis, references, n, clip=clip)
            totals[n - 1] += len(hypothesis) - n + 1
    return BleuStatistics(tuple(found), tuple(totals), c, r)
