"""Sentences as one array of integers, in which equal words have equal numbers."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import chain, count
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from emverify.formal.metric_data.options import BleuOptions
from emverify.formal.metric_data.segments import Sentence, splitter
from emverify.numeric.metrics.token_spans import Bytes, Integers, spans_13a, spans_between_spaces

SPANS = {"none": spans_between_spaces, "13a": spans_13a}
FEW_WORDS = 200  # fewer are numbered faster one by one
MAX_PIECES = 6  # and so is what is left of a word after this many pieces of 8 bytes
PREFIXES = np.array([256**size - 1 for size in range(9)], dtype=np.uint64)
GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ / φ, the multiplier of Fibonacci hashing


class Numbered(NamedTuple):
    """The words of all sentences, end to end, and the length of each sentence."""

    words: Integers
    lengths: Integers


def numbered(sentences: list[Sentence], options: BleuOptions, *, all_text: bool) -> Numbered:
    """The tokens of the sentences under the options. Numbers compare only within one call."""
    if all_text and isinstance(options.tokenize, str) and options.tokenize in SPANS:
        lines = cast(list[str], sentences)
        lines = list(map(str.lower, lines)) if options.lowercase else lines
        data, starts, ends, lengths = SPANS[options.tokenize](lines)
        nonzero = data ^ np.uint8(ord(" "))  # only a space becomes 0, and no token has one
        return Numbered(_number_bytes(nonzero, starts, ends - starts), lengths)
    tokens = list(map(splitter(options), sentences))
    lengths = np.fromiter(map(len, tokens), np.int64, len(tokens))
    return Numbered(_number_each(chain.from_iterable(tokens), int(lengths.sum())), lengths)


def _number_each(words: Iterable[Hashable], size: int) -> Integers:
    index: dict[Hashable, int] = defaultdict(count().__next__)
    return np.fromiter(map(index.__getitem__, words), np.int64, size)


def _number_bytes(
    data: Bytes, starts: Integers, sizes: Integers, pieces: int = MAX_PIECES
) -> Integers:
    """Number runs of non-zero bytes, from 0 up to ten times their count.

    The first 8 bytes of a run are an integer, and a longer run is the pair of that and its rest.
    """
    if len(starts) < FEW_WORDS or not pieces:
        text, spans = data.tobytes(), zip(starts.tolist(), (starts + sizes).tolist(), strict=True)
        return _number_each((text[start:end] for start, end in spans), len(starts))
    windows = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
    numbers = _number_keys(windows[starts] & PREFIXES.take(sizes, mode="clip"))
    long, taken = np.flatnonzero(sizes > 8), numbers.max() + 1
    rests = _number_bytes(data, starts[long] + 8, sizes[long] - 8, pieces - 1)
    numbers[long] = taken + _number_keys((rests * taken + numbers[long]).view(np.uint64))
    return numbers


def _number_keys(keys: NDArray[np.uint64]) -> Integers:
    """A key's number is its slot in a hash table. Those that lose it to another key are sorted."""
    bits = len(keys).bit_length() + 1
    slots = (keys * GOLDEN >> np.uint64(64 - bits)).view(np.int64)
    table = np.empty(2**bits, np.uint64)
    table[slots] = keys
    lost = np.flatnonzero(table[slots] != keys)
    slots[lost] = len(table) + np.sort(keys[lost]).searchsorted(keys[lost])
    return slots
