"""BLEU's statistics of a sentence or a few, where NumPy's calls would take several times as long.

The references are laid end to end, and an n-gram is the set of places where it ends in them, held
as the bits of an integer. Equal sets are equal n-grams, and the empty set is no match. The places
of an (n+1)-gram are those of its first n words, moved on by one, that are also its last n words'.
"""

from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise

from emverify.formal.metric_data.options import BleuOptions, BleuStatistics
from emverify.formal.metric_data.segments import Sentence, Tokens, splitter, tokenizer

_SPLIT_13A = tokenizer("13a")


def statistics(
    segments: Iterable[Sequence[Sentence]], options: BleuOptions, clip: bool
) -> BleuStatistics:
    """Matches, n-grams and lengths, each summed over the segments."""
    matches, totals, r = [0] * options.max_order, [0] * options.max_order, 0
    tokens = splitter(options, _split_13a if options.tokenize == "13a" else None)
    for segment in segments:
        hypothesis, *references = map(tokens, segment)
        places, spans = _places(references)
        grams = [places.get(word, 0) for word in hypothesis]
        for n in range(min(options.max_order, len(grams))):
            if n:
                grams = [a << 1 & b for a, b in pairwise(grams)]
            totals[n] += len(grams)
            found = list(filter(None, grams))
            matches[n] += len(found) - (_excess(found, spans) if clip else 0)
        r += _reference_length(len(hypothesis), references, options.reference_length)
    return BleuStatistics(tuple(matches), tuple(totals), totals[0], r)


def _split_13a(line: str) -> Tokens:
    """13a leaves letters and digits alone, and looks across no white space but a line break."""
    if "\n" in line:
        return _SPLIT_13A(line)
    tokens: list[Hashable] = []
    for word in line.split():
        if word.isalnum():
            tokens.append(word)
        elif word[-1] in ".,!?:;" and word[:-1].isalpha():  # most of the rest
            tokens += word[:-1], word[-1]
        else:
            tokens += _SPLIT_13A(word)
    return tokens


def _places(references: list[Tokens]) -> tuple[dict[Hashable, int], list[int]]:
    """The places of each word, and those of each reference. One unused place parts two of them."""
    places: dict[Hashable, int] = {}
    spans, place = [], 1
    for reference in references:
        first = place
        for word in reference:
            places[word] = places.get(word, 0) | place
            place <<= 1
        spans.append(place - first)
        place <<= 1
    return places, spans


def _excess(found: list[int], spans: list[int]) -> int:
    """How many of the found n-grams are beyond their largest count in one reference."""
    if len(set(found)) == len(found):
        return 0
    found.sort()
    excess = previous = count = 0
    for gram in found:
        count = count + 1 if gram == previous else 1
        previous = gram
        if count > 1:
            for span in spans:
                if (gram & span).bit_count() >= count:
                    break
            else:
                excess += 1
    return excess


def _reference_length(length: int, references: list[Tokens], rule: str) -> int:
    lengths = map(len, references)
    if rule == "shortest":
        return min(lengths)
    in_order = lengths if rule == "closest-first" else sorted(lengths)
    return min(in_order, key=lambda other: abs(other - length))
