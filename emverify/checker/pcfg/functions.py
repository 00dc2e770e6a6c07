"""The contracts of the two PCFG functions, and their known variants."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from emverify.checker import likelihood, notation
from emverify.checker.cases import Kind
from emverify.checker.diagnosis import predicting
from emverify.checker.expected import Numbers
from emverify.checker.function import Function, Pattern, Trial, Variant
from emverify.checker.layouts import Arrays, Rule, Rules
from emverify.checker.pcfg import generate
from emverify.checker.pcfg.case import Grammar, PCFGCase
from emverify.checker.pcfg.oracle import Chart
from emverify.checker.step import Change, Step, StepFunction

Failures = list[Trial[PCFGCase]]
ITERATION = 10_000  # a cycle may be solved by iteration, which is allowed this many more roundings


def _started(start: Callable[[Grammar], str]) -> Callable[[PCFGCase], PCFGCase]:
    def change(case: PCFGCase) -> PCFGCase:
        symbol = start(case.grammar)
        known = symbol in case.grammar.totals
        return replace(case, grammar=Grammar(case.grammar.weights, symbol)) if known else case

    return change


def _words(change: Callable[[Any], Any]) -> Callable[[PCFGCase], PCFGCase]:
    return lambda case: replace(case, sentences=tuple(map(change, case.sentences)))


INPUTS = {
    "the first rule's left side is taken as the start symbol": _started(
        lambda g: next(iter(g.totals))
    ),
    "S is taken as the start symbol": _started(lambda _: "S"),
    "the children of a rule are swapped": _words(lambda sentence: sentence[::-1]),
    "the last word is left out": _words(lambda sentence: sentence[:-1]),
    "words are lowercased": _words(lambda sentence: tuple(map(str.lower, sentence))),
}
FACTORS: dict[str, Callable[[Rule], float]] = {
    "rules that yield a word get no counts": lambda rule: len(rule[1]) != 1,
    "rules with two children get no counts": lambda rule: len(rule[1]) != 2,
    "rules with two children are counted twice": lambda rule: len(rule[1]),
}


def _when(feature: str, test: Callable[[PCFGCase], Any]) -> Pattern:
    return Pattern(f"it fails whenever {feature}", lambda trial: bool(test(trial.case)))


def _only(feature: str, test: Callable[[Rule, float], bool]) -> Pattern:
    def applies(trial: Trial[PCFGCase]) -> bool:
        return any(test(rule, weight) for rule, weight in trial.case.grammar.weights.items())

    return Pattern(f"it fails only on grammars with {feature}", applies, exceptions=math.inf)


PATTERNS = [
    _when("a sentence has only one word", lambda case: 1 in map(len, case.sentences)),
    _when("a sentence has no parse", lambda case: case.log_likelihood == -math.inf),
    _when("there is more than one sentence", lambda case: len(case.sentences) > 1),
    _only("a rule of probability 0", lambda _, weight: weight == 0),
    _only("an empty rule", lambda rule, _: not rule[1]),
]


class PCFGFunction(Function[PCFGCase]):
    @property
    def kinds(self) -> dict[str, list[Kind[PCFGCase]]]:
        return generate.KINDS[self.conventions.grammars]

    def regime(self, case: PCFGCase) -> str:
        beyond = -math.inf < case.log_likelihood < -self.conventions.precision.depth
        return "extreme" if beyond else "ordinary"

    def terms(self, case: PCFGCase) -> int:
        general = self.conventions.grammars == "general" and self.conventions.dtype == "float64"
        cyclic = general and any(chart.forest.grammar.is_cyclic for chart in case.charts)
        return case.terms + ITERATION * cyclic

    def working(self, case: PCFGCase) -> str:
        return "\n".join(filter(None, map(_tables, case.charts[:3])))

    def patterns(self, failures: Failures) -> Iterator[Pattern]:
        yield likelihood.underflow(self.conventions)
        yield from PATTERNS if len(failures) > 5 else PATTERNS[:3]


class LogLikelihood(PCFGFunction):
    def select(self, case: PCFGCase) -> PCFGCase:
        return replace(case, sentences=case.sentences[:1]) if len(case.sentences) > 1 else case

    def layout(self, case: PCFGCase) -> Arrays:
        return likelihood.LAYOUT

    def expect(self, case: PCFGCase) -> Numbers:
        return likelihood.expected(case.log_likelihood, self.terms(case), self.conventions)

    def exact(self, case: PCFGCase) -> Sequence[Any] | None:
        found = case.charts[0].exactly()
        return found and likelihood.closed_form(found[0], self.conventions)

    def variants(self, failures: Failures) -> Iterator[Variant]:
        yield from likelihood.variants(failures)
        if failures[0].case.work <= self.patience:
            message = "this scores the best tree alone, not the sum over trees"
            yield predicting(message, lambda case: case.charts[0].best()[0])
            for message, change in INPUTS.items():
                yield predicting(message, partial(lambda f, case: f(case).log_likelihood, change))


class EMStep(PCFGFunction, StepFunction[PCFGCase]):
    def layout(self, case: PCFGCase) -> Rules:
        return Rules(tuple(case.grammar.weights))

    def step(self, case: PCFGCase) -> Step | None:
        if case.log_likelihood == -math.inf:
            return None
        oracle = case.grammar.oracle
        old = np.array(list(oracle.probabilities.values()))
        counts = np.asarray(sum(oracle[sentence].counts for sentence in case.sentences))
        _, rows = np.unique([left for left, _ in oracle.probabilities], return_inverse=True)
        parts = np.full(len(old), "rules")
        return Step(old, counts, rows, parts, self.prior(old, parts), np.zeros(len(old), bool))

    def expect(self, case: PCFGCase) -> Numbers | None:
        if (step := self.step(case)) is None:
            return None
        precision, depth = self.conventions.precision, -case.log_likelihood
        return step.expected(
            lambda logs: precision.rounding(self.terms(case), depth + abs(logs)),
            precision.underflow(depth),
        )

    def exact(self, case: PCFGCase) -> Sequence[Any] | None:
        step, found = self.step(case), [case.grammar.oracle[s].exactly() for s in case.sentences]
        if step is None or not all(found):
            return None
        return step.exactly(sum(uses / p for p, uses in filter(None, found)))

    def changes(self, case: PCFGCase) -> Iterator[tuple[str, Change]]:
        yield from super().changes(case)
        yield "only the best tree is counted: this is Viterbi training", _hard
        for message, change in INPUTS.items():
            yield message, partial(self._misread, change)
        for message, factor in FACTORS.items():
            yield message, partial(_scaled, factor)

    def _misread(self, change: Callable[[PCFGCase], PCFGCase], case: PCFGCase, _: Step) -> Any:
        step = self.step(change(case))
        return step and step.new


FUNCTIONS = {"pcfg_log_likelihood": LogLikelihood, "pcfg_em_step": EMStep}


def _hard(case: PCFGCase, step: Step) -> Any:
    return step.after(np.asarray(sum(case.grammar.oracle[s].best()[1] for s in case.sentences)))


def _scaled(factor: Callable[[Rule], float], case: PCFGCase, step: Step) -> Any:
    return step.after(step.counts * [factor(rule) for rule in case.grammar.weights])


def _tables(chart: Chart) -> str:
    rows = chart.tables()
    return notation.table([["symbol", "words", "inside", "outside"], *rows[:30]]) if rows else ""
