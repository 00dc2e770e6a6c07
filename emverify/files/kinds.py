"""The fields of a model file, for each kind of model. msgspec checks a file against them.

To add a kind, write its class and list it in `KINDS`. Labels and probabilities are JSON values
of many shapes, which `entries` reads.
"""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, Self

import numpy as np
from msgspec import UNSET, Struct, UnsetType

from emverify.files.distributions import Saved, read_distribution, write_distribution
from emverify.files.entries import read_label, read_values, write_label, write_labels, write_values
from emverify.formal.models import HMM, PCFG, Bigram, Mixture, Model, ModelError, Word
from emverify.formal.models.labels import show
from emverify.formal.models.rows import read_array
from emverify.formal.models.table import Array

Entries = list[Any]
SavedRow = tuple[Any, Entries, Entries]  # a condition, its outcomes and their probabilities


class Fields(Struct, forbid_unknown_fields=True, kw_only=True):
    """What a file says of one model."""

    @classmethod
    def of(cls, model: Any) -> Self:
        """The fields that describe a model of this kind."""
        raise NotImplementedError

    def model(self) -> Model:
        """The model that the fields describe, checked as its constructor checks it."""
        raise NotImplementedError


class HMMFields(Fields, kw_only=True):
    """The arguments of `HMM.from_arrays`. It has `words` and `emit`, or else `emissions`."""

    states: Entries
    words: Entries | UnsetType = UNSET
    start: Entries
    trans: list[Entries]
    end: Entries | UnsetType = UNSET
    empty: float | str | dict[str, Any] | UnsetType = UNSET
    emit: list[Entries] | UnsetType = UNSET
    emissions: list[Saved] | UnsetType = UNSET
    tied: bool | UnsetType = UNSET

    @classmethod
    def of(cls, model: HMM) -> Self:
        start, trans, emit, end, empty = model.split(model.q.given)
        return cls(
            states=list(map(write_label, model.states)),
            words=write_labels(model.words) if model.words else UNSET,
            start=write_values(start),
            trans=list(map(write_values, trans)),
            end=UNSET if end is None else write_values(end),
            empty=write_values(empty)[0] if len(empty) else UNSET,
            emit=list(map(write_values, emit)) if model.words else UNSET,
            emissions=list(map(write_distribution, model.emissions)) or UNSET,
            tied=model.tied or UNSET,
        )

    def model(self) -> HMM:
        emit: Any
        if self.emissions is not UNSET and self.emit is self.words is UNSET:
            emit, words = list(map(read_distribution, self.emissions)), None
        elif self.emissions is UNSET and self.emit is not UNSET and self.words is not UNSET:
            emit, words = (
                _matrix("emit", self.emit, len(self.words)),
                list(map(read_label, self.words)),
            )
        else:
            raise ModelError("an hmm needs both of the fields `words` and `emit`, or `emissions`")
        return HMM.from_arrays(
            read_values(self.start),
            _matrix("trans", self.trans, len(self.states)),
            emit,
            None if self.end is UNSET else read_values(self.end),
            None if self.empty is UNSET else read_values([self.empty])[0],
            states=list(map(read_label, self.states)),
            words=words,
            tied=self.tied is True,
        )


class MixtureFields(Fields):
    """The arguments of `Mixture`."""

    weights: Entries
    components: list[Saved]
    tied: bool = False

    @classmethod
    def of(cls, model: Mixture) -> Self:
        components = list(map(write_distribution, model.components))
        return cls(write_values(model.q.given), components, model.tied)

    def model(self) -> Mixture:
        components = list(map(read_distribution, self.components))
        return Mixture(read_values(self.weights), components, self.tied)


class BigramFields(Fields):
    """A row for each word, and one for the boundary."""

    rows: list[SavedRow]

    @classmethod
    def of(cls, model: Bigram) -> Self:
        return cls(rows=_write_rows(model))

    def model(self) -> Model:
        return _read_rows(self.rows, Bigram)


class PCFGFields(Fields):
    """The start symbol, and a row for each nonterminal."""

    start: Any
    rows: list[SavedRow]

    @classmethod
    def of(cls, model: PCFG) -> Self:
        return cls(start=write_label(model.start), rows=_write_rows(model))

    def model(self) -> Model:
        return _read_rows(self.rows, self._grammar)

    def _grammar(self, rows: Mapping[Hashable, Mapping[Hashable, int]]) -> PCFG:
        start = read_label(self.start)
        rules = {(left, right): p for left, row in rows.items() for right, p in row.items()}
        if start not in rows:
            raise ModelError(f"the start symbol {show(start)} has no row")
        for left, right in rules:
            if not isinstance(right, tuple):
                raise ModelError(f"a right side of {show(left)} is not a list")
            if strange := [s for s in right if s not in rows and not isinstance(s, Word)]:
                raise ModelError(f"the nonterminal {show(strange[0])} has no row")
        return PCFG(rules, start)


KINDS: dict[str, tuple[type[Model], type[Fields]]] = {
    "hmm": (HMM, HMMFields),
    "bigram": (Bigram, BigramFields),
    "pcfg": (PCFG, PCFGFields),
    "mixture": (Mixture, MixtureFields),
}


def _matrix(name: str, rows: list[Entries], width: int) -> Array:
    if any(len(row) != width for row in rows):
        raise ModelError(f"each row of {name} must be a list of {width:,}")
    return np.array(list(map(read_values, rows)))


def _write_rows(model: Model) -> list[SavedRow]:
    events, values = model.q.events, model.q.given
    return [
        (write_label(b), write_labels(row), write_values(values[events.span(b)]))
        for b, row in events.rows.items()
    ]


def _read_rows(
    saved: list[SavedRow], build: Callable[[Mapping[Hashable, Mapping[Hashable, int]]], Model]
) -> Model:
    """The model that `build` makes of the labels, with the file's numbers checked and put in."""
    rows: dict[Hashable, dict[Hashable, int]] = {}
    values: Entries = []
    for condition, outcomes, probabilities in saved:
        b, labels = read_label(condition), list(map(read_label, outcomes))
        if b in rows or not labels or len(set(labels)) < len(labels):
            raise ModelError(f"the row of {show(b)} is there twice, empty, or repeats an outcome")
        if len(probabilities) != len(labels):
            raise ModelError(f"the row of {show(b)} must have a probability for each outcome")
        rows[b] = dict.fromkeys(labels, 0) | {labels[0]: 1}
        values += probabilities
    model = build(rows)
    return model.with_values(read_array(model.q.events, read_values(values), model.row_name).given)
