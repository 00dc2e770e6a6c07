"""Tell a sentence with an unknown word, whose probability is 0, from what is no sentence at all."""

from collections.abc import Collection, Hashable
from numbers import Integral, Number
from typing import NamedTuple, Protocol

import numpy as np

from emverify.formal.models.corpus import Corpus, words_of
from emverify.formal.models.labels import Marker, shorten

GLANCE = 32  # words. A slip shows at the start, so a long sentence costs no more than a short one.
_KINDS = {"text": str, "numbers": Number, "tuples": tuple, "bytes": bytes}


class Vocabulary(NamedTuple):
    """A model's words, and what they are like."""

    words: Collection[Hashable]
    kinds: frozenset[str]
    has_phrases: bool
    is_numbered: bool
    is_alphabet: bool

    @classmethod
    def of(cls, words: Collection[Hashable]) -> "Vocabulary":
        """`words` must be quick to search, as a set or a dictionary is."""
        is_numbered = all(issubclass(kind, Integral) for kind in set(map(type, words)))
        is_alphabet = all(isinstance(word, str) and len(word) == 1 for word in words)
        return cls(words, _kinds(words), any(map(_is_phrase, words)), is_numbered, is_alphabet)

    def could_hold(self, words: Collection[Hashable]) -> bool:
        """Whether these words are so like its own that no sentence of them needs a closer look."""
        unknown = [word for word in words if word not in self.words]
        odd = any(_is_phrase(word) or _is_fractional(word) for word in unknown)
        return not unknown or (not odd and not self.is_alphabet and _kinds(unknown) <= self.kinds)


class HasVocabulary(Protocol):
    """A model. Its vocabulary is None if its observations need not be sequences of words."""

    def vocabulary(self) -> Vocabulary | None: ...
    def observation(self, x: object) -> Corpus: ...


def one_sentence(model: HasVocabulary, sentence: object) -> Corpus:
    """The argument of a verb that takes one sentence, as a corpus of its own."""
    if isinstance(sentence, Corpus):
        raise ValueError(f"this takes one sentence, not a {sentence!r}: call it on each of them")
    corpus = model.observation(sentence) if hasattr(model, "observation") else Corpus([sentence])
    check_sentences(model, corpus)
    return corpus


def check_sentences(model: HasVocabulary, corpus: Corpus) -> None:
    """Raise a `ValueError` if a member of the corpus is plainly not a sentence of this model."""
    vocabulary = model.vocabulary() if hasattr(model, "vocabulary") else None
    if vocabulary is None:
        return
    for x in corpus:
        sliceable = isinstance(x, tuple) or (isinstance(x, np.ndarray) and x.ndim > 0)
        words = words_of(x[:GLANCE] if sliceable else x)[:GLANCE]
        if slip := _slip(vocabulary, words, is_text=isinstance(x, str)):
            raise ValueError(f"{shorten(repr(x), 50)} is not a sentence of this model: {slip}")


def _slip(vocabulary: Vocabulary, words: tuple[Hashable, ...], *, is_text: bool) -> str | None:
    known = vocabulary.words
    unknown = [word for word in words if word not in known and word is not Marker.UNKNOWN]
    if not unknown or not known:
        return None
    none_known = len(unknown) == len(words)
    several = "Several sentences go in a Corpus, which `likelihood` and `log_likelihood` take"
    for word in unknown:
        if isinstance(word, tuple) and "tuples" not in vocabulary.kinds:
            return f"it holds a sequence, {shorten(repr(word), 30)}, in place of a word. {several}"
        if vocabulary.is_numbered and _is_fractional(word):
            return f"the model's words are whole numbers, unlike {word}"
        if isinstance(word, str) and _is_phrase(word):
            pieces = [piece in known for piece in word.split()]
            if (none_known and any(pieces)) or (all(pieces) and not vocabulary.has_phrases):
                return f"{shorten(repr(word), 30)} is several words. {several}"
    given = _kinds(unknown)
    if none_known and not given & vocabulary.kinds:
        return (
            f"it holds {' and '.join(sorted(given))}, but the model's words are"
            f" {' and '.join(sorted(vocabulary.kinds))}, such as {next(iter(known))!r}."
            " Write a list of such words"
        )
    is_one_run = is_text and len(words) == 1
    if is_one_run and vocabulary.is_alphabet and all(c in known for c in set(str(words[0]))):
        return "the model's words are letters, and text is split at spaces. Write list(text)"
    return None


def _is_phrase(word: Hashable) -> bool:
    return isinstance(word, str) and len(word.split()) > 1


def _is_fractional(word: Hashable) -> bool:
    return isinstance(word, float) and not word.is_integer()


def _kinds(words: Collection[Hashable]) -> frozenset[str]:
    return frozenset(
        next((name for name, kind in _KINDS.items() if issubclass(cls, kind)), "other objects")
        for cls in set(map(type, words))
    )
