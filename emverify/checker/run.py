"""Take each function through its regimes, and give each check its status."""

import importlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from emverify.checker.cases import REGIMES
from emverify.checker.conventions import Conventions, require
from emverify.checker.counterexample import describe
from emverify.checker.function import Function
from emverify.checker.report import Check, Finding, Report, Status
from emverify.checker.running.contents import PARAMETERS
from emverify.checker.running.subjects import Subject
from emverify.checker.search import Cause, Deck, Search

MODULES = {
    "hmm": "hmm.functions",
    "pcfg": "pcfg.functions",
    "bleu": "metrics.bleu",
    "perplexity": "metrics.perplexity",
}


def function_named(name: str, parameters: tuple[str, ...], conventions: Conventions) -> Function[Any]:
    """Load one family alone, so that checking an HMM does not wait for sympy."""
    module = importlib.import_module(f"emverify.checker.{MODULES[name.partition('_')[0]]}")
    function: Function[Any] = module.FUNCTIONS[name](name, parameters, conventions)
    return function


@dataclass
class Run:
    """`expected` and `skip` map "function" or "function:regime" to a reason."""

    subject: Subject
    conventions: Conventions
    deck: Deck
    regimes: tuple[str, ...]
    strict: bool
    expected: Mapping[str, str]
    skip: Mapping[str, str]
    findings: dict[Cause, Finding] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for key, reason in (*self.expected.items(), *self.skip.items()):
            name, _, regime = str(key).partition(":")
            require("a function", name, PARAMETERS)
            require("a regime", regime or REGIMES[0], REGIMES)
            if not (isinstance(reason, str) and reason.strip()):
                raise ValueError(f"{key} needs a reason")

    def report(self) -> Report:
        checks = tuple(c for name in self.subject.contents.functions for c in self.checks(name))
        if not any(check.cases for check in checks):
            raise ValueError("every check was skipped, so nothing was checked")
        stale = [c for c in checks if c.status == "passed" and f"{c.name}:{c.regime}" in self.expected]
        notes = (f"{c.name}:{c.regime} is marked as expected to fail, but passed." for c in stale)
        every_note = (*self.subject.contents.notes, *notes)
        return Report(self.subject.title, checks, self.conventions, self.deck.seed, every_note)

    def checks(self, name: str) -> Iterator[Check]:
        function = function_named(name, self.subject.contents.functions[name], self.conventions)
        search = Search(function, self.subject, self.deck)
        for regime in self.regimes:
            reason = _reason(self.skip, name, regime) or "an earlier call hung" * search.hung
            with np.errstate(all="ignore"):
                check = Check(name, regime, "skipped", reason=reason) if reason else None
                check = check or self._check(search, regime)
            yield check

    def _check(self, search: Search, regime: str) -> Check:
        name, trials = search.function.name, search.run(regime)
        excuse = _reason(self.expected, name, regime)
        status: Status = "expected" if excuse else "failed"
        status = "limit" if regime == "extreme" and not self.strict else status
        known = list(search.causes)
        causes = search.explain(regime, trials, shrink=status != "limit")
        if status != "failed":  # an excused failure must not hide a later one
            search.causes = known
        passes = [trial for _, trial in trials if not trial.symptom]
        units = trials[0][1].case.sizes if trials else {}
        return Check(
            name,
            regime,
            status if causes else "passed" if trials else "skipped",
            cases=len(trials),
            findings=tuple(self._finding(search, cause) for cause in causes),
            reason=(excuse if causes else None) if trials else "no case fits the precision",
            largest_error=max((trial.verdict.error for trial in passes), default=0.0),
            kinds=tuple(dict.fromkeys(kind.name for kind, _ in trials)),
            sizes={unit: max(trial.case.sizes[unit] for _, trial in trials) for unit in units},
        )

    def _finding(self, search: Search, cause: Cause) -> Finding:
        if cause not in self.findings:
            name = search.function.name
            twins = sum((f.name, f.regime) == (name, cause.regime) for f in self.findings.values())
            label = f"{name}_{cause.regime}" + f"_{twins + 1}" * bool(twins)
            example = describe(search.function, cause, self.subject.import_line(name), label)
            diagnosis = cause.diagnosis.message if cause.diagnosis else None
            self.findings[cause] = Finding(name, cause.regime, example, diagnosis)
        return self.findings[cause]


def _reason(reasons: Mapping[str, str], name: str, regime: str) -> str | None:
    return reasons.get(f"{name}:{regime}") or reasons.get(name)
