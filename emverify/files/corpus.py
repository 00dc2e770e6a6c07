"""Corpus files: their sentences, with each token read as a word of the model."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from decimal import Decimal
from functools import cache, partial
from numbers import Integral
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from emverify.files.atomic import FilePath
from emverify.files.formats import FORMATS, LineError, Numbered, format_of, lookalike, refusal
from emverify.files.text import display_name, read_lines
from emverify.formal.models import Corpus, Model
from emverify.formal.models.labels import shorten

WordReader = Callable[[str], Hashable]
_NUMBER = re.compile(r"[-+]?\d{1,30}(\.\d{0,30})?([eE][-+]?\d{1,2})?", re.ASCII)


class _Lines(Corpus):
    """A corpus whose errors name a sentence by its line."""

    file: str
    lines: NDArray[np.intp]

    def name(self, k: int) -> str:
        return f"{Corpus([self.sentences[k]]).name(0)} (line {self.lines[k]} of {self.file})"


def read_corpus(
    path: FilePath,
    model: Model | None = None,
    encoding: str = "utf-8",
    *,
    format: str | None = None,
) -> Corpus:
    """The sentences of a file in the `format` "text", "conllu" or "fasta", or its extension's.

    Words are text, but for a model whose words are integers the file holds word numbers.
    """
    return read_words(path, getattr(model, "words", ()), encoding, format=format)


def read_words(
    path: FilePath, words: Sequence[Hashable], encoding: str = "utf-8", *, format: str | None = None
) -> Corpus:
    """The sentences of a file, with each token spelt as the one of `words` that it stands for."""
    word = _word_reader(words, format_of(path, format).ignores_case)
    return _read(path, encoding, format, word)


def read_numbers(path: FilePath, encoding: str = "utf-8") -> Corpus:
    """The sentences of a file of word numbers. Tabs may part them, so it may be named .tsv."""
    return _read(path, encoding, "text" if format_of(path) is FORMATS["tsv"] else None, _number)


def _read(path: FilePath, encoding: str, format: str | None, word: WordReader | None) -> Corpus:
    name, found = display_name(path), format_of(path, format)
    if found.sentences is None:
        raise refusal(f"{name} is {found.title}")
    lines = read_lines(path, encoding)
    if format is None and found is FORMATS["text"] and (other := lookalike(lines)):
        raise refusal(f"{name} looks like {other.title}")
    if word is None:
        lines = [normalize("NFC", line) for line in lines]
    try:
        numbered = dict(_spelt(found.sentences(lines), word))
    except LineError as error:
        raise ValueError(f"line {error.number} of {name}: {error.cause}") from None
    if not numbered:
        raise ValueError(f"{name} holds no sentence")
    corpus = _Lines(numbered.values())
    vars(corpus).update(file=name, lines=np.array(list(numbered)))
    return corpus


def _spelt(sentences: Numbered, word: WordReader | None) -> Iterator[tuple[int, object]]:
    if word is None:
        yield from sentences
        return
    remembered = cache(word)
    for number, tokens in sentences:
        try:
            words = tuple(map(remembered, tokens.split() if isinstance(tokens, str) else tokens))
        except ValueError as error:
            raise LineError(number, str(error)) from None
        yield number, words


def _word_reader(words: Sequence[Hashable], ignores_case: bool) -> WordReader | None:
    """How a token becomes one of these words, or None if it is the word itself.

    Its accents may be composed otherwise than the word's, unless the model has both spellings.
    """
    if not ignores_case and all(isinstance(word, str) and word.isascii() for word in words):
        return None
    if words and all(isinstance(word, Integral) and not isinstance(word, bool) for word in words):
        return _number
    standard: Callable[[str], str] = str.upper if ignores_case else partial(normalize, "NFC")
    spelt: dict[str, list[Hashable]] = {}
    for word in words:
        spelt.setdefault(standard(str(word)), []).append(word)

    def find(token: str) -> Hashable:
        alike = spelt.get(standard(token), [standard(token)])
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
