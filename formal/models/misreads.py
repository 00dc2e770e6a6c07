"""Tell a sentence with an unknown word, whose probability is 0, from what is no sentence at all."""

from collections.abc import Collection, Hashable
from numbers import Number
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

    @classmethod
    def of(cls, words: Collection[Hashable]) -> "Vocabulary":
        """`words` must be quick to search, as a set or a dictionary is."""
        return cls(words, _kinds(words), any(map(_is_phrase, words)))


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
    if is_text and len(words) == 1:
        letters = str(words[0])
        if all(c in known for c in set(letters)) and all(len(str(v)) == 1 for v in known):
            return "the model's words are letters, and text is split at spaces. Write list(text)"
    return None


def _is_phrase(word: Hashable) -> bool:
    return isinstance(word, str) and len(word.split()) > 1


def _kinds(words: Collection[Hashable]) -> frozenset[str]:
    return frozenset(
        next((name for name, kind in _KINDS.items() if issubclass(cls, kind)), "other objects")
        for cls in set(map(type, words))
    )
