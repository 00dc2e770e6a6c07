"""Turn a failing trial into what the report shows of it, and into a test."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from emverify.checker import notation
from emverify.checker.causes import Cause
from emverify.checker.expected import MALFORMED, OPEN_ROW, BestPath, Numbers
from emverify.checker.function import Function, Trial
from emverify.checker.layouts import Layout
from emverify.checker.report import Counterexample


def describe(function: Function[Any], cause: Cause, import_line: str, label: str) -> Counterexample:
    trial, layout = cause.trial, function.layout(cause.trial.case)
    exact = _exact(function, trial)
    trial = _polished(trial, exact)
    calls = [function.arguments(case) for case in (*cause.earlier, trial.case)]
    return Counterexample(
        arguments=calls[-1],
        earlier_calls=tuple(calls[:-1]),
        got=None if trial.got is None else layout.nest(_plain(trial, trial.got)),
        exact=layout.nest(exact),
        difference=_difference(trial, layout, exact),
        working=function.working(trial.case),
        test=_test(function, trial, calls, import_line, label),
    )


def _polished(trial: Trial[Any], exact: list[Any]) -> Trial[Any]:
    """The trial with each exact fraction rounded just once, so that a test can write it as one."""
    pairs = zip(map(str, exact), trial.expected.values, strict=True)
    values = [float(Fraction(x)) if re.fullmatch(r"\d+(/\d+)?", x) else v for x, v in pairs]
    return replace(trial, expected=replace(trial.expected, values=np.array(values)))


def _plain(trial: Trial[Any], values: Any) -> list[Any]:
    return list(values.astype(int if isinstance(trial.expected, BestPath) else float).tolist())


def _exact(function: Function[Any], trial: Trial[Any]) -> list[Any]:
    values = _plain(trial, trial.expected.values)
    if isinstance(trial.expected, BestPath):
        return values
    forms = [str(form) for form in function.exact(trial.case) or values]
    shown = [form if len(form) <= 60 else repr(v) for form, v in zip(forms, values, strict=True)]
    return [
        form if known else "any"
        for form, known in zip(shown, trial.expected.determined, strict=True)
    ]


def _difference(trial: Trial[Any], layout: Layout, exact: Sequence[Any]) -> str:
    expected, entries = trial.expected, trial.verdict.entries
    if trial.got is None:
        return trial.verdict.message
    name, got = layout.entry(at := int(entries[0])), trial.got[at]
    if isinstance(expected, BestPath):
        return f"{name} is {got:g}, not {exact[at]}: {trial.verdict.message}"
    if trial.symptom == OPEN_ROW:
        row = trial.got[entries].tolist()[:8]
        return f"the row of {name} has no counts, so any distribution will do, but not {row}"
    decimal = repr(value := float(expected.values[at]))
    right = exact[at] if exact[at] in (decimal, f"{value:.0f}") else f"{exact[at]} = {decimal}"
    gap = f"off by {abs(got - value):.2g}, where rounding allows {expected.tolerance[at]:.2g}"
    return f"{name} is {float(got)!r}, not {right}" + f" ({gap})" * bool(np.isfinite(got - value))


def _test(
    function: Function[Any],
    trial: Trial[Any],
    calls: list[dict[str, Any]],
    imports: str,
    label: str,
) -> str:
    layout = function.layout(trial.case)
    earlier = [
        _call(function.name, {n: notation.source(v) for n, v in c.items()}) for c in calls[:-1]
    ]
    inputs = [f"{name} = {notation.source(value)}" for name, value in calls[-1].items()]
    call = _call(function.name, {name: name for name in calls[-1]})
    if isinstance(trial.expected, BestPath):  # its assertion reads the model again
        call = _call(function.name, {name: f"{name}.copy()" for name in calls[-1]})
    call = f"{layout.target} = {call}"
    if trial.expected.impossible:
        call = (
            f"try:\n    {call}\nexcept ValueError:  # a right answer to impossible data\n    return"
        )
    conditions = layout.conditions() if trial.symptom == MALFORMED else []
    assertions = [f"assert {c}" for c in (*conditions, *_conditions(trial, layout, calls[-1]))]
    body = textwrap.indent("\n".join([*earlier, *inputs, call, *assertions]), "    ")
    return f"import numpy as np\nimport pytest\n\n{imports}\n\n\ndef test_{label}():\n{body}\n"


def _call(name: str, arguments: dict[str, str]) -> str:
    written = (f"end={value}" if key == "end" else value for key, value in arguments.items())
    return f"{name}({', '.join(written)})"


def _conditions(trial: Trial[Any], layout: Layout, arguments: dict[str, Any]) -> Iterator[str]:
    expected, entries = trial.expected, trial.verdict.entries
    if isinstance(expected, BestPath):
        yield _path_condition(expected, "end" in arguments)
    elif trial.symptom == OPEN_ROW:
        row = f"[{', '.join(map(layout.entry, entries))}]"
        slack = expected.row_tolerance(entries)
        yield f"sum({row}) == pytest.approx(1, abs={slack:.2g})"
        yield f"min({row}) >= -{slack:.2g}"
    else:
        chosen = entries if len(entries) else np.flatnonzero(expected.determined)
        yield from (_entry_condition(expected, layout, int(at)) for at in chosen[:4])


def _entry_condition(expected: Numbers, layout: Layout, at: int) -> str:
    value, entry = float(expected.values[at]), f"float({layout.entry(at)})"
    if np.isinf(value):
        return f"{entry} == {'-' * (value < 0)}np.inf"
    tolerance = f"rel=0, abs={expected.tolerance[at]:.2g}"
    return f"{entry} == pytest.approx({notation.number(value)}, {tolerance})"


def _path_condition(expected: BestPath, has_end: bool) -> str:
    path = "np.array(list(path), int)"
    factors = "start[(q := " + path + ")[0]], *trans[q[:-1], q[1:]], *emit[q, obs]"
    least = expected.score(expected.values) - expected.tolerance
    return f"np.log([{factors}{', end[q[-1]]' * has_end}]).sum() >= {least!r}"
