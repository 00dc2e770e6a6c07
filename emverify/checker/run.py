"""Take each function through its regimes, and give each check its status."""

import importlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from emverify.checker.cases import REGIMES
from emverify.checker.causes import Cause, explain
from emverify.checker.conventions import Conventions, require
from emverify.checker.counterexample import describe
from emverify.checker.deck import Deck
from emverify.checker.function import Function
from emverify.checker.report import Check, Finding, Report, Status
from emverify.checker.running.contents import PARAMETERS
from emverify.checker.running.subjects import Subject
from emverify.checker.search import Search

MODULES = {
    "hmm": "hmm.functions",
    "pcfg": "pcfg.functions",
    "bleu": "metrics.bleu",
    "perplexity": "metrics.perplexity",
}


def function_named(
    name: str, parameters: tuple[str, ...], conventions: Conventions
) -> Function[Any]:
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
        stale = [
            c for c in checks if c.status == "passed" and f"{c.name}:{c.regime}" in self.expected
        ]
        notes = (f"{c.name}:{c.regime} is marked as expected to fail, but passed." for c in stale)
        every_note = (*self.subject.contents.notes, *notes)
        return Report(self.subject.title, checks, self.conventions, self.deck.seed, every_note)

    def checks(self, name: str) -> Iterator[Check]:
        function = function_named(name, self.subject.contents.functions[name], self.conventions)
        search, known = Search(function, self.subject, self.deck), list[Cause]()
        for regime in self.regimes:
            if reason := _reason(self.skip, name, regime) or "an earlier call hung" * search.hung:
                yield Check(name, regime, "skipped", reason=reason)
            else:
                yield self._check(search, regime, known)

    @np.errstate(all="ignore")
    def _check(self, search: Search, regime: str, known: list[Cause]) -> Check:
        """`known` gains the new causes. An excused one is left out, lest it hide a later one."""
        name, trials = search.function.name, search.run(regime)
        if not trials:
            return Check(name, regime, "skipped", reason="no case fits the declared precision")
        excuse = _reason(self.expected, name, regime)
        status: Status = "expected" if excuse else "failed"
        status = "limit" if regime == "extreme" and not self.strict else status
        causes = explain(search, regime, trials, known, shrink=status != "limit")
        known += causes if status == "failed" else []
        sizes = [trial.case.sizes for trial in trials]
        return Check(
            name,
            regime,
            status if causes else "passed",
            cases=len(trials),
            findings=tuple(self._finding(search, cause) for cause in causes),
            reason=excuse if causes else None,
            largest_error=max((t.verdict.error for t in trials if not t.symptom), default=0.0),
            kinds=search.kinds(trials),
            sizes={unit: max(size[unit] for size in sizes) for unit in sizes[0]},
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
