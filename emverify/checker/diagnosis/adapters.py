"""Code that is right, but takes or returns its values in another way than the contract says."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emverify.checker.diagnosis.readings import Reading, reading
from emverify.checker.family import Function, Trial
from emverify.checker.search.trials import Search
from emverify.checker.subjects.outcome import Outcome

Arguments = dict[str, Any]
PROOFS = 8  # the ordinary cases on which the adapted code must be right
MOST_CALLS = 120


class Adaptation(NamedTuple):
    """What the code wants, and how to give it that."""

    wish: str
    change: Callable[[Arguments], Arguments]
    is_telling: bool = False  # it is worth a mention even if it only lets the code run


def mismatch(search: Search, trials: Sequence[Trial[Any]]) -> str | None:
    """What the adapter gets wrong, if mending that makes the code right on ordinary input."""
    function = search.function
    first, *others = sorted(trials, key=partial(_clarity, function), reverse=True)[:PROOFS]
    singles = list(_adaptations(function.arguments(first.case), function.language.origin))
    needed_to_run: list[str] = []
    for adaptations in itertools.islice(_combinations(singles), MOST_CALLS):
        outcome = _call(search, first, adaptations)
        if outcome.trouble in ("hang", "crash"):
            break
        if outcome.trouble:
            continue
        wishes = [adaptation.wish for adaptation in adaptations]
        if (found := _reading(function, first, outcome)) is None:
            if len(adaptations) == 1 and adaptations[0].is_telling:
                needed_to_run += wishes
        elif all(_is_right(function, t, _call(search, t, adaptations), found) for t in others):
            sentence = " and ".join([*wishes, *found.remarks(outcome.value)])
            return f"the code is right, but its call does not fit: {sentence}" if sentence else None
    if needed_to_run and first.outcome.trouble:
        wish = needed_to_run[0]
        return f"the call may not fit: the code runs only if {wish}, and is then still wrong"
    return None


def _clarity(function: Function[Any], trial: Trial[Any]) -> tuple[bool, int]:
    """A failure whose sizes all differ shows a transposed table best."""
    facts = function.family.facts(trial.case).values()
    return trial.symptom is not None, len({size[0] for size in facts if isinstance(size, list)})


def _combinations(singles: list[Adaptation]) -> Iterator[tuple[Adaptation, ...]]:
    return (c for count in (0, 1, 2, 3) for c in itertools.combinations(singles, count))


def _adaptations(arguments: Arguments, origin: int) -> Iterator[Adaptation]:
    names = list(arguments)
    arrays = {name: x for name in names if (x := _array_in(arguments[name])) is not None}
    tables = [name for name, x in arrays.items() if x.dtype.kind == "f"]
    for name in tables:
        if arrays[name].ndim > 1:
            transposed = partial(_changed, [name], np.transpose)
            yield Adaptation(f"`{name}` is taken transposed", transposed, is_telling=True)
    if probabilities := tables + [name for name in names if isinstance(arguments[name], dict)]:
        logged = partial(_changed, probabilities, np.log)
        yield Adaptation("the probabilities are taken as logarithms", logged)
    if words := [name for name, x in arrays.items() if x.dtype.kind == "i" and name != "lengths"]:
        base = 1 - origin
        shifted = partial(_changed, words, lambda x: x + base - origin)
        yield Adaptation(f"words are taken as numbered from {base}", shifted)
    for one, other in itertools.combinations(names, 2):
        yield Adaptation(f"`{one}` and `{other}` are taken swapped", partial(_swapped, one, other))
    if len(names) > 2:
        for order in (names[-1:] + names[:-1], names[1:] + names[:1]):
            wish = f"the arguments are taken in the order ({', '.join(order)})"
            yield Adaptation(wish, partial(_ordered, order))


def _array_in(argument: object) -> NDArray[Any] | None:
    """The argument or, of a list, its first item, if that is an array."""
    item = argument[0] if isinstance(argument, list) and argument else argument
    return item if isinstance(item, np.ndarray) and item.ndim else None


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


def _reading(function: Function[Any], trial: Trial[Any], outcome: Outcome) -> Reading | None:
    if _is_right(function, trial, outcome, Reading()):
        return Reading()
    return reading(trial, outcome.value, function.language.origin)


def _is_right(function: Function[Any], trial: Trial[Any], outcome: Outcome, found: Reading) -> bool:
    try:
        adapted = outcome if outcome.trouble else replace(outcome, value=found.read(outcome.value))
    except (TypeError, ValueError, IndexError):
        return False
    return not function.judge(trial.case, trial.expected, adapted).symptom
