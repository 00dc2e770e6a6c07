"""Where and how each table of the right answer is found in what the code returned."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from emverify.checker.family import Trial
from emverify.checker.layouts import Arrays, MalformedError, numbers
from emverify.checker.precision import Floats

MOST_RESULTS = 8


class Conversion(NamedTuple):
    """What is amiss with a table, whose name fills the "{}", and how to undo that."""

    remark: str
    undo: Callable[[Floats], Floats]


OF_TABLES = [
    Conversion("", lambda x: x),
    Conversion("`{}` is returned transposed", np.transpose),
    Conversion("`{}` is returned as logarithms, not probabilities", np.exp),
    Conversion("`{}` is returned as logarithms, and transposed", lambda x: np.exp(x).T),
]
OF_SCORES = [
    Conversion("this returns the probability, not its logarithm", np.log),
    Conversion("the sign is reversed: this is the negative log-likelihood", np.negative),
]


class Spot(NamedTuple):
    """One table: the item at `place` of the returned list, or the whole value for None."""

    conversion: Conversion
    place: int | None

    def table(self, value: Any) -> Floats:
        item = value if self.place is None else value[self.place]
        return self.conversion.undo(np.asarray(item, float))


@dataclass(frozen=True)
class Reading:
    """A spot for each table. With none, the value is read as it is."""

    spots: dict[str, Spot] = field(default_factory=dict)

    def read(self, value: Any) -> Any:
        if not self.spots:
            return value
        tables = [spot.table(value) for spot in self.spots.values()]
        return tables if len(tables) > 1 else tables[0]

    def remarks(self, value: Any) -> Iterator[str]:
        for name, spot in self.spots.items():
            if spot.conversion.remark:
                yield spot.conversion.remark.format(name)
        names = {spot.place: name for name, spot in self.spots.items() if spot.place is not None}
        if names and (len(names) == 1 or list(names) != list(range(len(value)))):
            order = ", ".join(names.get(place, "_") for place in range(len(value)))
            yield f"the results are returned in the order ({order})"


def reading(trial: Trial[Any], value: Any, origin: int) -> Reading | None:
    """The one that gives every table, in a language that numbers from `origin`."""
    if not isinstance(trial.expected.layout, Arrays):
        return None
    count = min(len(value), MOST_RESULTS) if isinstance(value, list) else 0
    spots = {}
    for name in trial.expected.layout.tables:
        options = itertools.product(_conversions(name, origin), [None, *range(count)])
        fitting = (s for s in itertools.starmap(Spot, options) if _gives(trial, name, value, s))
        if (spot := next(fitting, None)) is None:
            return None
        spots[name] = spot
    return Reading(spots)


def _conversions(table: str, origin: int) -> list[Conversion]:
    other = 1 - origin
    remark = f"the states of `{{}}` are numbered from {other}"
    conversions = [*OF_TABLES, Conversion(remark, lambda x: x - other + origin)]
    return conversions + OF_SCORES if table.startswith("log_") else conversions


def _gives(trial: Trial[Any], name: str, value: Any, spot: Spot) -> bool:
    places, flat = trial.expected.layout.tables[name], trial.expected.values.copy()
    try:
        flat[places] = numbers(name, places.shape, spot.table(value))
    except (MalformedError, TypeError, ValueError):
        return False
    return not trial.expected.judge(flat).symptom
