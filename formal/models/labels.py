"""Labels of states, words and events, and how they are written."""

import re
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

BOUNDARY = "#"
_PLAIN = re.compile(r"""(?![-+.]?\d|(True|False|None)$)[^\s|(),'"<]+""")


@dataclass(frozen=True, slots=True)
class Word:
    """A word, where the bare label would mean something else: a nonterminal, or the boundary."""

    text: Any

    def __repr__(self) -> str:
        return f"Word({self.text!r})"


class Marker(Enum):
    """The two outcomes of a smoothed bigram model that are not words."""

    UNKNOWN = "any word outside the vocabulary"
    UNSEEN = "all outcomes that the row does not list, together"

    __hash__ = object.__hash__  # Enum's own is slow, and these are keys of every row


def show(label: object) -> str:
    """Write a label on one line, with no control characters. Different labels look different.

    >>> show(("noun", "T")), show(1), show("1"), show(Word("#"))
    ('(noun,T)', '1', "'1'", "'#'")
    """
    if isinstance(label, np.generic):
        label = label.item()
    if isinstance(label, tuple):
        return f"({','.join(map(show, label))})"
    if isinstance(label, Word):
        return repr(label.text)
    if isinstance(label, Marker):
        return f"<{label.name.lower()}>"
    if isinstance(label, str) and label.isprintable() and _PLAIN.fullmatch(label):
        return label
    return repr(label)


def shorten(text: str, width: int = 70) -> str:
    """Cut `text` to `width` characters."""
    return text if len(text) <= width else text[: width - 1] + "…"
