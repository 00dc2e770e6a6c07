"""The contracts of the HMM functions that take one sentence."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from emverify.checker import likelihood
from emverify.checker.cases import Floats, Kind
from emverify.checker.diagnosis import fitted, predicting
from emverify.checker.expected import DRIFT, BestPath, Numbers
from emverify.checker.function import SMALL, Pattern, Trial, Variant
from emverify.checker.hmm import kinds, slips
from emverify.checker.hmm.base import Failures, HMMFunction
from emverify.checker.hmm.case import HMMCase
from emverify.checker.hmm.em import EMStep
from emverify.checker.hmm.oracle import Oracle, Sentence, Trellis
from emverify.checker.layouts import Arrays
from emverify.formal import hmm


class LogLikelihood(HMMFunction):
    """Where rounding could cost the third digit, the case is extreme and must keep five."""

    @property
    def kinds(self) -> dict[str, list[Kind[HMMCase]]]:
        return kinds.SINGLE if self.conventions.dtype == "float32" else kinds.KINDS

    def regime(self, case: HMMCase) -> str:
        return "extreme" if self._is_endless(case) else super().regime(case)

    def patterns(self, failures: Failures) -> Iterator[Pattern]:
        drift = "rounding errors build up over a very long sentence"
        yield Pattern(drift, lambda t: t.symptom == DRIFT and t.verdict.excess < 200)
        yield from super().patterns(failures)

    def _is_endless(self, case: HMMCase) -> bool:
        return case.length * self.conventions.precision.epsilon > 1e-3

    def layout(self, case: HMMCase) -> Arrays:
        return likelihood.LAYOUT

    def answer(self, oracle: Oracle, sentences: tuple[Sentence, ...]) -> float:
        return oracle[sentences[0]].log_likelihood / math.log(self.conventions.log_base)

    def expect(self, case: HMMCase) -> Numbers:
        numbers = likelihood.expected(case.log_likelihood, case.terms, self.conventions)
        if self._is_endless(case):
            return replace(numbers, relative=1e-5, absolute=0, symptom=DRIFT)
        return numbers

    def exact(self, case: HMMCase) -> Sequence[Any] | None:
        return likelihood.closed_form(case.trellises[0].exactly(hmm.likelihood), self.conventions)

    def variants(self, failures: Failures) -> Iterator[Variant]:
        yield from likelihood.variants(failures)
        yield from (predicting(*variant) for variant in self.misread(failures[0].case))
        yield from self.floors(failures)
        yield from _of_trellis(slips.LIKELIHOODS)
        for guarded in slips.GUARDED if failures[0].case.work <= SMALL else ():
            predict = partial(lambda f, k, case: f(k, case.trellises[0]), guarded)
            yield from fitted("{} is added to each scaling factor", predict, failures)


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
        return Numbers(values, relative, self.conventions.precision.underflow(case.gap))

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
