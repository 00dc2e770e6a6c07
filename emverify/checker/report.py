"""What a run of the checker found, as plain data."""

import html
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from emverify.checker import notation, text
from emverify.checker.conventions import Conventions
from emverify.checker.domain import Domain

Status = Literal["passed", "failed", "limit", "expected", "skipped"]


@dataclass(frozen=True, eq=False)
class Counterexample:
    """The smallest failing input that was found. `got` is None if no usable answer came back."""

    arguments: dict[str, Any]
    earlier_calls: tuple[dict[str, Any], ...]  # the calls that must come first for it to fail
    got: dict[str, Any] | None
    exact: dict[str, Any]
    difference: str
    working: str
    test: str

    def to_dict(self) -> dict[str, Any]:
        return {
            "input": notation.data(self.arguments),
            "earlier_calls": notation.data(list(self.earlier_calls)),
            "got": notation.data(self.got, fractions=False),
            "exact": notation.data(self.exact, fractions=False),
            "difference": self.difference,
            "working": self.working,
            "test": self.test,
        }


@dataclass(frozen=True)
class Location:
    """Where the checked code first goes wrong. `variable` is None on a line that sets none."""

    file: str
    line: int
    variable: str | None
    text: str  # which tables are right, and the first wrong entry beside its right value

    def to_dict(self) -> dict[str, Any]:
        return {"file": self.file, "line": self.line, "variable": self.variable}


@dataclass(frozen=True, eq=False)
class Finding:
    """One cause of failure. Every check that it breaks refers to the same object."""

    name: str
    regime: str
    counterexample: Counterexample
    diagnosis: str | None
    size: float  # the largest error that it makes, as a share of its table's largest entry
    is_mismatch: bool  # the adapter is at fault, and not the code
    location: Location | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            "counterexample": self.counterexample.to_dict(),
            "diagnosis": self.diagnosis,
            "location": self.location and self.location.to_dict(),
            "size": self.size,
        }


@dataclass(frozen=True)
class Check:
    """One function in one regime. `largest_error` is relative, over the cases that passed.

    `findings` are in the order of their size. A limit has the range `within` which the code holds.
    """

    name: str
    regime: str
    status: Status
    cases: int = 0
    findings: tuple[Finding, ...] = ()
    reason: str | None = None
    largest_error: float = 0.0
    kinds: tuple[str, ...] = ()
    sizes: dict[str, int] = field(default_factory=dict)
    left_out: tuple[str, ...] = ()
    within: str | None = None
    too_slow: bool = False  # why it was skipped

    @property
    def counterexample(self) -> Counterexample | None:
        return self.findings[0].counterexample if self.findings else None

    @property
    def diagnosis(self) -> str | None:
        return self.findings[0].diagnosis if self.findings else None

    @property
    def location(self) -> Location | None:
        return self.findings[0].location if self.findings else None

    def to_dict(self) -> dict[str, Any]:
        first, *others = [finding.to_dict() for finding in self.findings] or [{}]
        earlier = [f.regime for f in self.findings[:1] if f.regime != self.regime]
        return {
            "name": self.name,
            "regime": self.regime,
            "status": self.status,
            "cases": self.cases,
            "counterexample": first.get("counterexample"),
            "diagnosis": self.diagnosis,
            "location": first.get("location"),
            "same_cause_as": next(iter(earlier), None),
            "other_findings": others,
            "reason": self.reason,
            "left_out": list(self.left_out),
            "largest_error": self.largest_error,
            "covered": {"kinds": list(self.kinds), "largest": self.sizes},
        }


@dataclass(frozen=True)
class FunctionProof:
    """One function, run on symbols. It is proved within the `scope`, or unknown for the `reason`.

    A refutation may have the line of the `branch` that leads to it, and its `closed_forms`.
    """

    name: str
    status: Literal["proved", "refuted", "unknown"]
    scope: str | None = None
    reason: str | None = None
    branch: str | None = None
    closed_forms: dict[str, str] | None = None  # entry, data, got and right


@dataclass(frozen=True, repr=False)
class Report:
    """The checks of one run. It is true if `ok`, and prints as the command line's report."""

    title: str
    checks: tuple[Check, ...]
    conventions: Conventions
    seed: int
    notes: tuple[str, ...] = ()
    domain: Domain = field(default_factory=Domain)
    rtol: float = 0.0
    proofs: tuple[FunctionProof, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether no check failed."""
        return all(check.status != "failed" for check in self.checks)

    @property
    def tests(self) -> str:
        """A test for each cause of failure: a pytest file, or a script in R or Octave."""
        failed = [check for check in self.checks if check.status == "failed"]
        findings = dict.fromkeys(finding for check in failed for finding in check.findings)
        parts = [finding.counterexample.test.split("\n\n\n") for finding in findings]
        imports = dict.fromkeys(block for head, _ in parts for block in head.split("\n\n"))
        return "\n\n".join(["\n".join(imports) + "\n", *(body for _, body in parts)])

    def to_dict(self) -> dict[str, Any]:
        return {
            "ok": self.ok,
            "checks": [check.to_dict() for check in self.checks],
            "proofs": [asdict(proof) for proof in self.proofs],
            "seed": self.seed,
            "conventions": notation.data(self.conventions.declared(), fractions=False),
            "domain": self.domain.declared(),
            "rtol": self.rtol,
            "verdict": text.verdict(self),
            "notes": list(self.notes),
        }

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return text.render(self)

    def _repr_html_(self) -> str:
        head, *rows = [[html.escape(cell) for cell in row] for row in text.grid(self)]
        lines = ["".join(f"<th>{cell}</th>" for cell in head)]
        lines += ["".join(f"<td>{cell}</td>" for cell in row) for row in rows]
        table = "".join(f"<tr>{line}</tr>" for line in lines)
        return f"<table>{table}</table><pre>{html.escape(text.details(self))}</pre>"
