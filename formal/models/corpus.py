"""A weighted corpus, and its encoding as word numbers."""

import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from fractions import Fraction
from functools import cached_property
from itertools import chain, count
from operator import length_hint
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from emverify.formal.models.errors import ModelError
from emverify.formal.models.events import Frozen, T
from emverify.formal.models.labels import shorten
from emverify.formal.models.values import exact, to_float


def words_of(sentence: Any) -> tuple[Any, ...]:
    """The words of a sentence: a sequence of hashable words, or a string split at white space."""
    if isinstance(sentence, str):
        return tuple(sentence.split())
    try:
        if isinstance(sentence, Mapping | Set):
            raise TypeError
        words = tuple(sentence.tolist() if hasattr(sentence, "tolist") else sentence)
        hash(words)
    except TypeError:
        raise ValueError(
            f"{shorten(repr(sentence))} is not a sentence: a sentence is a string or a flat"
            " sequence of hashable words, and a corpus is a list of sentences"
        ) from None
    return words


class Encoded(NamedTuple):
    """Sentence k is `words[i] for i in ids[offsets[k] : offsets[k + 1]]`."""

    words: tuple[Any, ...]
    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]


class Corpus(Frozen):
    """Sentences x with weights c(x): from an iterable, or a mapping from sentence to weight.

    Sentences of weight 0 are left out. The words are numbered once, on first use.

    >>> Corpus({"Alice sees Bob": 2, "Bob sees": "1/2"})
    Corpus(2 sentences)
    """

    sentences: tuple[Any, ...]
    _weights: tuple[Any, ...] | None

    def __init__(self, sentences: Any) -> None:
        weights = None
        if isinstance(sentences, Corpus):
            sentences, weights = sentences.sentences, sentences._weights
        elif hasattr(sentences, "columns"):
            sentences = _rows(sentences)
        elif isinstance(sentences, Mapping):
            kept = {x: c for x, given in sentences.items() if (c := _weight(x, given)) != 0}
            sentences, weights = kept, tuple(kept.values())
        elif isinstance(sentences, str | bytes) or not isinstance(sentences, Iterable):
            raise ValueError(f"a corpus is a list of sentences: write [{shorten(repr(sentences))}]")
        vars(self).update(sentences=tuple(map(_snapshot, sentences)), _weights=weights)

    @classmethod
    def of(cls, corpus: Any) -> "Corpus":
        """`corpus` itself if it is a `Corpus` already."""
        return corpus if isinstance(corpus, Corpus) else cls(corpus)

    def __len__(self) -> int:
        return len(self.sentences)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.sentences)

    def __repr__(self) -> str:
        return f"Corpus({len(self):,} sentence{'s' * (len(self) != 1)})"

    @property
    def weights(self) -> tuple[Any, ...]:
        """c(x) for each sentence, exactly."""
        return self._weights or (Fraction(1),) * len(self)

    @cached_property
    def float_weights(self) -> NDArray[np.float64]:
        """c(x) for each sentence, in float64."""
        weights = self._weights
        return np.array(list(map(to_float, weights))) if weights else np.ones(len(self))

    def name(self, k: int) -> str:
        """How an error names sentence k (from 0). People count from 1."""
        x = self.sentences[k]
        text = " ".join(map(str, x[:40])) if isinstance(x, tuple | np.ndarray) else x
        numbered = self._weights is None and len(self) > 1
        return f"{f'sentence {k + 1}' if numbered else 'the sentence'} {shorten(repr(text))}"

    @cached_property
    def encoded(self) -> Encoded:
        """The sentences as one array of word numbers."""
        sentences = self.sentences
        limit = min(2**16 + 16 * sum(map(length_hint, sentences)), 2**31)
        if (flat := small_integers(sentences, limit)) is not None:
            present = np.bincount(flat) > 0
            words = tuple(present.nonzero()[0].tolist())
            ids = flat if len(words) == len(present) else (present.cumsum(dtype=np.int32) - 1)[flat]
        else:
            sentences = tuple(map(words_of, sentences))
            index: dict[Any, int] = defaultdict(count().__next__)
            ids = np.fromiter(map(index.__getitem__, chain.from_iterable(sentences)), np.int32)
            words = tuple(index)
        lengths = np.array([0, *map(len, sentences)], dtype=np.int64)
        return Encoded(words, ids, lengths.cumsum())

    def prepared_for(self, model: Any, prepare: Callable[[Any, "Corpus"], T]) -> T:
        """`prepare(model, self)`, computed once for all models that differ only in their values."""
        memo = self.prepared(_by_events).setdefault(model.q.events, {})
        if prepare not in memo:
            memo[prepare] = prepare(model, self)
        return memo[prepare]  # type: ignore[no-any-return]

    def numbered(self, index: Mapping[Any, int]) -> NDArray[np.int32]:
        """`encoded.ids` in a model's own numbering, with −1 for a word outside it."""
        last = vars(self).get("_numbered")
        if last is None or last[0] is not index:
            own = np.array([index.get(word, -1) for word in self.encoded.words], dtype=np.int32)
            last = vars(self)["_numbered"] = (index, own[self.encoded.ids])
        return last[1]


def _by_events(corpus: Corpus) -> Any:
    return WeakKeyDictionary()


def _rows(frame: Any) -> NDArray[Any]:
    """A data frame of numbers is its array. Iterating over a frame would give its column names."""
    array = np.asarray(frame)
    if array.dtype.kind not in "biuf":
        names = shorten(", ".join(map(repr, frame.columns)))
        raise ValueError(
            f"a {type(frame).__name__} is a corpus only if it holds nothing but numbers: pass the"
            f" column of sentences, as frame[name]. Its columns are {names}"
        )
    return array


def _weight(sentence: Any, weight: Any) -> Any:
    try:
        return exact(weight)
    except ModelError as error:
        raise ValueError(f"the weight of {shorten(repr(sentence))}: {error}") from None


def _snapshot(x: Any) -> Any:
    """A copy that later changes to the caller's list or array do not reach."""
    if type(x) is np.ndarray and x.ndim:
        return x.copy()
    if isinstance(x, (str, tuple, list)):
        return tuple(x) if isinstance(x, list) else x
    if hasattr(x, "__array__") and np.ndim(x):
        if np.ma.is_masked(x):
            raise ValueError("a sentence has masked words: drop the padding with x.compressed()")
        return np.asarray(x).copy()
    return tuple(x) if isinstance(x, Iterator) else x


def small_integers(sentences: tuple[Any, ...], limit: int) -> NDArray[np.int32] | None:
    """All the words in one array, if they are integers from 0 to below `limit`."""
    kinds = set(map(type, sentences))
    if kinds == {tuple}:
        try:
            packed = [struct.Struct(f"{len(x)}i").pack(*x) for x in sentences]
        except (struct.error, TypeError):
            return None
        flat = np.frombuffer(bytearray().join(packed), np.int32)
    elif kinds == {np.ndarray} and all(x.ndim == 1 and x.dtype.kind in "iu" for x in sentences):
        flat = np.concatenate(sentences) if len(sentences) > 1 else sentences[0]
    else:
        return None
    fits = len(flat) and flat.item(flat.argmin()) >= 0 and flat.item(flat.argmax()) < limit
    return flat.astype(np.int32, copy=False) if fits else None
