"""What the four HMM functions share."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from emverify.checker import likelihood, notation
from emverify.checker.cases import Kind
from emverify.checker.diagnosis import fitted
from emverify.checker.function import SMALL, Function, Pattern, Trial, Variant
from emverify.checker.hmm import kinds, slips
from emverify.checker.hmm.case import HMMCase
from emverify.checker.hmm.oracle import Oracle, Sentence, Trellis
from emverify.formal import hmm

Failures = list[Trial[HMMCase]]


class HMMFunction(Function[HMMCase]):
    has_backward_pass = True  # or may have: a likelihood can be computed from either end

    @property
    def kinds(self) -> dict[str, list[Kind[HMMCase]]]:
        return kinds.KINDS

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
        """Underflow is named only beside a failure that neither length nor a zero explains."""
        in_range = all(self.regime(trial.case) != "extreme" for trial in failures)
        if in_range and any(
            t.case.length < 12 and t.case.parameters.flat().all() for t in failures
        ):
            yield likelihood.underflow(self.conventions)
        yield from slips.PATTERNS
        beyond = "it fails where the states' weights lie further apart than floats can hold"
        yield Pattern(beyond, lambda trial: self.regime(trial.case) == "extreme", math.inf)


def _tables(trellis: Trellis) -> str:
    """α and β for the first words, as fractions where they are short."""
    forward = trellis.exactly(lambda *arguments: list(hmm.forward(*arguments)))
    backward, p = trellis.exactly(hmm.backward), trellis.exactly(hmm.likelihood)
    if p is None or len(str(p)) > 21:
        forward = notation.powers(trellis.log_forward[:12, :5])
        backward = notation.powers(trellis.log_backward[:12, :5])
        p = notation.powers(trellis.log_likelihood)
    states = range(len(forward[0]))
    head = ["word", *(f"{table}[{q}]" for table in ("forward", "backward") for q in states)]
    rows = [[word, *a, *b] for word, a, b in zip(trellis.sentence, forward, backward, strict=False)]
    more = f"… and {left} more words\n" if (left := len(trellis.sentence) - len(rows)) else ""
    return f"{notation.table([head, *rows])}\n{more}probability of the sentence: {p}"
