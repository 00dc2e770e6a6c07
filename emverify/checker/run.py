"""Take each function through its regimes, and give each check its status."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from emverify.checker import counterexample, coverage
from emverify.checker.conventions import Conventions, require
from emverify.checker.diagnosis import domains, patterns
from emverify.checker.diagnosis.causes import Cause
from emverify.checker.diagnosis.inquiry import causes
from emverify.checker.domain import Domain
from emverify.checker.family import Family, Function, Trial, load_family
from emverify.checker.marks import Marks
from emverify.checker.proving import REFUTING, Proving
from emverify.checker.report import Check, Finding, Report
from emverify.checker.search.deck import Deck
from emverify.checker.search.trials import Round, Search
from emverify.checker.signatures import PARTS, SIGNATURES
from emverify.checker.subjects.subject import Subject
from emverify.checker.text import GROSS

BEYOND = "it fails where weights lie further apart than floats can hold, as the textbook does"


@dataclass(kw_only=True)
class Checker:
    """One run, on all the functions of a subject."""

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
        if self.subject.contents.own is not None:  # which names its own parts
            return
        for part in self.conventions.parts():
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
        search = self._searched(function)
        failures = self._failures(search)
        found = sorted(causes(search, failures), key=self._rank) if failures else []
        findings = dict(zip(found, counterexample.findings(search, found), strict=True))
        excuses = self.expected.excuses(function.name, found)
        new = [cause for cause in found if cause not in excuses and not cause.is_mismatch]
        if new and not any(cause.is_arithmetic for cause in found):
            self._suggest_domain(search, failures)
        for regime in self.regimes_of(function):
            reasons = {
                findings[cause]: excuses.get(cause, {}).get(regime)
                for cause in found
                if regime in cause.regimes
            }
            check = self._check(search, regime, reasons)
            self._note_marks(check, any(reasons.values()))
            yield check

    def _searched(self, function: Function[Any]) -> Search:
        """The function's trials in each regime, and on symbols."""
        name, search = function.name, Search(function, self.subject, self.deck)
        marked = any(self.expected.reason(name, regime) for regime in self.regimes)
        for regime in self.regimes_of(function):
            if not (self.skip.reason(name, regime) or search.hung):
                search.run(regime, exhaustive=marked)
        if self.proof:
            self._proving.add(search, marked=marked)
        return search

    def _failures(self, search: Search) -> dict[str, list[Trial[Any]]]:
        """For each regime that has any."""
        failures = {
            regime: found.failures + found.limits if self.strict else found.failures
            for regime, found in search.rounds.items()
        }
        return {regime: trials for regime, trials in failures.items() if trials}

    def _rank(self, cause: Cause) -> tuple[float, int, float]:
        return -min(cause.size, GROSS), self.regimes.index(cause.regimes[0]), -cause.size

    def _suggest_domain(self, search: Search, failures: Mapping[str, list[Trial[Any]]]) -> None:
        regime, trials = next(iter(failures.items()))
        if search.rounds[regime].kinds.get(trials[0]) == REFUTING:  # no sample has shown it
            return
        if regime not in ("ordinary", "boundary"):
            return
        if domain := domains.right_part(search, trials, regime):
            line = self.subject.language.declaration("DOMAIN", domain.declared())
            self.notes.append(
                f"{search.function.name} is right on a part of the {regime} input. If it is meant"
                f" for that part alone, declare it: {line}"
            )

    def _check(self, search: Search, regime: str, reasons: Mapping[Finding, str | None]) -> Check:
        """`reasons` has each finding that breaks the regime, and its excuse if it has one."""
        function, found = search.function, search.rounds.get(regime)
        if found is None:
            reason = self.skip.reason(function.name, regime) or "an earlier call hung"
            return Check(function.name, regime, "skipped", reason=reason)
        if not reasons and not found.limits:
            return coverage.faultless(function, regime, found)
        check = coverage.covered(function, regime, found)
        if new := tuple(finding for finding, reason in reasons.items() if reason is None):
            return replace(check, status="failed", findings=new)
        if reasons:
            reason = "; ".join(filter(None, reasons.values()))
            return replace(check, status="expected", findings=tuple(reasons), reason=reason)
        limits = counterexample.findings(search, [_limit(search, found)])
        within = function.family.reach.format(f"1e{function.conventions.precision.decades}")
        return replace(check, status="limit", findings=tuple(limits), within=within)

    def _note_marks(self, check: Check, has_excused: bool) -> None:
        """Say where an expected failure does not fit what was found."""
        name, regime = check.name, check.regime
        if check.status == "passed" and f"{name}:{regime}" in self.expected.given:
            self.notes.append(f"{name}:{regime} is marked as expected to fail, but passed.")
        if check.status == "failed" and self.expected.reason(name, regime):
            known = "one cause" if has_excused else "none of the causes found"
            self.notes.append(
                f"The expected failure of {name} excuses {known}."
                " Give a list with a reason for each cause that you know."
            )


def _limit(search: Search, found: Round) -> Cause:
    first, *_ = found.limits
    pattern = patterns.shared(search.function, [first], []) if first.verdict.drifts else None
    return Cause(first, ["extreme"], pattern.message if pattern else BEYOND)
