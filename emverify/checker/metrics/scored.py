"""The exact BLEU of a case, in pieces."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from emverify import formal
from emverify.checker.conventions import Conventions
from emverify.checker.metrics.bleu_case import BleuCase, Segment


@lru_cache(maxsize=256)
def _bleu(case: BleuCase, **options: Any) -> Any:
    texts = case.argument("hypotheses"), case.argument("references")
    return formal.bleu(*texts, max_order=case.order, **options)


@dataclass(frozen=True)
class Scored:
    """A case under the declared conventions, with the pieces that a variant may replace."""

    case: BleuCase
    conventions: Conventions

    def result(self, **options: Any) -> Any:
        declared = {
            "smoothing": self.conventions.bleu_smoothing,
            "reference_length": self.conventions.bleu_reference,
            "effective_order": self.conventions.bleu_effective_order,
            "lowercase": self.conventions.bleu_lowercase,
        }
        return _bleu(self.case, **(declared | options))

    def score(self, **options: Any) -> float:
        return float(self.result(**options).score.evalf(25))

    def on(self, change: Callable[[tuple[Segment, ...]], Any]) -> float:
        return self.of(segments=tuple(change(self.case.segments)))

    def of(self, **changes: Any) -> float:
        return Scored(replace(self.case, **changes), self.conventions).score()

    def apart(self) -> list[float]:
        return [self.of(segments=(segment,)) for segment in self.case.segments]

    @cached_property
    def counts(self) -> Any:
        return self.result().statistics

    def per_order(self, count: Callable[[Any, Any, int], int]) -> Any:
        orders = range(1, self.case.order + 1)
        return np.array([sum(count(s[0], s[1:], n) for s in self.case.segments) for n in orders])

    def with_counts(self, found: Any = None, totals: Any = None, r: float | None = None) -> float:
        found = self.counts.matches if found is None else found
        precisions = np.nan_to_num(
            np.divide(found, self.counts.totals if totals is None else totals)
        )
        return float(self.penalty(r) * np.exp(np.log(precisions).mean()))

    def penalty(self, r: float | None = None) -> float:
        r = self.counts.reference_length if r is None else r
        return float(min(np.exp(1 - np.divide(r, self.counts.hypothesis_length)), 1))

    def with_length(self, choose: Callable[[int, list[int]], float]) -> float:
        return self.with_counts(
            r=sum(choose(len(s[0]), [*map(len, s[1:])]) for s in self.case.segments)
        )

    @property
    def precisions(self) -> Any:
        return np.array(self.result().precisions, float)

    @property
    def ratio(self) -> Any:
        """r / c."""
        return np.divide(self.counts.reference_length, self.counts.hypothesis_length)

    @property
    def mean(self) -> float:
        return self.with_counts(r=0)
