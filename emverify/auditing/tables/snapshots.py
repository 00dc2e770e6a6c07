"""Snapshots as flat arrays over one model's events. After the first, they may hold anything."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from emverify.auditing.floats import SUM_TOLERANCE, coarsest_type, is_single
from emverify.checker.case import Case
from emverify.checker.families import hmm
from emverify.checker.families.pcfg.grammar import rules_of
from emverify.checker.layouts import Arrays, Keyed, MalformedError, table_of
from emverify.checker.precision import Floats
from emverify.formal.models import HMM, PCFG, Corpus, Event, Model, ModelError
from emverify.formal.models.hmm_input import array_hints, array_row_name, from_arrays
from emverify.formal.models.model import by_condition
from emverify.formal.models.rows import check_floats

BY_NAME = ". A tuple is (start, trans, emit): give other arrays in a dictionary, by name"


@dataclass(frozen=True)
class Snapshots:
    """`values[k]` is snapshot k in the order of `model.q.events`. `dtype` is what it came in."""

    model: Model
    values: list[Floats]
    dtype: str
    in_arrays: bool

    @cached_property
    def layout(self) -> Arrays:
        case = Case(self.model, Corpus([]))
        return hmm.layout(case) if self.in_arrays else Arrays(case.parts)

    def sums(self, values: Floats) -> Floats:
        """The sum of each row."""
        return np.add.reduceat(values, self.model.q.events.offsets[:-1])

    def event(self, position: int) -> Event:
        events = self.model.q.events
        row = np.searchsorted(events.offsets, position, side="right") - 1
        b = list(events.rows)[row]
        return list(events.rows[b])[position - events.offsets[row]], b

    def name(self, position: int) -> str:
        """An entry as its owner knows it: emit[2, 5], emit[2, 'cake'], or e(cake|noun)."""
        if not self.in_arrays:
            return self.model.event_name(self.event(position))
        table, (a, (state, _)) = table_of(self.layout, position), self.event(position)
        labels = {"start": [a], "end": [state]}.get(table, [state, a])
        return f"{table}{labels}"

    def row_name(self, position: int) -> str:
        return (array_row_name if self.in_arrays else self.model.row_name)(self.event(position)[1])


def read_snapshots(
    given: Sequence[Any],
    corpus: Corpus,
    model: Model | None,
    words: Sequence[Any] | None,
    dtype: str | None,
) -> Snapshots:
    """From an HMM's arrays `(start, trans, emit[, end])`, or from models and raw tables."""
    model = given[0] if model is None and isinstance(given[0], Model) else model
    if not all(isinstance(one, Model | Mapping) for one in given):
        if not isinstance(model, HMM | None):
            raise ValueError("the snapshots of this model must be tables {b: {a: probability}}")
        return _of_arrays([_arrays(k, one) for k, one in enumerate(given)], model, words, dtype)
    if not isinstance(model, Model):
        raise ValueError("tables do not show their model: pass it as audit(…, model=…)")
    model = model.covering(corpus)
    values = [_table(model, k, one, corpus) for k, one in enumerate(given)]
    if dtype is None:  # a table forgets its arrays' type, but a float32 shows in its digits
        later = zip(given[1:], values[1:], strict=True)
        single = all(is_single(flat, printed=isinstance(one, Model)) for one, flat in later)
        dtype = "float32" if single else "float64"
    return Snapshots(_first(model, values[0], model.row_name), values, dtype, False)


def _table(first: Model, k: int, snapshot: Model | Mapping[Any, Any], corpus: Corpus) -> Floats:
    """A raw table, `{b: {a: p}}` or a grammar's rules, is taken as it is."""
    if isinstance(snapshot, Model):
        return _aligned(first, k, snapshot.covering(corpus))
    if isinstance(first, PCFG) and not any(isinstance(row, Mapping) for row in snapshot.values()):
        paths = [(rule,) for rule in rules_of(first.q.events)]
    else:
        paths, snapshot = [(b, a) for a, b in first.q], by_condition(snapshot)
    try:
        return Keyed(paths, {}).read(snapshot)
    except MalformedError as error:
        raise ValueError(f"snapshot {k} is not a table of the model: {error}") from None


def _aligned(first: Model, k: int, model: Model) -> Floats:
    events, q = first.q.events, model.q
    same = all(getattr(model, fact, 0) == getattr(first, fact, 0) for fact in ("has_end", "start"))
    if not same or type(model) is not type(first) or q.events.rows.keys() != events.rows.keys():
        raise ValueError(
            f"snapshot {k} is another kind of model than snapshot 0, or has other rows"
        )
    floats = q.floats if q.given.dtype == object else q.given
    if q.events is events or list(q.events) == list(events):
        return floats
    positions = map(q.events.find, events)
    return np.array([0.0 if at is None else floats[at] for at in positions])


def _arrays(k: int, snapshot: Any) -> list[Floats]:
    if not isinstance(snapshot, tuple | list) or len(snapshot) not in (3, 4):
        raise ValueError(
            f"snapshot {k} must be (start, trans, emit[, end]), or all be models, tables or"
            " dictionaries of arrays by name"
        )
    arrays = [np.asarray(part) for part in snapshot if part is not None]
    if len(arrays) < 3 or any(array.dtype.kind not in "fiub" for array in arrays):
        raise ValueError(f"snapshot {k} must hold arrays of real numbers")
    return arrays


def _of_arrays(
    snapshots: list[list[Floats]],
    model: Model | None,
    words: Sequence[Any] | None,
    dtype: str | None,
) -> Snapshots:
    shapes = [array.shape for array in snapshots[0]]
    for k, arrays in enumerate(snapshots):
        if (own := [array.shape for array in arrays]) != shapes:
            raise ValueError(f"snapshot {k} has the shapes {own}, but snapshot 0 has {shapes}")
    dtype = dtype or coarsest_type(array for arrays in snapshots for array in arrays)
    states, words = (model.states, model.words) if isinstance(model, HMM) else (None, words)
    start, trans, emit, *ends = (array.astype(float) for array in snapshots[0])
    end = ends[0] if ends else None
    try:
        values = from_arrays(start, trans, emit, end, None, states, words)[1]
    except ModelError as error:
        raise ModelError(f"snapshot 0 is not a model: {error}{BY_NAME}") from None
    structure = HMM.random(states or len(start), words or emit.shape[1], end=bool(ends))
    first = _first(structure, values, array_row_name, array_hints(trans, emit, end, None))
    layout = hmm.layout(Case(first, Corpus([])))
    return Snapshots(first, list(map(layout.read, snapshots)), dtype, True)


def _first(
    structure: Model,
    values: Floats,
    row_name: Callable[[Any], str],
    hints: AbstractContextManager[None] | None = None,
) -> Model:
    """Where the run starts from no model there is nothing to judge."""
    events = structure.q.events
    try:
        with np.errstate(all="ignore"), hints or nullcontext():
            sums = np.add.reduceat(values, events.offsets[:-1])
            near = np.where(abs(sums - 1) <= SUM_TOLERANCE, sums, 1)
            check_floats(events, values / np.repeat(near, events.sizes), row_name)
    except ModelError as error:
        raise ModelError(f"snapshot 0 is not a model: {error}") from None
    return structure.with_values(values)
