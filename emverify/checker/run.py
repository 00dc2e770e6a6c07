"""Take each function through its regimes, and give each check its status."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from emverify.checker import counterexample
from emverify.checker.conventions import Conventions, require
from emverify.checker.diagnosis import domains, patterns
from emverify.checker.diagnosis.causes import Cause, causes
from emverify.checker.domain import Domain
from emverify.checker.family import Family, Function, Trial, load_family
from emverify.checker.marks import Marks
from emverify.checker.proving import REFUTING, Proving
from emverify.checker.report import Check, Finding, Report, Status
from emverify.checker.search.deck import Deck
from emverify.checker.search.trials import Round, Search
from emverify.checker.signatures import PARTS, SIGNATURES
from emverify.checker.subjects.subject import Subject
from emverify.checker.text import GROSS

UNITS = {"length": "words", "words": "word types", "sequences": "sentences", "max_order": "orders"}
BEYOND = "it fails where weights lie further apart than floats can hold, as the textbook does"


@dataclass(kw_only=True)
class Run:
    subject: Subject
    conventions: Conventions
    domain: Domain
    deck: Deck
    regimes: tuple[str, ...]
    strict: bool
    rtol: float
    expected: Marks
    skip: Marks
    proof: bool = True
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        for part in self.conventions.parts() if self.subject.contents.own is None else ():
            require("fixed" if part in self.conventions.fixed else "a part of prior", part, PARTS)

    @cached_property
    def functions(self) -> list[Function[Any]]:
        return list(map(self._function, self.subject.contents.functions))

    def _function(self, name: str) -> Function[Any]:
        signature, options = SIGNATURES[name], self.subject.contents.functions[name]
        if signature.family == "own":
            family, conventions = self._own_family, self.conventions
        else:
            family = load_family(signature.family)
            foreign = [part for part in self.conventions.parts() if part not in family.parts]
            conventions = self.conventions.without(foreign)
        if len(conventions.forms) > 1 and "covs" in signature.parameters and not options:
            raise ValueError(f"for several forms of covariance, {name} must take covariance_type")
        language = self.subject.language
        return Function(
            name, signature, family, conventions, self.domain, options, self.rtol, language
        )

    @cached_property
    def _own_family(self) -> Family[Any]:
        from emverify.checker.families.own import own_family

        assert self.subject.contents.own is not None
        return own_family(self.subject.contents.own, self.conventions)

    @cached_property
    def _proving(self) -> Proving:
        return Proving(len(self.functions), self.deck.thorough)

    def regimes_of(self, function: Function[Any]) -> list[str]:
        kinds = function.verb.kinds(function.family.kinds(function.conventions))
        return [regime for regime in self.regimes if kinds.get(regime)]

    @np.errstate(all="ignore")
    def report(self) -> Report:
        checks = tuple(check for function in self.functions for check in self._checks(function))
        if not any(check.cases or check.status == "failed" for check in checks):
            why = "; ".join(dict.fromkeys(check.reason for check in checks if check.reason))
            raise ValueError(f"nothing was checked: {why or 'no regime applies'}")
        notes = (*self.subject.contents.notes, *dict.fromkeys(self.notes))
        return Report(
            self.subject.title,
            checks,
            self.conventions,
            self.deck.seed,
            notes,
            self.domain,
            self.rtol,
            tuple(self._proving.proofs),
        )

    def _checks(self, function: Function[Any]) -> Iterator[Check]:
        name, search = function.name, Search(function, self.subject, self.deck)
        rounds = search.rounds
        marked = any(self.expected.reason(name, regime) for regime in self.regimes)
        for regime in self.regimes_of(function):
            if not (self.skip.reason(name, regime) or search.hung):
                search.run(regime, exhaustive=marked)
        if self.proof:
            self._proving.add(search, marked=marked)
        failures = {regime: self._failures(found) for regime, found in rounds.items()}
        failures = {regime: trials for regime, trials in failures.items() if trials}
        found = sorted(causes(search, failures), key=self._rank) if failures else []
        findings = dict(zip(found, counterexample.findings(search, found), strict=True))
        excuses = self.expected.excuses(name, found)
        if any(cause not in excuses and not cause.is_mismatch for cause in found):
            self._suggest_domain(search, failures)
        for regime in self.regimes_of(function):
            if regime not in rounds:
                yield Check(
                    name,
                    regime,
                    "skipped",
                    reason=self.skip.reason(name, regime) or "an earlier call hung",
                )
                continue
            own = [cause for cause in found if regime in cause.regimes]
            excused = {c: excuses[c][regime] for c in own if regime in excuses.get(c, ())}
            new = [findings[cause] for cause in own if cause not in excused]
            yield self._check(
                search, regime, rounds[regime], new, {findings[c]: r for c, r in excused.items()}
            )

    def _failures(self, found: Round) -> list[Trial[Any]]:
        return [t for t in found.trials if t.symptom] + (found.limits if self.strict else [])

    def _rank(self, cause: Cause) -> tuple[float, int, float]:
        return -min(cause.size, GROSS), self.regimes.index(cause.regimes[0]), -cause.size

    def _suggest_domain(self, search: Search, failures: Mapping[str, list[Trial[Any]]]) -> None:
        regime, trials = next(iter(failures.items()))
        if search.rounds[regime].kinds.get(trials[0]) == REFUTING:  # no sample has shown it
            return
        if regime in ("ordinary", "boundary") and (
            domain := domains.right_part(search, trials, regime)
        ):
            line = self.subject.language.declaration("DOMAIN", domain.declared())
            self.notes.append(
                f"{search.function.name} is right on a part of the {regime} input. If it is meant"
                f" for that part alone, declare it: {line}"
            )

    def _check(
        self,
        search: Search,
        regime: str,
        found: Round,
        new: list[Finding],
        excused: dict[Finding, str],
    ) -> Check:
        function, name = search.function, search.function.name
        covered = [t for t in found.trials if not (t.symptom or t.verdict.drifts)]
        status: Status = "passed"
        findings, reason = new, None
        if new:
            status = "failed"
            self._note_marks(name, regime, excused)
        elif excused:
            status, findings, reason = "expected", list(excused), "; ".join(excused.values())
        elif found.limits:
            status, findings = "limit", counterexample.findings(search, [_limit(search, found)])
        elif found.too_slow is not None:
            status, reason = (
                "skipped",
                f"not checked: too slow on {_sizes(function, [found.too_slow])}",
            )
        elif not covered:
            status, reason = (
                "skipped",
                "every input was declined" if found.declined else "no input lies in the domain",
            )
        if status == "passed" and f"{name}:{regime}" in self.expected.given:
            self.notes.append(f"{name}:{regime} is marked as expected to fail, but passed.")
        claimed = (
            t for t in covered if t.expected.impossible or "impossible" not in found.kinds[t]
        )
        return Check(
            name,
            regime,
            status,
            cases=len(found.kinds) - sum(t.verdict.drifts and not t.symptom for t in found.trials),
            findings=tuple(findings),
            reason=reason,
            largest_error=max((trial.verdict.error for trial in covered), default=0.0),
            kinds=tuple(dict.fromkeys(found.kinds[trial] for trial in claimed)),
            sizes=_largest(function, [trial.case for trial in covered]),
            left_out=tuple(_left_out(function, found, status)),
            within=function.family.reach.format(f"1e{function.conventions.precision.decades}")
            if status == "limit"
            else None,
        )

    def _note_marks(self, name: str, regime: str, excused: dict[Finding, str]) -> None:
        if self.expected.reason(name, regime):
            known = "one cause" if excused else "none of the causes found"
            self.notes.append(
                f"The expected failure of {name} excuses {known}."
                " Give a list with a reason for each cause that you know."
            )


def _limit(search: Search, found: Round) -> Cause:
    first, *_ = found.limits
    pattern = patterns.shared(search.function, [first], []) if first.verdict.drifts else None
    return Cause(first, ["extreme"], pattern.message if pattern else BEYOND)


def _left_out(function: Function[Any], found: Round, status: Status) -> Iterator[str]:
    yield from (f"inputs that the code declined ({reason})" for reason in found.declined)
    if found.too_slow is not None and status != "skipped":
        yield f"inputs from {_sizes(function, [found.too_slow])} up, on which it is too slow"
    if drifting := [t.case for t in found.trials if t.verdict.drifts and not t.symptom]:
        least = min(max(function.family.facts(case)["length"]) for case in drifting)
        rounding = f"{function.conventions.dtype} rounding leaves too few digits"
        unit = function.family.units.get("length", "words")
        yield f"some inputs of {least:,} {unit} or more, where {rounding}"


def _largest(function: Function[Any], cases: list[Any]) -> dict[str, int]:
    largest: dict[str, int] = {}
    for case in cases:
        for name, sizes in function.family.facts(case).items():
            if isinstance(sizes, list):
                unit = {**UNITS, **function.family.units}.get(name, name)
                largest[unit] = max(largest.get(unit, 0), *sizes)
    return largest


def _sizes(function: Function[Any], cases: list[Any]) -> str:
    return ", ".join(f"{n:,} {unit}" for unit, n in _largest(function, cases).items() if n > 1)
