"""Corpus files: a sentence on each line, its words apart by white space."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import cache
from numbers import Integral
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from emverify.files.atomic import FilePath
from emverify.files.foreign import refuse_foreign
from emverify.files.text import display_name, read_lines
from emverify.formal.models import Corpus, Model
from emverify.formal.models.labels import shorten

_NUMBER = re.compile(r"[-+]?\d{1,30}(\.\d{0,30})?([eE][-+]?\d{1,2})?", re.ASCII)


class _Lines(Corpus):
    """A corpus whose errors name a sentence by its line."""

    file: str
    lines: NDArray[np.intp]

    def name(self, k: int) -> str:
        return f"{Corpus([self.sentences[k]]).name(0)} (line {self.lines[k]} of {self.file})"


def read_corpus(path: FilePath, model: Model | None = None, encoding: str = "utf-8") -> Corpus:
    """The sentences of a file, without its blank lines.

    Words are text, but for a model whose words are integers the file holds word numbers.
    """
    return _read(path, encoding, _word_reader(getattr(model, "words", ())))


def read_numbers(path: FilePath, encoding: str = "utf-8") -> Corpus:
    """The sentences of a file of word numbers."""
    return _read(path, encoding, _number)


def _read(path: FilePath, encoding: str, word: Callable[[str], Any] | None) -> Corpus:
    refuse_foreign(path, "a corpus")
    name, lines = display_name(path), read_lines(path, encoding)
    numbers = [number for number, line in enumerate(lines, 1) if line.strip()]
    if not numbers:
        raise ValueError(f"{name} holds no sentence")
    sentences: list[Any] = []
    word = word and cache(word)
    for number in numbers:
        line = lines[number - 1]
        try:
            sentences.append(tuple(map(word, line.split())) if word else line)
        except ValueError as error:
            raise ValueError(f"line {number} of {name}: {error}") from None
    corpus = _Lines(sentences)
    vars(corpus).update(file=name, lines=np.array(numbers))
    return corpus


def _word_reader(words: Sequence[Any]) -> Callable[[str], Any] | None:
    """How a token becomes one of these words, or None if it is the word itself.

    Its accents may be composed otherwise than the word's, unless the model has both spellings.
    """
    if all(isinstance(word, str) and word.isascii() for word in words):
        return None
    if all(isinstance(word, Integral) and not isinstance(word, bool) for word in words):
        return _number
    spelt: dict[str, list[Any]] = {}
    for word in words:
        spelt.setdefault(normalize("NFC", str(word)), []).append(word)

    def find(token: str) -> Any:
        alike = spelt.get(normalize("NFC", token), [token])
        first, *others = [word for word in alike if str(word) == token] or alike
        if others:
            raise ValueError(f"{token!r} could be the model's word {first!r} or {others[0]!r}")
        return first

    return find


def _number(token: str) -> int:
    """A whole number, also as `numpy.savetxt` writes it: 2.000e+00."""
    if not _NUMBER.fullmatch(token) or (number := Decimal(token)) != int(number):
        raise ValueError(
            f"{shorten(repr(token))} is not a word number: the model's words are integers,"
            " so write whole numbers apart by spaces or tabs"
        )
    return int(number)
