"""Code that is right, but takes or returns its values in another way than the contract says."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from emverify.checker.family import Function, Trial
from emverify.checker.layouts import Arrays, MalformedError, numbers
from emverify.checker.search.trials import Search
from emverify.checker.subjects.outcome import Outcome

Arguments = dict[str, Any]
PROOFS = 8  # the ordinary cases on which the adapted code must be right
MOST_CALLS = 120
SCORES: dict[str, Callable[[Any], Any]] = {
    "this returns the probability, not its logarithm": np.log,
    "the sign is reversed: this is the negative log-likelihood": np.negative,
}
RESULTS: dict[str, Callable[[Any], Any]] = {
    "": lambda x: x,
    "`{}` is returned transposed": np.transpose,
    "`{}` is returned as logarithms, not probabilities": np.exp,
    "`{}` is returned as logarithms, and transposed": lambda x: np.exp(x).T,
    "the states of `{}` are numbered from 1": lambda x: np.subtract(x, 1),
    "the states of `{}` are numbered from 0": lambda x: np.add(x, 1),
    **SCORES,
}


class Adaptation(NamedTuple):
    """What the code wants, and how to give it that."""

    wish: str
    change: Callable[[Arguments], Arguments]


def mismatch(search: Search, trials: Sequence[Trial[Any]]) -> str | None:
    """What the adapter gets wrong, if mending that makes the code right on ordinary input."""
    function = search.function
    varied = sorted(trials, key=lambda trial: -_different_sizes(function, trial))[:PROOFS]
    singles = list(_adaptations(function.arguments(varied[0].case), function.language.origin))
    runs: list[str] = []
    for adaptations in itertools.islice(_combinations(singles), MOST_CALLS):
        if (first := _call(search, varied[0], adaptations)).trouble in ("hang", "crash"):
            break
        if first.trouble:
            continue
        wishes = [adaptation.wish for adaptation in adaptations]
        remarks, read = _reading(function, varied[0], first) or ([], None)
        if read is None:
            runs += wishes if len(wishes) == 1 and "transposed" in wishes[0] else []
            continue
        pairs = ((trial, _call(search, trial, adaptations)) for trial in varied[1:])
        if all(_is_right(function, trial, outcome, read) for trial, outcome in pairs):
            sentence = " and ".join(filter(None, [*wishes, *remarks]))
            return f"the code is right, but its call does not fit: {sentence}" if sentence else None
    if runs and varied[0].outcome.trouble:
        return f"the call may not fit: the code runs only if {runs[0]}, and is then still wrong"
    return None


def _different_sizes(function: Function[Any], trial: Trial[Any]) -> int:
    """A case whose sizes all differ shows a transposed table best."""
    facts = function.family.facts(trial.case).values()
    return len({size[0] for size in facts if isinstance(size, list)}) + 9 * bool(trial.symptom)


def _combinations(singles: list[Adaptation]) -> Iterator[tuple[Adaptation, ...]]:
    return (c for count in (0, 1, 2, 3) for c in itertools.combinations(singles, count))


def _adaptations(arguments: Arguments, origin: int) -> Iterator[Adaptation]:
    def of(kind: str, least: int = 1) -> list[str]:
        arrays = {n: x[0] if isinstance(x, list) and x else x for n, x in arguments.items()}
        return [
            n
            for n, x in arrays.items()
            if isinstance(x, np.ndarray) and x.dtype.kind == kind and x.ndim >= least
        ]

    for name in of("f", 2):
        yield Adaptation(f"`{name}` is taken transposed", partial(_changed, [name], np.transpose))
    if logged := of("f") + [name for name, x in arguments.items() if isinstance(x, dict)]:
        yield Adaptation(
            "the probabilities are taken as logarithms", partial(_changed, logged, np.log)
        )
    if words := [name for name in of("i") if name != "lengths"]:
        shifted = partial(_changed, words, lambda x: x - 1 if origin else x + 1)
        yield Adaptation(f"words are taken as numbered from {1 - origin}", shifted)
    for one, other in itertools.combinations(arguments, 2):
        yield Adaptation(f"`{one}` and `{other}` are taken swapped", partial(_swapped, one, other))
    names = list(arguments)
    for order in (names[-1:] + names[:-1], names[1:] + names[:1]) if len(names) > 2 else ():
        wish = f"the arguments are taken in the order ({', '.join(order)})"
        yield Adaptation(wish, partial(_ordered, order))


def _changed(names: list[str], change: Callable[[Any], Any], arguments: Arguments) -> Arguments:
    def changed(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: changed(item) for key, item in value.items()}
        return list(map(changed, value)) if isinstance(value, list) else change(value)

    return arguments | {name: changed(arguments[name]) for name in names}


def _swapped(one: str, other: str, arguments: Arguments) -> Arguments:
    return arguments | {one: arguments[other], other: arguments[one]}


def _ordered(order: list[str], arguments: Arguments) -> Arguments:
    return {place: arguments[name] for place, name in zip(arguments, order, strict=True)}


def _call(search: Search, trial: Trial[Any], adaptations: Sequence[Adaptation]) -> Outcome:
    if not adaptations:
        return trial.outcome
    arguments = search.function.arguments(trial.case)
    for adaptation in adaptations:
        arguments = adaptation.change(arguments)
    return search.subject.call(search.function, arguments, patient=False)


def _is_right(
    function: Function[Any], trial: Trial[Any], outcome: Outcome, read: Callable[[Any], Any]
) -> bool:
    try:
        adapted = outcome if outcome.trouble else replace(outcome, value=read(outcome.value))
    except (TypeError, ValueError, IndexError):
        return False
    return not function.judge(trial.case, trial.expected, adapted).symptom


def _reading(
    function: Function[Any], trial: Trial[Any], outcome: Outcome
) -> tuple[list[str], Callable[[Any], Any]] | None:
    """How to find each table of the right answer in what the code returned."""
    layout = trial.expected.layout
    if _is_right(function, trial, outcome, lambda value: value):
        return [], lambda value: value
    if not isinstance(layout, Arrays):
        return None
    places = [None, *range(len(outcome.value) if isinstance(outcome.value, list) else 0)][:9]
    readings = [r for r in RESULTS if not r.endswith(f"from {function.language.origin}")]
    ways = list(itertools.product(readings, places))
    found = {
        name: next((w for w in ways if _gives(trial, name, outcome.value, *w)), None)
        for name in layout.tables
    }
    chosen = {name: way for name, way in found.items() if way}
    if len(chosen) < len(found):
        return None
    order = {place: name for name, (_, place) in chosen.items() if place is not None}
    remarks = [remark.format(name) for name, (remark, _) in chosen.items()]
    if order and (list(order) != list(range(len(outcome.value))) or len(order) == 1):
        listed = ", ".join(order.get(place, "_") for place in range(len(outcome.value)))
        remarks.append(f"the results are returned in the order ({listed})")

    def read(value: Any) -> Any:
        tables = [_taken(value, *way) for way in chosen.values()]
        return tables if len(tables) > 1 else tables[0]

    return remarks, read


def _taken(value: Any, remark: str, place: int | None) -> Any:
    return RESULTS[remark](np.asarray(value if place is None else value[place], float))


def _gives(trial: Trial[Any], name: str, value: Any, remark: str, place: int | None) -> bool:
    """Whether one returned item, read in this way, is the table."""
    places, flat = trial.expected.layout.tables[name], trial.expected.values.copy()
    if remark in SCORES and "log_" not in name:
        return False
    try:
        flat[places] = numbers(name, places.shape, _taken(value, remark, place))
    except (MalformedError, TypeError, ValueError):
        return False
    return not trial.expected.judge(flat).symptom
