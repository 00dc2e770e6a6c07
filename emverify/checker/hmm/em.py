"""The contract of `hmm_em_step`."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from emverify.checker.cases import Floats
from emverify.checker.expected import Numbers
from emverify.checker.function import Variant
from emverify.checker.hmm import step_slips
from emverify.checker.hmm.base import Failures, HMMFunction
from emverify.checker.hmm.case import HMMCase
from emverify.checker.hmm.oracle import Oracle, Sentence
from emverify.checker.layouts import Arrays
from emverify.checker.step import Change, Step, StepFunction
from emverify.formal import hmm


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
        rows = np.concatenate([0 * ids, 1 + ids.repeat(n), 1 + n + ids.repeat(v), 1 + ids])[
            : len(old)
        ]
        parts = np.array(["start", "trans", "emit"])[(rows + n - 1) // n]
        fixed = np.isin(parts, list(self.conventions.fixed))
        return Step(
            old, oracle.counts(sentences).flat(), rows, parts, self.prior(old, parts), fixed
        )

    def answer(self, oracle: Oracle, sentences: tuple[Sentence, ...]) -> Floats | None:
        step = self._step(oracle, sentences)
        return step.new if step else None

    def expect(self, case: HMMCase) -> Numbers | None:
        if (step := self.step(case)) is None:
            return None
        precision = self.conventions.precision
        numbers = step.expected(partial(self.rounding, case), precision.underflow(case.gap))
        if case.parameters.end is not None:  # it may be computed as 1 − Σ trans
            numbers.absolute[-case.model.states :] += self.rounding(case)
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
        for message, count in step_slips.COUNTS:
            yield message, partial(lambda f, case, step: step.after(f(case).flat()), count)
        for message, m_step in step_slips.M_STEPS.items():
            yield message, partial(lambda f, case, _: f(case).flat(), m_step)
        yield "the end probabilities are never updated", _old_end
        yield "two steps are taken, not one", self._twice

    def variants(self, failures: Failures) -> Iterator[Variant]:
        yield from super().variants(failures)
        yield from self.floors(failures)

    def _twice(self, case: HMMCase, step: Step) -> Floats | None:
        parts = self.layout(case).nest(list(np.where(np.isnan(step.new), step.old, step.new)))
        next_one = case.parameters._replace(**{name: np.array(p) for name, p in parts.items()})
        return self.answer(Oracle(next_one), case.sentences)


def _old_end(case: HMMCase, step: Step) -> Floats:
    others = len(step.old) - case.model.states * (case.parameters.end is not None)
    return np.append(step.new[:others], step.old[others:])
