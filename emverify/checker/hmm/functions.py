"""The contracts of the four HMM functions."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from emverify.checker import likelihood, notation
from emverify.checker.cases import Floats, Kind
from emverify.checker.diagnosis import fitted, predicting
from emverify.checker.expected import BestPath, Numbers
from emverify.checker.function import SMALL, Function, Pattern, Trial, Variant
from emverify.checker.hmm import generate, slips
from emverify.checker.hmm.case import HMMCase
from emverify.checker.hmm.oracle import Oracle, Sentence, Trellis
from emverify.checker.layouts import Arrays
from emverify.checker.step import Change, Step, StepFunction
from formal import hmm

Failures = list[Trial[HMMCase]]


class HMMFunction(Function[HMMCase]):
    has_backward_pass = True

    @property
    def kinds(self) -> dict[str, list[Kind[HMMCase]]]:
        return generate.KINDS

    @abstractmethod
    def answer(self, oracle: Oracle, sentences: tuple[Sentence, ...]) -> Any:
        """The flattened answer to any input, also one that a variant has changed."""

    def select(self, case: HMMCase) -> HMMCase:
        one = "obs" in self.parameters and len(case.sentences) > 1
        return replace(case, sentences=case.sentences[:1]) if one else case

    def regime(self, case: HMMCase) -> str:
        depth = self.conventions.precision.depth
        if (case.depth if self.has_backward_pass else case.trellises[0].spread) > depth:
            return "extreme"
        return "large" if -math.inf < case.log_likelihood < -depth else "ordinary"

    def rounding(self, case: HMMCase, logs: Any = 0) -> Any:
        return self.conventions.precision.rounding(case.terms, abs(case.log_likelihood) + abs(logs))

    def working(self, case: HMMCase) -> str:
        return "\n".join(_tables(trellis) for trellis in case.trellises[:3])

    def misread(self, case: HMMCase) -> Iterator[tuple[str, Any]]:
        """The variants that give the right answer to another input."""
        for message, change in slips.INPUTS if case.work <= self.patience else ():
            yield message, partial(self._answer_to, change)

    def _answer_to(self, change: slips.Misreading, case: HMMCase) -> Any:
        parameters, sentences = change(case.parameters, case.sentences)
        oracle = case.model.oracle if parameters is case.parameters else Oracle(parameters)
        return self.answer(oracle, sentences) if all(sentences) else None

    def floors(self, failures: Failures) -> Iterator[Variant]:
        for message, change in slips.FLOORS if failures[0].case.work <= SMALL / 5 else ():
            predict = partial(lambda f, k, case: self._answer_to(partial(f, k), case), change)
            yield from fitted(message, predict, failures)

    def patterns(self, failures: Failures) -> Iterator[Pattern]:
        in_range = all(self.regime(trial.case) != "extreme" for trial in failures)
        if in_range and any(trial.case.length < 12 for trial in failures[1:]):
            yield likelihood.underflow(self.conventions)
        yield from slips.PATTERNS
        beyond = "it fails where the states' weights lie further apart than floats can hold"
        yield Pattern(beyond, lambda trial: self.regime(trial.case) == "extreme", True)


class LogLikelihood(HMMFunction):
    """Where rounding could cost the third digit, the case is extreme and must keep the fourth."""

    has_backward_pass = False

    @property
    def kinds(self) -> dict[str, list[Kind[HMMCase]]]:
        return generate.SINGLE if self.conventions.dtype == "float32" else generate.KINDS

    def regime(self, case: HMMCase) -> str:
        return "extreme" if self._is_endless(case) else super().regime(case)

    def patterns(self, failures: Failures) -> Iterator[Pattern]:
        drift = "rounding errors build up over a very long sentence"
        yield Pattern(drift, lambda t: self._is_endless(t.case) and t.verdict.excess < 100)
        yield from super().patterns(failures)

    def _is_endless(self, case: HMMCase) -> bool:
        return case.length * self.conventions.precision.epsilon > 1e-3

    def layout(self, case: HMMCase) -> Arrays:
        return likelihood.LAYOUT

    def answer(self, oracle: Oracle, sentences: tuple[Sentence, ...]) -> float:
        return oracle[sentences[0]].log_likelihood / math.log(self.conventions.log_base)

    def expect(self, case: HMMCase) -> Numbers:
        numbers = likelihood.expected(case.log_likelihood, case.terms, self.conventions)
        return replace(numbers, relative=1e-4, absolute=0) if self._is_endless(case) else numbers

    def exact(self, case: HMMCase) -> Sequence[Any] | None:
        return likelihood.closed_form(case.trellises[0].exactly(hmm.likelihood), self.conventions)

    def variants(self, failures: Failures) -> Iterator[Variant]:
        yield from likelihood.variants(failures)
        yield from (predicting(*variant) for variant in self.misread(failures[0].case))
        yield from self.floors(failures)
        yield from _of_trellis(slips.LIKELIHOODS)


class Posteriors(HMMFunction):
    def layout(self, case: HMMCase) -> Arrays:
        return Arrays({"posteriors": (case.length, case.model.states)})

    def answer(self, oracle: Oracle, sentences: tuple[Sentence, ...]) -> Floats:
        return oracle[sentences[0]].posteriors

    def expect(self, case: HMMCase) -> Numbers | None:
        if case.log_likelihood == -math.inf:
            return None
        values = case.trellises[0].posteriors.ravel()
        relative = self.rounding(case, np.log(np.where(values > 0, values, 1)))
        return Numbers(values, relative, self.conventions.precision.underflow(case.depth))

    def exact(self, case: HMMCase) -> Sequence[Any] | None:
        found = case.trellises[0].exactly(hmm.uses)
        return found and list(found[1].emit.T.ravel() / found[0])

    def variants(self, failures: Failures) -> Iterator[Variant]:
        yield from (predicting(*variant) for variant in self.misread(failures[0].case))
        yield from self.floors(failures)
        yield from _of_trellis(slips.POSTERIORS)


class Viterbi(HMMFunction):
    has_backward_pass = False

    def layout(self, case: HMMCase) -> Arrays:
        return Arrays({"path": (case.length,)}, case.model.states)

    def answer(self, oracle: Oracle, sentences: tuple[Sentence, ...]) -> Trellis:
        return oracle[sentences[0]]

    def expect(self, case: HMMCase) -> BestPath | None:
        if case.log_likelihood == -math.inf:
            return None
        trellis = case.trellises[0]
        magnitude = trellis.score(trellis.best_path)
        tolerance = self.conventions.precision.rounding(case.terms, magnitude)
        return BestPath(trellis.best_path, trellis.score, tolerance)

    def exact(self, case: HMMCase) -> None:
        return None

    def variants(self, failures: Failures) -> Iterator[Variant]:
        for message, other in self.misread(failures[0].case):
            yield Variant(message, partial(_is_best_for, other))
        for message, chose in slips.PATHS.items():
            yield Variant(message, partial(_chooses, chose))


class EMStep(HMMFunction, StepFunction[HMMCase]):
    def layout(self, case: HMMCase) -> Arrays:
        parts = case.parameters._asdict().items()
        return Arrays({name: part.shape for name, part in parts if part is not None})

    def regime(self, case: HMMCase) -> str:
        """A word type that does not occur gets the probability 0, which is on the boundary."""
        regime, seen = super().regime(case), set().union(*case.sentences)
        return "boundary" if regime == "ordinary" and len(seen) < case.model.words else regime

    def step(self, case: HMMCase) -> Step | None:
        return self._step(case.model.oracle, case.sentences)

    def _step(self, oracle: Oracle, sentences: tuple[Sentence, ...]) -> Step | None:
        if any(oracle[sentence].log_likelihood == -math.inf for sentence in set(sentences)):
            return None
        (n, v), old = oracle.parameters.emit.shape, oracle.parameters.flat()
        ids = np.arange(n)
        rows = np.concatenate([0 * ids, 1 + ids.repeat(n), 1 + n + ids.repeat(v), 1 + ids])[: len(old)]
        parts = np.array(["start", "trans", "emit"])[(rows + n - 1) // n]
        fixed = np.isin(parts, list(self.conventions.fixed))
        return Step(old, oracle.counts(sentences).flat(), rows, parts, self.prior(old, parts), fixed)

    def answer(self, oracle: Oracle, sentences: tuple[Sentence, ...]) -> Floats | None:
        step = self._step(oracle, sentences)
        return step and step.new

    def expect(self, case: HMMCase) -> Numbers | None:
        if (step := self.step(case)) is None:
            return None
        precision = self.conventions.precision
        numbers = step.expected(partial(self.rounding, case), precision.underflow(case.depth))
        if case.parameters.end is not None:  # it may be computed as 1 − Σ trans
            numbers.absolute[-case.model.states :] += precision.rounding(case.model.states, 0) / 16
        return numbers

    def exact(self, case: HMMCase) -> Sequence[Any] | None:
        step, emit = self.step(case), np.zeros(case.parameters.emit.shape, object)
        found = [case.model.oracle[sentence].exactly(hmm.uses) for sentence in case.sentences]
        if step is None or not all(found):
            return None
        for sentence, (p, uses) in zip(case.sentences, found, strict=True):
            np.add.at(emit.T, list(sentence), uses.emit.T / p)
        start, trans, end = (sum(uses[k] / p for p, uses in found) for k in (0, 1, 3))
        counts = np.concatenate([np.ravel(part) for part in (start, trans, emit, end)])
        return step.exactly(counts[: len(step.old)])

    def changes(self, case: HMMCase) -> Iterator[tuple[str, Change]]:
        yield from super().changes(case)
        for message, predict in self.misread(case):
            yield message, partial(lambda f, case, _: f(case), predict)
        for message, count in slips.COUNTS:
            yield message, partial(lambda f, case, step: step.after(f(case).flat()), count)
        for message, m_step in slips.M_STEPS.items():
            yield message, partial(lambda f, case, _: f(case).flat(), m_step)
        yield "two steps are taken, not one", self._twice

    def variants(self, failures: Failures) -> Iterator[Variant]:
        yield from super().variants(failures)
        yield from self.floors(failures)

    def _twice(self, case: HMMCase, step: Step) -> Floats | None:
        parts = self.layout(case).nest(list(np.where(np.isnan(step.new), step.old, step.new)))
        next_one = case.parameters._replace(**{name: np.array(p) for name, p in parts.items()})
        return self.answer(Oracle(next_one), case.sentences)


FUNCTIONS = {
    "hmm_log_likelihood": LogLikelihood,
    "hmm_posteriors": Posteriors,
    "hmm_viterbi": Viterbi,
    "hmm_em_step": EMStep,
}


def _of_trellis(variants: dict[str, Any]) -> Iterator[Variant]:
    for message, predict in variants.items():
        yield predicting(message, partial(lambda f, case: f(case.trellises[0]), predict))


def _chooses(chose: Any, trial: Trial[HMMCase]) -> bool:
    return trial.got is not None and bool(chose(trial.case.trellises[0], trial.got))


def _is_best_for(other: Any, trial: Trial[HMMCase]) -> bool | None:
    if trial.got is None:
        return False
    trellis = other(trial.case)
    if trellis is None or trellis.log_likelihood == -math.inf:
        return None
    return len(trellis.sentence) == trial.case.length and slips.is_best(trellis, trial.got)


def _tables(trellis: Trellis) -> str:
    """α and β for each word, as fractions where they are short, and the first rows only."""
    forward = trellis.exactly(lambda *arguments: list(hmm.forward(*arguments)))
    backward, p = trellis.exactly(hmm.backward), trellis.exactly(hmm.likelihood)
    if p is None or len(str(p)) > 21:
        forward, backward = (notation.powers(t[:12, :5]) for t in (trellis.log_forward, trellis.log_backward))
        p = notation.powers(np.array(trellis.log_likelihood))
    states = range(len(forward[0]))
    head = ["word", *(f"{table}[{q}]" for table in ("forward", "backward") for q in states)]
    rows = [[word, *a, *b] for word, a, b in zip(trellis.sentence, forward, backward, strict=False)]
    more = f"… and {len(trellis.sentence) - len(rows)} more words\n" * (len(trellis.sentence) > len(rows))
    return f"{notation.table([head, *rows])}\n{more}probability of the sentence: {p}"
