"""What the EM steps of all models share: the M-step on flat arrays, and its known variants."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emverify.checker import notation
from emverify.checker.cases import C, Floats
from emverify.checker.conventions import PARTS
from emverify.checker.diagnosis import fitted, predicting
from emverify.checker.expected import Indices, Numbers
from emverify.checker.function import Function, Trial, Variant


@dataclass(frozen=True)
class Step:
    """For each entry: its old value, its expected count, its row, and the name of its table."""

    old: Floats
    counts: Floats
    rows: Indices
    parts: NDArray[np.str_]
    prior: Floats
    fixed: NDArray[np.bool_]

    def totals(self, values: Floats) -> Floats:
        return np.bincount(self.rows, values)[self.rows].astype(float)

    def normalised(self, values: Floats) -> Floats:
        return values / self.totals(values)

    def after(self, counts: Floats) -> Floats:
        """The next parameters, had the counts been these. A row without any is NaN."""
        return np.where(self.fixed, self.old, self.normalised(counts + self.prior))

    @property
    def new(self) -> Floats:
        return self.after(self.counts)

    def expected(self, rounding: Callable[[Floats], Floats], lost: float) -> Numbers:
        """`rounding` takes the logarithms of the counts; `lost` may underflow from each."""
        counts = self.counts + self.prior
        totals = np.where(self.fixed, 1, self.totals(counts))
        relative = rounding(np.log(np.where(counts > lost, counts, 1)))
        absolute = np.where(totals > 0, lost / np.maximum(totals, lost), 0)
        relative = relative + self.totals(absolute)
        open_rows = np.unique(self.rows[totals == 0])
        rows = tuple(np.flatnonzero(self.rows == row) for row in open_rows)
        return Numbers(np.where(np.isnan(self.new), self.old, self.new), relative, absolute, rows)

    def exactly(self, counts: Any) -> list[str]:
        """The next parameters as fractions, from the exact counts."""
        counts = [
            Fraction(str(c)) + Fraction(str(k)) for c, k in zip(counts, self.prior, strict=True)
        ]
        totals = Counter[int]()
        for row, count in zip(self.rows, counts, strict=True):
            totals[row] += count
        return [
            notation.number(old) if fixed or not totals[row] else str(count / totals[row])
            for old, count, row, fixed in zip(self.old, counts, self.rows, self.fixed, strict=True)
        ]


M_STEPS: dict[str, Callable[[Step], Floats]] = {
    "the counts are returned without being normalised": lambda s: s.counts,
    "the result is logarithms, not probabilities": lambda s: np.log(s.new),
    "the counts lack the factor of the old probability": lambda s: s.after(s.counts / s.old),
    "the counts are multiplied by the old probability twice": lambda s: s.after(s.counts * s.old),
    "the old probabilities are added to the counts": lambda s: s.after(s.counts + s.old),
    "counts are divided by the total of the whole table, not of their row": lambda s: (
        s.counts / sum(s.counts[s.parts == p].sum() * (s.parts == p) for p in np.unique(s.parts))
    ),
    "an entry without counts keeps its old value": lambda s: np.where(s.counts, s.new, s.old),
}
CONSTANTS: list[tuple[str, Callable[[float, Step], Floats]]] = [
    ("a pseudo-count of {} is added", lambda k, s: s.after(s.counts + k)),
    ("{} is added to the normaliser", lambda k, s: s.counts / (s.totals(s.counts) + k)),
    (
        "{} is added to each count, but only once to the normaliser",
        lambda k, s: (s.counts + k) / (s.totals(s.counts) + k),
    ),
    (
        "{} is added to each count, but not to the normaliser",
        lambda k, s: (s.counts + k) / s.totals(s.counts),
    ),
    ("counts are floored at {}", lambda k, s: s.after(np.maximum(s.counts, k))),
    ("the normaliser is floored at {}", lambda k, s: s.counts / np.maximum(s.totals(s.counts), k)),
    ("new probabilities are floored at {}", lambda k, s: np.maximum(s.new, k)),
    ("new probabilities are floored at {}", lambda k, s: s.normalised(np.maximum(s.new, k))),
    (
        "the step is damped: the old value keeps a share of {}",
        lambda k, s: min(k, 0.999) * s.old + (1 - min(k, 0.999)) * s.new,
    ),
]
SELECTIONS: dict[str, Callable[[tuple[Any, ...]], tuple[Any, ...]]] = {
    "only the last sentence is counted: statistics are not pooled": lambda x: x[-1:],
    "only the first sentence is counted: statistics are not pooled": lambda x: x[:1],
    "the last sentence is left out": lambda x: x[:-1],
    "the first sentence is left out": lambda x: x[1:],
    "a repeated sentence is counted only once": lambda x: tuple(dict.fromkeys(x)),
    "sentences of one word are left out": lambda x: tuple(s for s in x if len(s) > 1),
}
WEIGHTS: dict[str, Callable[[Any], float]] = {
    "a sentence's counts are not divided by its probability": lambda c: np.exp(c.log_likelihood),
    "a sentence's counts are divided by its probability twice": lambda c: np.exp(-c.log_likelihood),
    "a sentence's counts are divided by its length": lambda c: 1 / len(c.sentences[0]),
}
Change = Callable[[Any, Step], Floats | None]  # a case and its right step → the variant's answer


class StepFunction(Function[C]):
    """An EM step. Its cases have `sentences`, and a `log_likelihood`."""

    @abstractmethod
    def step(self, case: C) -> Step | None:
        """The right step, or None for impossible data."""

    def prior(self, old: Floats, parts: NDArray[np.str_]) -> Floats:
        declared = sum(self.conventions.pseudo_count(p) * (parts == p) for p in (*PARTS, "rules"))
        return np.where((old == 0) & self.conventions.keep_zeros, 0.0, declared)

    def changes(self, case: C) -> Iterator[tuple[str, Change]]:
        """The variants that run the E-step again."""
        for message, select in SELECTIONS.items():
            yield message, partial(self._selected, select)
        for message, weight in WEIGHTS.items():
            yield message, partial(self._weighted, weight)
        yield "each sentence gets its own estimate, and these are averaged", self._averaged

    def variants(self, failures: list[Trial[C]]) -> Iterator[Variant]:
        wrong, every = self._wrong_parts(failures)
        where = "" if wrong == every else f" (in {' and '.join(wrong)})"
        predict = partial(self._predict, wrong)
        yield predicting(_never_updated(wrong, every), partial(predict, lambda _, s: s.old))
        for message, m_step in M_STEPS.items():
            yield predicting(message + where, partial(predict, _of_step(m_step)))
        for message, with_constant in CONSTANTS:
            yield from fitted(message + where, partial(_constant, predict, with_constant), failures)
        for digits in range(1, 13):
            rounded = _of_step(partial(lambda d, s: s.new.round(d), digits))
            message = f"the result is rounded to {digits} decimals{where}"
            yield predicting(message, partial(predict, rounded))
        if failures[0].case.work <= self.patience:
            for message, change in self.changes(failures[0].case):
                yield predicting(message + where * (len(wrong) == 1), partial(predict, change))

    def _wrong_parts(self, failures: list[Trial[C]]) -> tuple[list[str], list[str]]:
        steps = [(step, trial) for trial in failures if (step := self.step(trial.case))]
        wrong = {p for step, trial in steps for p in step.parts[trial.verdict.entries].tolist()}
        every = list(dict.fromkeys(steps[0][0].parts.tolist()))
        return [part for part in every if part in wrong], every

    def _predict(self, parts: list[str], change: Change, case: C) -> Floats | None:
        step = self.step(case)
        if step is None or (changed := change(case, step)) is None:
            return None
        if changed.shape != step.old.shape:
            return changed
        return np.where(np.isin(step.parts, parts), changed, step.new)

    def _selected(self, select: Callable[[Any], Any], case: Any, step: Step) -> Floats | None:
        sentences = select(case.sentences)
        other = self.step(replace(case, sentences=sentences)) if sentences else None
        return other.new if other else None

    def _apart(self, case: Any) -> Iterator[tuple[Any, Step]]:
        alone = (replace(case, sentences=(sentence,)) for sentence in case.sentences)
        return ((one, step) for one in alone if (step := self.step(one)))

    def _weighted(self, weight: Callable[[Any], float], case: C, step: Step) -> Floats:
        return step.after(
            np.asarray(sum(weight(one) * own.counts for one, own in self._apart(case)))
        )

    def _averaged(self, case: Any, step: Step) -> Floats:
        return np.asarray(sum(own.new for _, own in self._apart(case)) / len(case.sentences))


def _of_step(m_step: Callable[[Step], Floats]) -> Change:
    return lambda _, step: m_step(step)


def _constant(predict: Any, m_step: Callable[[float, Step], Floats], k: float, case: Any) -> Any:
    return predict(lambda _, step: m_step(k, step), case)


def _never_updated(wrong: list[str], every: list[str]) -> str:
    if wrong == every:
        return "the parameters are returned unchanged"
    if wrong == ["start"]:
        return "the start distribution is never updated"
    names = {"trans": "transition", "emit": "emission"}
    return f"the {' and '.join(names.get(p, p) for p in wrong)} probabilities are never updated"
