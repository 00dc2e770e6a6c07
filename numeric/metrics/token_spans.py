"""Where the tokens of many lines lie in their UTF-8 bytes, with no Python string for any token.

The tokens are those of `str.split`, or of sacrebleu's 13a. That parts from its neighbours each
ASCII symbol but ' - . and , as well as a hyphen after a digit, and . or , unless inside a number.
"""

import string
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]

LETTER, BLANK, DIGIT, MARK, HYPHEN, SYMBOL = range(6)
WIDE_SPACES = [*filter(str.isspace, map(chr, range(0x80, 0x3001)))]
ENTITIES = {"&quot;": '"', "&amp;": "&", "&lt;": "<", "&gt;": ">"}  # in the order of 13a
SPARE = 8  # blank bytes after the last line, so that 8 bytes can be read from any token


def _kind(character: str) -> int:
    if not character.isascii() or character == "'":
        return LETTER
    if character.isspace():
        return BLANK
    if character in string.punctuation:
        return {".": MARK, ",": MARK, "-": HYPHEN}.get(character, SYMBOL)
    return DIGIT if character.isdigit() else LETTER


KINDS = bytes(_kind(chr(byte)) for byte in range(256))


class TokenSpans(NamedTuple):
    """Token k is `data[starts[k] : ends[k]]`, and line i has `lengths[i]` tokens."""

    data: Bytes
    starts: Integers
    ends: Integers
    lengths: Integers


def spans_between_spaces(lines: list[str]) -> TokenSpans:
    """The tokens of `line.split()`."""
    data = np.frombuffer(_utf8([line.replace("\n", " ") for line in lines]), np.uint8)
    blank = (data - 9 < 5) | (data - 28 < 5)  # ASCII's white space is 9 to 13, and 28 to 32
    edges = np.flatnonzero(blank[1:] != blank[:-1]) + 1
    return _by_line(data, edges[0::2].copy(), edges[1::2])


def spans_13a(lines: list[str]) -> TokenSpans:
    """The tokens that sacrebleu's BLEU gets from 13a."""
    lines = [_unescaped(x) if "\n" in x or "&" in x or "<" in x else x for x in lines]
    text = _utf8(lines)
    kinds = np.frombuffer(text.translate(KINDS), np.uint8)
    alone = (kinds == SYMBOL) | (kinds == MARK)
    alone[1:] |= (kinds[:-1] == DIGIT) & (kinds[1:] == HYPHEN)
    alone[_marks_in_numbers(kinds)] = False
    written = kinds != BLANK
    joins = written & ~alone
    parted = ~(joins[:-1] & joins[1:])  # between each byte and the next
    starts = np.flatnonzero(parted & written[1:]) + 1
    ends = np.flatnonzero(parted & written[:-1]) + 1
    return _by_line(np.frombuffer(text, np.uint8), starts, ends)


def _unescaped(line: str) -> str:
    line = line.rstrip().replace("<skipped>", "").replace("-\n", "").replace("\n", " ")
    for entity, character in ENTITIES.items():
        line = line.replace(entity, character)
    return line


def _marks_in_numbers(kinds: Bytes) -> Integers:
    """The places of each . or , that stays with the digit after it.

    13a parts a mark from a character before it that is no digit, and takes such pairs from the
    left with no overlap. So it leaves the last mark of "1.5" and "a..5", but not of "a.5".
    """
    marks = np.flatnonzero(kinds == MARK)
    firsts, lasts = marks[kinds[marks - 1] != MARK], marks[kinds[marks + 1] != MARK]
    is_odd = (lasts - firsts) % 2 == 0
    left_over = is_odd == (kinds[firsts - 1] == DIGIT)
    return np.extract(left_over & (kinds[lasts + 1] == DIGIT), lasts)


def _utf8(lines: list[str]) -> bytes:
    """Each line between two LFs, with only ASCII white space."""
    text = "\n".join(["", *lines, " " * SPARE])
    if not text.isascii():
        for space in WIDE_SPACES:
            text = text.replace(space, " ") if space in text else text
    return text.encode("utf-8", "surrogatepass")


def _by_line(data: Bytes, starts: Integers, ends: Integers) -> TokenSpans:
    firsts = starts.searchsorted(np.flatnonzero(data == ord("\n")))
    return TokenSpans(data, starts, ends, np.diff(firsts))
