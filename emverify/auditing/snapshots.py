"""Snapshots as flat arrays over one model's events. After the first, they may hold anything."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from emverify.formal.models import BOUNDARY, HMM, Corpus, Event, Model, ModelError
from emverify.formal.models.hmm_input import array_hints, array_row_name, from_arrays
from emverify.formal.models.rows import check_floats
from emverify.formal.models.table import Array

SUM_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Snapshots:
    """`values[k]` is snapshot k in the order of `model.q.events`. `dtype` is what it came in."""

    model: Model
    values: list[Array]
    dtype: np.dtype[Any]
    in_arrays: bool

    @cached_property
    def rows(self) -> Array:
        """The number of each event's row."""
        sizes = self.model.q.events.sizes
        return np.repeat(np.arange(len(sizes)), sizes)

    @cached_property
    def parts(self) -> Array:
        """The name of each event's table: an HMM has three, and any other model one."""
        if not isinstance(self.model, HMM):
            return np.full(len(self.rows), "q")
        which = np.searchsorted([1, 1 + len(self.model.states)], self.rows, side="right")
        return np.array(["start", "trans", "emit"])[which]

    @cached_property
    def ends(self) -> Array:
        """Whether each event is an HMM's t(#|q)."""
        marked = np.zeros(len(self.rows), dtype=bool)
        if isinstance(self.model, HMM) and (end := self.model.split(marked)[3]) is not None:
            end[:] = True
        return marked

    def sums(self, values: Array) -> Array:
        """The sum of each row."""
        return np.add.reduceat(values, self.model.q.events.offsets[:-1])

    def condition(self, row: int) -> Any:
        return list(self.model.q.events.rows)[row]

    def event(self, position: int) -> Event:
        events, row = self.model.q.events, self.rows[position]
        b = self.condition(row)
        return list(events.rows[b])[position - events.offsets[row]], b

    def name(self, position: int) -> str:
        """An entry as its owner knows it: emit[2, 5], or e(cake|noun)."""
        event = self.event(position)
        if not self.in_arrays:
            return self.model.event_name(event)
        a, (q, _) = event
        if q == BOUNDARY or a == BOUNDARY:
            return f"start[{a}]" if q == BOUNDARY else f"end[{q}]"
        return f"{self.parts[position]}[{q}, {a}]"

    def row_name(self, row: int) -> str:
        return (array_row_name if self.in_arrays else self.model.row_name)(self.condition(row))


def read_snapshots(models: Any, corpus: Corpus, dtype: Any) -> Snapshots:
    """From models, or from an HMM's arrays `(start, trans, emit[, end])`."""
    given = [models] if isinstance(models, Model) else list(models)
    if len(given) < 2:
        raise ValueError(f"an audit needs at least two snapshots, but there are {len(given)}")
    if all(isinstance(one, Model) for one in given):
        return _of_models([model.covering(corpus) for model in given], dtype)
    return _of_arrays([_arrays(k, one) for k, one in enumerate(given)], dtype)


def _of_models(models: Sequence[Model], dtype: Any) -> Snapshots:
    values = [_aligned(models[0], k, model) for k, model in enumerate(models)]
    if dtype is None:  # a model forgets its arrays' type, but a float32 shows in its digits
        dtype = "float32" if all(is_single(model.q.given) for model in models[1:]) else "float64"
    return Snapshots(models[0], values, _dtype(dtype), in_arrays=False)


def _aligned(first: Model, k: int, model: Model) -> Array:
    events, same = first.q.events, type(model) is type(first)
    facts = ("has_end", "start")
    same = same and all(getattr(model, name, 0) == getattr(first, name, 0) for name in facts)
    if not same or model.q.events.rows.keys() != events.rows.keys():
        raise ValueError(
            f"snapshot {k} is another kind of model than snapshot 0, or has other rows"
        )
    if model.q.events is events or all(
        b == c and row == model.q.events.rows[c]
        for (b, row), c in zip(events.rows.items(), model.q.events.rows, strict=True)
    ):
        return model.q.floats
    table = model.with_values(model.q.floats).q
    return np.array([table[event] for event in events])


def is_single(values: Array) -> bool:
    """Whether all values are float32 numbers, in binary or as the decimals that they print as."""
    if values.dtype == object:
        return False
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
    parts = (slice(100), slice(None))
    return any(
        all((read(single[part]).astype(float) == values[part]).all() for part in parts)
        for read in (np.asarray, lambda array: array.astype(str))
    )


def _arrays(k: int, snapshot: Any) -> list[Array]:
    if not isinstance(snapshot, tuple | list) or len(snapshot) not in (3, 4):
        raise ValueError(f"snapshot {k} must be (start, trans, emit[, end]), or all be models")
    arrays = [np.asarray(part) for part in snapshot if part is not None]
    if len(arrays) < 3 or any(array.dtype.kind not in "fiub" for array in arrays):
        raise ValueError(f"snapshot {k} must hold arrays of real numbers")
    return arrays


def _of_arrays(snapshots: list[list[Array]], dtype: Any) -> Snapshots:
    shapes = [array.shape for array in snapshots[0]]
    for k, arrays in enumerate(snapshots):
        if (own := [array.shape for array in arrays]) != shapes:
            raise ValueError(f"snapshot {k} has the shapes {own}, but snapshot 0 has {shapes}")
    types = {array.dtype for arrays in snapshots for array in arrays if array.dtype.kind == "f"}
    coarsest = min([np.dtype(float), *types], key=lambda kind: kind.itemsize)
    dtype = _dtype(coarsest if dtype is None else dtype)
    model = _first(*(array.astype(float) for array in snapshots[0]))
    return Snapshots(model, [flat(*arrays) for arrays in snapshots], dtype, True)


def flat(start: Array, trans: Array, emit: Array, end: Array | None = None) -> Array:
    """An HMM's arrays in the order of its events, as the same binary numbers in float64."""
    moves = trans if end is None else np.column_stack([trans, end])
    return np.concatenate([start, moves.ravel(), emit.ravel()], dtype=float)


def _first(start: Array, trans: Array, emit: Array, end: Array | None = None) -> HMM:
    """The structure. Where the run starts from no model there is nothing to judge."""
    try:
        events, values = from_arrays(start, trans, emit, end, None, None, None)
        with np.errstate(all="ignore"), array_hints(trans, emit, end, None):
            sums = np.add.reduceat(values, events.offsets[:-1])
            near = np.where(abs(sums - 1) <= SUM_TOLERANCE, sums, 1)
            check_floats(events, values / np.repeat(near, events.sizes), array_row_name)
    except ModelError as error:
        raise ModelError(f"snapshot 0 is not a model: {error}") from None
    return HMM.random(*emit.shape, end=end is not None).with_values(values)


def _dtype(dtype: Any) -> np.dtype[Any]:
    try:
        found: np.dtype[Any] = np.dtype(dtype).newbyteorder("=")
    except TypeError:
        raise ValueError(f"dtype must be float32 or float64, not {dtype!r}") from None
    if found not in (np.float32, np.float64):
        raise ValueError(f"snapshots must be float32 or float64: {found} cannot show a right step")
    return found
