"""Sentences as one array of integers, in which equal words have equal numbers."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain, count, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emverify.formal.metric_data.options import BleuOptions
from emverify.formal.metric_data.segments import Tokens
from emverify.numeric.metrics.tokens import BROKEN_WORD, fast_splitter, split_words

Integers = NDArray[np.int64]

MAX_REMEMBERED = 2**17  # written words; each batch takes time in proportion to their number
FEW_WORDS = 200  # fewer are numbered faster one by one
MAX_PIECES = 6  # and so is what is left of a word after this many pieces of 8 bytes
SPACE = ord(" ")
WIDE_SPACES = [*filter(str.isspace, map(chr, range(0x80, 0x3001)))]
PREFIXES = np.array([256**size - 1 for size in range(9)], dtype=np.uint64)


class Numbered(NamedTuple):
    """The words of all sentences, end to end, and the length of each sentence."""

    words: Integers
    lengths: Integers


class Numbering:
    """Numbers one batch of sentences after another. Numbers compare only within a batch."""

    def __init__(self, options: BleuOptions, *, all_text: bool) -> None:
        self._options, self._all_text = options, all_text
        self._forget()

    def _forget(self) -> None:
        self._written: dict[Hashable, int] = _new_index()
        self._tokens: dict[Hashable, int] = _new_index()
        self._pieces = Numbered(np.zeros(0, np.int64), np.zeros(0, np.int64))

    def __call__(self, sentences: list[Any]) -> Numbered:
        options = self._options
        if self._all_text and options.tokenize in ("none", "13a"):
            lines = list(map(str.lower, sentences)) if options.lowercase else sentences
            if options.tokenize == "none":
                return _number_spaced(lines)
            if BROKEN_WORD not in "".join(lines):
                return self._number_13a(lines)
        return _number(list(map(fast_splitter(options), sentences)), _new_index())

    def _number_13a(self, lines: list[str]) -> Numbered:
        """Number the written words, tokenise the new ones, and put each word's tokens in place."""
        if len(self._written) > MAX_REMEMBERED:
            self._forget()
        written = _number(list(map(str.split, lines)), self._written)
        unseen = len(self._written) - len(self._pieces.lengths)
        new: list[Any] = [*islice(reversed(self._written), unseen)][::-1]
        pieces = _number(split_words(new), self._tokens)
        self._pieces = Numbered(*map(np.concatenate, zip(self._pieces, pieces, strict=True)))
        return _substitute(written, self._pieces)


def offsets(lengths: Integers) -> Integers:
    """Where each run starts, and then where the last one ends."""
    return np.concatenate(([0], lengths.cumsum()))


def _new_index() -> dict[Hashable, int]:
    return defaultdict(count().__next__)


def _lengths(items: Sequence[Any]) -> Integers:
    return np.fromiter(map(len, items), np.int64, len(items))


def _look_up(words: Iterable[Hashable], index: dict[Hashable, int], size: int) -> Integers:
    return np.fromiter(map(index.__getitem__, words), np.int64, size)


def _number(sentences: Sequence[Tokens], index: dict[Hashable, int]) -> Numbered:
    lengths = _lengths(sentences)
    return Numbered(_look_up(chain.from_iterable(sentences), index, int(lengths.sum())), lengths)


def _substitute(text: Numbered, pieces: Numbered) -> Numbered:
    """The text with each word w replaced by sentence w of `pieces`."""
    sizes = pieces.lengths[text.words]
    starts = offsets(sizes)
    shifts = offsets(pieces.lengths)[text.words] - starts[:-1]
    words = pieces.words[np.arange(starts[-1]) + shifts.repeat(sizes)]
    return Numbered(words, np.diff(starts[offsets(text.lengths)]))


def _number_spaced(lines: list[str]) -> Numbered:
    """Number the words between white space, without making a Python string of each."""
    data = np.frombuffer(_utf8(lines), np.uint8)
    blank = (data - 9 < 5) | (data - 28 < 5)  # what str.split takes for white space in ASCII
    edges = np.flatnonzero(blank[1:] != blank[:-1]) + 1
    starts, ends = edges[0::2].copy(), edges[1::2]
    first_words = starts.searchsorted(np.flatnonzero(data == ord("\n")))
    words = _number_bytes(data ^ SPACE, starts, ends - starts)  # only a space becomes 0
    return Numbered(words, np.diff(first_words))


def _utf8(lines: list[str]) -> bytes:
    """Each line between two LFs, with only ASCII white space, and then 8 spare bytes."""
    text = "\n".join(["", *lines, " " * 8])
    if text.count("\n") > len(lines) + 1:
        return _utf8([line.replace("\n", " ") for line in lines])
    for space in WIDE_SPACES:
        text = text.replace(space, " ") if space in text else text
    return text.encode("utf-8", "surrogatepass")


def _number_bytes(
    data: NDArray[Any], starts: Integers, sizes: Integers, pieces: int = MAX_PIECES
) -> Integers:
    """Number runs of non-zero bytes, from 0 up to twice their count. No hash can collide.

    The first 8 bytes of a run are an integer, and a longer run is the pair of that and its rest.
    """
    if len(starts) < FEW_WORDS or not pieces:
        text, spans = data.tobytes(), zip(starts.tolist(), (starts + sizes).tolist(), strict=True)
        return _look_up((text[start:end] for start, end in spans), _new_index(), len(starts))
    windows = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
    numbers = _ranks(windows[starts] & PREFIXES.take(sizes, mode="clip"))
    long = np.flatnonzero(sizes > 8)
    rests = _number_bytes(data, starts[long] + 8, sizes[long] - 8, pieces - 1)
    numbers[long] = len(starts) + _ranks(rests * len(starts) + numbers[long])
    return numbers


def _ranks(keys: NDArray[Any]) -> Integers:
    order = keys.argsort()
    ordered, ranks = keys[order], np.zeros(len(keys), np.int64)
    ranks[order[1:]] = (ordered[1:] != ordered[:-1]).cumsum()
    return ranks
