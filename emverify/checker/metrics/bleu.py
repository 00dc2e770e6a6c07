"""The contract of `bleu`."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from emverify.checker import notation
from emverify.checker.cases import Kind
from emverify.checker.diagnosis import fitted, predicting
from emverify.checker.expected import NOT_ZERO, WRONG, Numbers
from emverify.checker.function import Function, Pattern, Trial, Variant
from emverify.checker.layouts import Arrays
from emverify.checker.metrics.bleu_case import KINDS, BleuCase
from emverify.checker.metrics.bleu_slips import CONSTANTS, SLIPS
from emverify.checker.metrics.scored import Scored


class Bleu(Function[BleuCase]):
    @property
    def kinds(self) -> dict[str, list[Kind[BleuCase]]]:
        return KINDS

    def layout(self, case: BleuCase) -> Arrays:
        return Arrays({"score": ()})

    def regime(self, case: BleuCase) -> str:
        scored = Scored(case, self.conventions)
        if self.conventions.precision.depth < scored.ratio < math.inf:
            return "extreme"
        return "ordinary" if all(scored.counts.matches) and case.is_plain else "boundary"

    def expect(self, case: BleuCase) -> Numbers:
        score, precision = Scored(case, self.conventions).score(), self.conventions.precision
        relative = precision.rounding(case.order, math.log(score or 1))
        values, symptom = (
            np.array([score * self.conventions.bleu_scale]),
            WRONG if score else NOT_ZERO,
        )
        return Numbers(values, relative, precision.floor, symptom=symptom)

    def exact(self, case: BleuCase) -> list[Any]:
        score, scale = Scored(case, self.conventions).result().score, self.conventions.bleu_scale
        return [score if scale == 1 else f"{scale:g}*({score})"]

    def working(self, case: BleuCase) -> str:
        found, totals, c, r = Scored(case, self.conventions).counts
        rows = zip(range(1, case.order + 1), found, totals, strict=True)
        counts = notation.table([("order", "clipped matches", "n-grams"), *rows])
        return f"{counts}\nhypothesis length c = {c}, reference length r = {r}"

    def variants(self, failures: list[Trial[BleuCase]]) -> Iterator[Variant]:
        if failures[0].case.work <= self.patience:
            for message, slip in SLIPS.items():
                yield predicting(message, partial(self._predict, slip))
            for message, change in CONSTANTS.items():
                predict = partial(lambda f, k, case: self._predict(partial(f, k), case), change)
                yield from fitted(message, predict, failures)

    def patterns(self, failures: list[Trial[BleuCase]]) -> Iterator[Pattern]:
        yield Pattern("an order without a match does not make the score 0", _is_not_zero)
        features: dict[str, Callable[[Scored], bool]] = {
            "an order has no match": lambda s: not all(s.counts.matches),
            "an order has no n-gram": lambda s: not all(s.counts.totals),
            "a hypothesis is empty": lambda s: not all(segment[0] for segment in s.case.segments),
        }
        for feature, test in features.items():
            applies = partial(lambda f, trial: f(Scored(trial.case, self.conventions)), test)
            yield Pattern(f"it fails whenever {feature}", applies)

    def _predict(self, slip: Callable[[Scored], Any], case: BleuCase) -> Any:
        return self.conventions.bleu_scale * slip(Scored(case, self.conventions))


def _is_not_zero(trial: Trial[BleuCase]) -> bool:
    return trial.symptom == NOT_ZERO


FUNCTIONS = {"bleu": Bleu}
