"""Turn a cause into what the report shows of it, and into a test."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from emverify.checker.diagnosis.causes import Cause
from emverify.checker.family import Function, Trial
from emverify.checker.judge import MALFORMED, Numbers
from emverify.checker.languages.python import Reproduction
from emverify.checker.locating.places import locations
from emverify.checker.report import Counterexample, Finding
from emverify.checker.search.trials import Search

LONGEST_FORM = 60


def findings(search: Search, causes: Sequence[Cause]) -> list[Finding]:
    function, found, seen = search.function, [], Counter[str]()
    for cause, place in zip(causes, locations(search, causes), strict=True):
        seen[regime := cause.regimes[0]] += 1
        label = f"{function.name}_{regime}" + (f"_{seen[regime]}" if seen[regime] > 1 else "")
        example = _example(function, cause, search.subject.import_line(function.name), label)
        diagnosis = cause.diagnosis
        if diagnosis and not cause.is_mismatch:
            diagnosis = function.language.prose(diagnosis)
        found.append(
            Finding(function.name, regime, example, diagnosis, cause.size, cause.is_mismatch, place)
        )
    return found


def _example(function: Function[Any], cause: Cause, imports: str, label: str) -> Counterexample:
    trial, layout = cause.trial, cause.trial.expected.layout
    language, signature = function.language, function.signature
    calls = [function.arguments(one.case) for one in (*cause.earlier, trial)]
    exact, difference, got = _exact(function, trial), trial.verdict.message, None
    if trial.symptom == MALFORMED:
        difference = language.prose(difference)
    if trial.got is not None:
        difference = trial.expected.difference(trial.got, trial.verdict, exact, language)
        got = layout.nest(_plain(trial, trial.got, language.origin))
    return Counterexample(
        arguments=language.arguments(signature, calls[-1]),
        earlier_calls=tuple(language.arguments(signature, call) for call in calls[:-1]),
        got=got,
        exact=layout.nest(exact),
        difference=difference,
        working=language.working(signature, function.family.working(function.textbook(trial.case))),
        test=_test(function, trial, calls, imports, label),
    )


def _plain(trial: Trial[Any], values: Any, origin: int) -> list[Any]:
    """A path's states as integers, from the `origin`."""
    path = () if isinstance(trial.expected, Numbers) else trial.expected.layout.tables["path"]
    states = [int(x) + origin for x in values[: len(path)].tolist()]
    return [*states, *values[len(path) :].tolist()]


def _exact(function: Function[Any], trial: Trial[Any]) -> list[Any]:
    values = _plain(trial, trial.expected.values, function.language.origin)
    if not isinstance(trial.expected, Numbers):
        return values
    forms = map(str, function.verb.closed_form(function.textbook(trial.case)) or values)
    return [
        "any"
        if np.isnan(value)
        else form
        if len(form) <= LONGEST_FORM and np.isfinite(value)
        else repr(value)
        for form, value in zip(forms, values, strict=True)
    ]


def _test(
    function: Function[Any],
    trial: Trial[Any],
    calls: list[dict[str, Any]],
    imports: str,
    label: str,
) -> str:
    expected, language, is_malformed = trial.expected, function.language, trial.symptom == MALFORMED
    conditions = language.conditions(expected.layout) if is_malformed else []
    reproduction = Reproduction(
        label=label,
        imports=imports,
        name=function.name,
        options=function.options,
        calls=calls,
        layout=expected.layout,
        answer=trial.outcome.value,
        assertions=[*conditions, *expected.assertions(trial.verdict, language)],
        is_malformed=is_malformed,
        may_refuse=expected.impossible,
        rereads=not isinstance(expected, Numbers),
    )
    return language.test(reproduction)
