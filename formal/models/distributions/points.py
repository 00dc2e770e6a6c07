"""Data for distributions: a corpus that keeps all its points in one array."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emverify.formal.models.corpus import Corpus
from emverify.formal.models.distributions.base import Distribution, written
from emverify.formal.models.distributions.numbers import as_floats, has_long_integers
from emverify.formal.models.errors import ModelError
from emverify.formal.models.labels import shorten
from emverify.formal.models.table import Array
from emverify.formal.models.values import exact

Offsets = NDArray[np.int64]


class Points(Corpus):
    """`array` has the shape (points, d). It holds float64, long integers, or exact objects.

    With `offsets`, sequence k is `array[offsets[k] : offsets[k + 1]]`. Without, each point is an
    observation by itself.
    """

    array: Array
    offsets: Offsets | None

    def __init__(self, array: Array, offsets: Offsets | None, weights: Any = None) -> None:
        vars(self).update(array=array, offsets=offsets, _weights=weights)

    @cached_property
    def floats(self) -> NDArray[np.float64]:
        """`array` in float64."""
        for k, point in enumerate(self.array if self.array.dtype == object else ()):
            if any(getattr(entry, "free_symbols", None) for entry in point):
                text = written(np.squeeze(point))
                raise ValueError(f"{_row(k, self.offsets)} is {text}, but numbers are needed here")
        return np.ascontiguousarray(as_floats(self.array))

    @cached_property
    def labels(self) -> list[Any]:
        """Each point as an event (x, b) spells it: a number, or a tuple of two or more."""
        points = self.array.tolist()
        return [p[0] for p in points] if self.array.shape[1] == 1 else list(map(tuple, points))

    @cached_property
    def sentences(self) -> tuple[Any, ...]:  # type: ignore[override]
        if self.offsets is None:
            return tuple(self.labels)
        return tuple(tuple(self.labels[i:j]) for i, j in pairwise(self.offsets.tolist()))

    @property
    def is_weighted(self) -> bool:
        """Whether a weight may differ from 1."""
        return self._weights is not None

    @property
    def point_weights(self) -> NDArray[np.float64]:
        """For each point, c(x) of its observation."""
        c = self.float_weights
        return c if self.offsets is None else c.repeat(np.diff(self.offsets))

    def __len__(self) -> int:
        return len(self.array) if self.offsets is None else len(self.offsets) - 1

    def name(self, k: int) -> str:
        if self.offsets is not None:
            return f"sequence {k + 1}" if len(self) > 1 else "the sequence"
        return f"{_row(k, None)}, {written(np.squeeze(self.array[k]))},"


def label_of(x: Any) -> Any:
    """A point, or any nest of lists and arrays, as numbers and tuples that can be hashed."""
    x = x.tolist() if hasattr(x, "tolist") else x
    return tuple(map(label_of, x)) if isinstance(x, list | tuple) else x


def read_points(model: Any, corpus: Any, *, sequences: bool) -> Points:
    """The checked data of a model whose distributions all see the same points."""
    rows = list(model.distributions.values())
    if isinstance(corpus, Points) and (corpus.offsets is not None) == sequences:
        check_points(rows, corpus.array, corpus.offsets)
        return corpus
    weights, offsets = None, None
    if isinstance(corpus, Corpus | Mapping):
        corpus = Corpus.of(corpus)
        corpus, weights = corpus.sentences, corpus._weights
    elif isinstance(corpus, Iterator):
        corpus = list(corpus)
    if sequences:
        array, offsets = _joined(corpus, rows[0].dimensions)
    else:
        array = as_points(corpus, rows[0].dimensions, "the data")
    return Points(check_points(rows, array, offsets), offsets, weights)


def _joined(corpus: Any, d: int) -> tuple[Array, Offsets]:
    """The points of all sequences, and where each sequence begins."""
    if hasattr(corpus, "shape"):
        corpus = np.asanyarray(corpus)
        one = corpus.ndim < 2 or (corpus.ndim == 2 and (d > 1 or corpus.shape[1] == 1))
    else:
        one = isinstance(corpus, str) or not isinstance(corpus, Iterable)
        corpus = corpus if one else list(corpus)
        one = one or (len(corpus) > 0 and np.isscalar(corpus[0]))
    if one:
        raise ValueError("an HMM's corpus is a list of sequences: for one sequence x, write [x]")
    arrays = [as_points(x, d, f"sequence {k + 1}") for k, x in enumerate(corpus)]
    offsets = np.cumsum([0, *map(len, arrays)], dtype=np.int64)
    if len({array.dtype for array in arrays}) > 1:  # so that no long integer is rounded
        arrays = [array.astype(object) for array in arrays]
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays or [np.empty((0, d))]), offsets


def as_points(data: Any, d: int, name: str) -> Array:
    """An array of the shape (n, d), from that or, in one dimension, from n numbers."""
    if np.ma.is_masked(data):
        raise ValueError(f"{name} has masked values: drop their rows")
    try:
        array = np.asarray(list(data) if isinstance(data, Iterator) else data)
    except ValueError:
        k = next((k for k, point in enumerate(data) if np.size(point) != d), 0)
        raise _wrong_size(name, k, np.size(data[k]), d) from None
    if array.ndim == 0:
        raise ValueError(f"{name} must be a list or an array of points, not {shorten(repr(data))}")
    if array.ndim > 2:
        raise ValueError(f"{name} has the shape {array.shape}, but must have (n, {d})")
    if len(array) and array.size != len(array) * d:
        turned = "; it looks transposed" if array.ndim == 2 and len(array) == d else ""
        raise _wrong_size(name, 0, array.size // len(array), d, turned)
    if array.dtype.kind in "biuf":
        array = array if has_long_integers(array) else array.astype(float, copy=False)
        return array.reshape(len(array), d)
    return np.array(data, dtype=object).reshape(len(array), d)


def _wrong_size(name: str, k: int, size: int, d: int, hint: str = "") -> ValueError:
    return ValueError(
        f"row {k + 1} (index {k}) of {name} has the dimension {size}, but the model has {d}{hint}"
    )


def check_points(rows: Sequence[Distribution], array: Array, offsets: Offsets | None) -> Array:
    """The points, with their entries read, if each is valid data for each distribution."""
    if array.shape[1] != rows[0].dimensions:
        raise _wrong_size("the data", 0, array.shape[1], rows[0].dimensions)
    floats = array
    if array.dtype == object:
        array, floats = _entries(array, offsets)

    def require(good: NDArray[np.bool_], outcomes: str) -> None:
        if not good.all():
            k, j = np.argwhere(~good)[0]
            raise ValueError(f"{_row(k, offsets)} has {array[k, j]}, which is not {outcomes}")

    require(np.isfinite(floats), Distribution.outcomes)
    for kind, leaf in {type(leaf): leaf for leaf in leaves(rows)}.items():
        if kind.accepts is not Distribution.accepts:
            require(leaf.accepts(floats), leaf.outcomes)
    return array


def leaves(rows: Iterable[Any]) -> Iterator[Distribution]:
    """The distributions, with each mixture replaced by its components."""
    for row in rows:
        yield from leaves(row.components) if hasattr(row, "components") else [row]


def _entries(array: Array, offsets: Offsets | None) -> tuple[Array, NDArray[np.float64]]:
    """Exact entries, and floats to check them by. A symbol stands for a valid value, such as 1."""
    entries, floats = np.empty_like(array), np.ones(array.shape)
    for (k, j), given in np.ndenumerate(array):
        try:
            entries[k, j] = entry = exact(given, signed=True)
            if not getattr(entry, "free_symbols", None):
                floats[k, j] = max(min(entry, 10**300), -(10**300))
        except ModelError as error:
            raise ValueError(f"{_row(k, offsets)}: {error}") from None
    return entries, floats


def _row(k: int, offsets: Offsets | None) -> str:
    if offsets is None:
        return f"row {k + 1} (index {k}) of the data"
    sequence = int(np.searchsorted(offsets, k, side="right"))
    k -= offsets[sequence - 1]
    return f"row {k + 1} (index {k}) of sequence {sequence}"
