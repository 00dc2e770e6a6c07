"""Sentences as one array of integers, in which equal words have equal numbers."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain, count, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from formal.models.metrics import BleuOptions
from formal.models.segments import Tokens
from numeric.metrics.tokens import BROKEN_WORD, fast_splitter, split_words

Integers = NDArray[np.int64]

MAX_REMEMBERED = 2**17  # written words; each batch takes time in proportion to their number
SPACE = ord(" ")
WIDE_SPACES = [*filter(str.isspace, map(chr, range(0x80, 0x3001)))]
PREFIXES = np.array([256**size - 1 for size in range(9)] + [0], dtype=np.uint64)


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
    return Numbered(_ranks(_keys(data, starts, ends)), np.diff(first_words))


def _utf8(lines: list[str]) -> bytes:
    """Each line between two LFs, with only ASCII white space, and then 8 spare bytes."""
    text = "\n".join(["", *lines, " " * 8])
    if text.count("\n") > len(lines) + 1:
        return _utf8([line.replace("\n", " ") for line in lines])
    for space in WIDE_SPACES:
        text = text.replace(space, " ") if space in text else text
    return text.encode("utf-8", "surrogatepass")


def _keys(data: NDArray[np.uint8], starts: Integers, ends: Integers) -> NDArray[np.uint64]:
    """A different integer for each different word. No hash is involved, so none can collide.

    A word of up to 8 bytes is its own key, coded so that only a space would be a zero byte.
    Longer words are numbered, and their keys begin with a zero byte.
    """
    windows = np.ndarray(len(data) - 7, "<u8", data ^ SPACE, strides=(1,))
    sizes = ends - starts
    keys: NDArray[np.uint64] = windows[starts] & PREFIXES.take(sizes, mode="clip")
    long = np.flatnonzero(sizes > 8)
    runs = np.diff(np.stack((starts[long], ends[long] + 1), 1).ravel(), prepend=0)
    kept = np.tile([False, True], len(long)).repeat(runs)
    text = data[: len(kept)][kept]
    text[(sizes[long] + 1).cumsum() - 1] = SPACE
    keys[long] = _look_up(text.tobytes().split(), _new_index(), len(long)) << 8
    return keys


def _ranks(keys: NDArray[np.uint64]) -> Integers:
    order = keys.argsort()
    ordered, ranks = keys[order], np.zeros(len(keys), np.int64)
    ranks[order[1:]] = (ordered[1:] != ordered[:-1]).cumsum()
    return ranks
