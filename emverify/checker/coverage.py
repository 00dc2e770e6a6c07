"""What one regime's trials covered, and what they left out."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from emverify.checker.family import Function
from emverify.checker.report import Check
from emverify.checker.search.trials import Round

UNITS = {"length": "words", "words": "word types", "sequences": "sentences", "max_order": "orders"}


def covered(function: Function[Any], regime: str, found: Round) -> Check:
    """The check as passed, with the cases that bear that out."""
    verified = found.verified
    kinds = (found.kinds[trial] for trial in verified if trial not in found.mislabelled)
    return Check(
        function.name,
        regime,
        "passed",
        cases=len(found.kinds) - len(found.drifting),
        largest_error=max((trial.verdict.error for trial in verified), default=0.0),
        kinds=tuple(dict.fromkeys(kinds)),
        sizes=_largest(function, [trial.case for trial in verified]),
        left_out=tuple(_left_out(function, found)),
    )


def faultless(function: Function[Any], regime: str, found: Round) -> Check:
    """With no failure, a check passes only if it was finished, and could have failed."""
    check = covered(function, regime, found)
    if found.too_slow is not None:
        reason = f"not checked: too slow on {_sizes(function, found.too_slow)}"
        left_out = tuple(_unjudged(function, found))
        return replace(check, status="skipped", reason=reason, left_out=left_out, too_slow=True)
    if found.verified:
        return check
    if found.drifting:
        reason = "rounding leaves too few digits on every input"
    else:
        reason = "every input was declined" if found.declined else "no input lies in the domain"
    return replace(check, status="skipped", reason=reason)


def _left_out(function: Function[Any], found: Round) -> Iterator[str]:
    yield from _unjudged(function, found)
    if found.too_slow is not None:
        yield f"inputs from {_sizes(function, found.too_slow)} up, on which it is too slow"
    if any(trial.outcome.trouble in ("crash", "hang") for trial in found.kinds):
        yield "the inputs that were due after a crash or a hang"


def _unjudged(function: Function[Any], found: Round) -> Iterator[str]:
    yield from (f"inputs that the code declined ({reason})" for reason in found.declined)
    if drifting := found.drifting:
        least = min(max(function.family.facts(trial.case)["length"]) for trial in drifting)
        rounding = f"{function.conventions.dtype} rounding leaves too few digits"
        unit = function.family.units.get("length", UNITS["length"])
        yield f"some inputs of {least:,} {unit} or more, where {rounding}"


def _largest(function: Function[Any], cases: list[Any]) -> dict[str, int]:
    units = {**UNITS, **function.family.units}
    largest: dict[str, int] = {}
    for case in cases:
        for name, sizes in function.family.facts(case).items():
            if isinstance(sizes, list):
                unit = units.get(name, name)
                largest[unit] = max(largest.get(unit, 0), *sizes)
    return largest


def _sizes(function: Function[Any], case: Any) -> str:
    return ", ".join(f"{n:,} {unit}" for unit, n in _largest(function, [case]).items() if n > 1)
