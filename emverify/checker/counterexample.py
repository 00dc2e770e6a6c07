"""Turn a cause into what the report shows of it, and into a test."""

import textwrap
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from emverify.checker import notation
from emverify.checker.diagnosis.causes import Cause
from emverify.checker.family import Function, Trial
from emverify.checker.judge import MALFORMED, Numbers
from emverify.checker.report import Counterexample, Finding
from emverify.checker.search.trials import Search

LONGEST_FORM = 60
REFUSAL = "except ValueError:  # a right answer to impossible data\n    return"


def findings(search: Search, causes: Sequence[Cause]) -> list[Finding]:
    function, found, seen = search.function, [], Counter[str]()
    for cause in causes:
        seen[regime := cause.regimes[0]] += 1
        label = f"{function.name}_{regime}" + (f"_{seen[regime]}" if seen[regime] > 1 else "")
        example = _example(function, cause, search.subject.import_line(function.name), label)
        found.append(
            Finding(function.name, regime, example, cause.diagnosis, cause.size, cause.is_mismatch)
        )
    return found


def _example(function: Function[Any], cause: Cause, imports: str, label: str) -> Counterexample:
    trial, layout = cause.trial, cause.trial.expected.layout
    calls = [function.arguments(one.case) for one in (*cause.earlier, trial)]
    exact, difference, got = _exact(function, trial), trial.verdict.message, None
    if trial.got is not None:
        difference = trial.expected.difference(trial.got, trial.verdict, exact)
        got = layout.nest(_plain(trial, trial.got))
    return Counterexample(
        arguments=calls[-1],
        earlier_calls=tuple(calls[:-1]),
        got=got,
        exact=layout.nest(exact),
        difference=difference,
        working=function.family.working(function.textbook(trial.case)),
        test=_test(function, trial, calls, imports, label),
    )


def _plain(trial: Trial[Any], values: Any) -> list[Any]:
    """A path's states as integers."""
    is_path = not isinstance(trial.expected, Numbers)
    return [int(x) if is_path and x.is_integer() else x for x in values.tolist()]


def _exact(function: Function[Any], trial: Trial[Any]) -> list[Any]:
    values = _plain(trial, trial.expected.values)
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
    def call(arguments: dict[str, str]) -> str:
        written = (f"{n}={x}" if n in function.options else x for n, x in arguments.items())
        return f"{function.name}({', '.join(written)})"

    expected, (*earlier, last) = trial.expected, calls
    lines = [call({name: notation.source(x) for name, x in one.items()}) for one in earlier]
    lines += [f"{name} = {notation.source(value)}" for name, value in last.items()]
    rereads = not isinstance(expected, Numbers)  # a path's assertion needs the model unchanged
    answer = f"{expected.layout.target} = " + call(
        {n: f"{n}.copy()" if rereads else n for n in last}
    )
    if expected.impossible:
        answer = f"try:\n    {answer}\n{REFUSAL}"
    conditions = expected.layout.conditions() if trial.symptom == MALFORMED else []
    lines += [answer, *(f"assert {c}" for c in (*conditions, *expected.assertions(trial.verdict)))]
    body = textwrap.indent("\n".join(lines), "    ")
    return f"import numpy as np\nimport pytest\n\n{imports}\n\n\ndef test_{label}():\n{body}\n"
