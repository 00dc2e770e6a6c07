"""The report as text."""

from __future__ import annotations

import itertools
import textwrap
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from emverify.checker import notation
from emverify.checker.signatures import SIGNATURES

if TYPE_CHECKING:
    from emverify.checker.report import Check, Counterexample, Finding, Report

WIDEST, LONGEST_TEST = 400, 3000
GROSS = 0.01  # errors from this size up keep the order in which they were found


def render(report: Report) -> str:
    return f"{_printable(report.title)}\n\n{notation.table(grid(report))}\n\n{details(report)}"


def grid(report: Report) -> list[list[str]]:
    """A row for each function and a column for each regime."""
    cells = {(check.name, check.regime): _cell(check) for check in report.checks}
    cells |= {(p.name, "proof"): p.status.replace("refuted", "REFUTED") for p in report.proofs}
    names, regimes = (list(dict.fromkeys(keys)) for keys in zip(*cells, strict=True))
    return [
        ["", *regimes],
        *([name, *(cells.get((name, r), "") for r in regimes)] for name in names),
    ]


def _cell(check: Check) -> str:
    return "too slow" if check.too_slow else check.status.replace("failed", "FAILED")


def details(report: Report) -> str:
    notes = [f"Note: {note}" for note in report.notes]
    blocks = [*_faults(report), *_remarks(report), *_coverage(report), *_proofs(report)]
    blocks += [*notes, verdict(report)]
    return _printable("\n\n".join(blocks))


def _faults(report: Report) -> Iterator[str]:
    """Each cause once, with all the checks that it breaks. Small errors come last."""
    causes: dict[object, list[tuple[Check, Finding]]] = {}
    for check in report.checks:
        for finding in check.findings if check.status == "failed" else ():
            example, family = finding.counterexample, SIGNATURES[finding.name].family
            cause = finding.diagnosis or (example.difference if example.got is None else finding)
            key = family, cause
            causes.setdefault(key, []).append((check, finding))
    for pairs in sorted(causes.values(), key=lambda pairs: -min(pairs[0][1].size, GROSS)):
        first = pairs[0][1]
        diagnosis = [f"Diagnosis: {first.diagnosis}."] if first.diagnosis else []
        places = [finding.location.text for _, finding in pairs if finding.location][:1]
        body = "\n\n".join(
            [*diagnosis, *places, *_counterexample(first.name, first.counterexample)]
        )
        yield f"FAILED {_places([check for check, _ in pairs])}\n\n{_indent(body)}"


def _places(checks: list[Check]) -> str:
    regimes: dict[str, list[str]] = {}
    for check in checks:
        regimes.setdefault(check.name, []).append(check.regime)
    return ", ".join(f"{name} ({', '.join(dict.fromkeys(r))})" for name, r in regimes.items())


def _counterexample(name: str, example: Counterexample) -> Iterator[str]:
    def inputs(arguments: dict[str, Any]) -> str:
        return _assignments({n: notation.source(v, arrays=False) for n, v in arguments.items()})

    if calls := example.earlier_calls:
        yield f"After {_count(len(calls), 'earlier call')}, the last with\n{inputs(calls[-1])}"
    yield f"Counterexample for {name}\n{inputs(example.arguments)}"
    if example.got:
        yield f"Got\n{_assignments(example.got)}"
    yield f"Exact\n{_assignments(example.exact)}"
    yield f"{'First difference' if example.got else 'What happened'}: {example.difference}"
    if example.working:
        yield f"Worked through\n{_indent(example.working)}"
    if len(example.test) <= LONGEST_TEST:
        yield f"A test that fails until this is fixed\n\n{_indent(example.test.rstrip())}"
    else:
        yield "The test for this is too long to show. Use --tests FILE, or the report's .tests."


def _assignments(values: dict[str, Any]) -> str:
    lines = (f"{name} = {_bare(value)}" for name, value in values.items())
    return _indent("\n".join(x if len(x) <= WIDEST else f"{x[:WIDEST]} …" for x in lines))


def _bare(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{notation.label(k)}: {_bare(v)}" for k, v in value.items()) + "}"
    return f"[{', '.join(map(_bare, value))}]" if isinstance(value, list) else str(value)


def _remarks(report: Report) -> Iterator[str]:
    headings = {
        "limit": "Limits, on input beyond the textbook algorithm's range (--strict fails on them)",
        "expected": "Expected failures",
        "skipped": "Skipped",
    }
    broken = {c.name for c in report.checks if (c.regime, c.status) == ("ordinary", "failed")}
    for status, heading in headings.items():
        remarks: dict[str, list[Check]] = {}
        for check in report.checks:
            if check.status == status and not (status == "limit" and check.name in broken):
                for remark in _reasons(check):
                    remarks.setdefault(remark, []).append(check)
        lines = [_wrap(f"{_places(checks)}: {remark}") for remark, checks in remarks.items()]
        yield from ["\n".join([heading, *lines])] if lines else []


def _reasons(check: Check) -> list[str]:
    """The declared reason, or else the causes that are not shown elsewhere."""
    own = [finding for finding in check.findings if finding.regime == check.regime]
    found = [finding.diagnosis or finding.counterexample.difference for finding in own]
    return [check.reason] if check.reason else found


def _coverage(report: Report) -> Iterator[str]:
    passed = [check for check in report.checks if check.status == "passed"]
    lines = []
    for name in dict.fromkeys(check.name for check in passed):
        own = [check for check in passed if check.name == name]
        largest = {unit: max(check.sizes[unit] for check in own) for unit in own[0].sizes}
        sizes = ", ".join(f"{size:,} {unit}" for unit, size in largest.items() if size > 1)
        cases, error = sum(c.cases for c in own), max(c.largest_error for c in own)
        lines.append(f"{name}: {cases} cases, up to {sizes}; largest relative error {error:.1e}")
    for family, checks in itertools.groupby(passed, lambda check: SIGNATURES[check.name].family):
        kinds = dict.fromkeys(kind for check in checks for kind in check.kinds)
        lines.append(f"Kinds of {family} input: {', '.join(kinds)}")
    if passed:
        yield "\n".join(["Covered by the checks that passed", *map(_wrap, lines)])


def _proofs(report: Report) -> Iterator[str]:
    lines = []
    for proof in report.proofs:
        if proof.scope:
            claim, *shapes = proof.scope.split("; ")
            lines += [_wrap(f"{proof.name} is proved for {claim}:")]
            lines += [_indent(_wrap(shape)) for shape in shapes]
        elif proof.reason:
            lines.append(_wrap(f"{proof.name} is unknown: {proof.reason}"))
        elif proof.branch or proof.closed_forms:
            branch = f" beyond the branch in {proof.branch}" if proof.branch else ""
            lines.append(_wrap(f"{proof.name} is refuted{branch}."))
        if forms := proof.closed_forms:
            text = "For {data}, it computes {entry} as\n  {got}\nand the definition is\n  {right}"
            lines.append(_indent(_indent(text.format(**forms))))
    if lines:
        yield "\n".join(["On symbols", *lines])


def verdict(report: Report) -> str:
    """The last line: what was found, and all that was left out."""
    statuses = Counter("too slow" if c.too_slow else c.status for c in report.checks)
    tally = ", ".join(f"{count} {status}" for status, count in statuses.items())
    declared = "".join(f", {n}={value!r}" for n, value in report.conventions.declared().items())
    reservations = list(_reservations(report))
    line = f"{_headline(report, bool(reservations))}: {tally} (seed {report.seed}{declared})."
    return " ".join([line, *reservations])


def _headline(report: Report, has_reservations: bool) -> str:
    statuses = {check.status for check in report.checks}
    if not report.ok:
        findings = (
            f for check in report.checks if check.status == "failed" for f in check.findings
        )
        return "The call does not fit" if all(f.is_mismatch for f in findings) else "Fault found"
    if "expected" in statuses:
        return "No new fault found"
    if "skipped" in statuses or "passed" not in statuses:
        return "No fault found"
    return "Verified within bounds" if has_reservations else "Verified"


def _reservations(report: Report) -> Iterator[str]:
    if report.rtol:
        yield f"Errors up to rtol={report.rtol:g} were set aside."
    if report.domain:
        yield f"Input outside the domain {report.domain.declared()!r} was left out."
    if not report.ok:
        return
    if ranges := dict.fromkeys(check.within for check in report.checks if check.within):
        yield f"It holds for {', and for '.join(ranges)}."
    if left_out := dict.fromkeys(what for check in report.checks for what in check.left_out):
        yield f"Left out: {'; '.join(left_out)}."
    if slow := [check for check in report.checks if check.too_slow]:
        yield f"{_places(slow)} not checked: too slow."
    tried = {check.name for check in report.checks if check.cases}
    if never := dict.fromkeys(check.name for check in report.checks if check.name not in tried):
        yield f"Never tried: {', '.join(never)}."


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def _wrap(line: str) -> str:
    return textwrap.fill(line, 100, initial_indent="  ", subsequent_indent="    ")


def _indent(block: str) -> str:
    return textwrap.indent(block, "  ")


def _printable(block: str) -> str:
    """Escape control characters, which the checked code's messages may hold."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in block)
