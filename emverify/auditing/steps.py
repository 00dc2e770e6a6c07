"""One step: the parameters that the certified counts ask for, and where a snapshot differs."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from emverify.auditing.report import Entry
from emverify.auditing.rounding import Rounding
from emverify.auditing.snapshots import Snapshots
from emverify.checker.step import Step
from emverify.formal.models.table import Array

SHOWN = 5
RARE = 10  # expected occurrences


@dataclass(frozen=True)
class Comparison:
    """The run's next snapshot `got` beside the right `step`."""

    snapshots: Snapshots
    step: Step
    got: Array
    rounding: Rounding
    depth: float  # −ln p(x) of the least probable sentence

    @cached_property
    def starved(self) -> Array:
        """Whether each entry's row has no count to speak of, so that any distribution is right."""
        totals = self.step.totals(self.step.counts + self.step.prior)
        return ~self.step.fixed & (totals <= self.rounding.negligible)

    @cached_property
    def exact(self) -> Array:
        return np.where(self.starved, self.step.old, self.step.new)

    @cached_property
    def slack(self) -> Array:
        """The absolute error that each entry may have, beside its relative one."""
        step, rounding = self.step, self.rounding
        counts = step.counts + step.prior
        totals = np.where(step.fixed, 1, step.totals(counts))
        # (count + 1) − 1, the mode of a flat Dirichlet prior, rounds a count to a multiple of ε.
        absorbed = np.minimum(counts, rounding.epsilon * rounding.unit)
        lost = rounding.negligible + absorbed * (totals > math.sqrt(rounding.epsilon)) * ~step.fixed
        rest = self.snapshots.ends * rounding.epsilon * rounding.longest  # end = 1 − Σ trans
        return (lost + self.exact * step.totals(lost)) / totals + rest  # type: ignore[no-any-return]

    def differs(self, expected: Array) -> Array:
        """Where `got` is further from `expected` than rounding takes it. Starved rows never are."""
        near: Array = abs(self.got - expected) <= self.allowed * abs(expected) + self.slack
        return ~near & ~self.starved

    @cached_property
    def wrong(self) -> Array:
        """The entries that are not those of the EM step."""
        proper = abs(self.step.totals(self.got) - 1) <= self.relative
        proper &= self.got >= -self.rounding.epsilon * self.rounding.longest * self.snapshots.ends
        return self.differs(self.exact) | (self.starved & ~proper)

    @cached_property
    def errors(self) -> Array:
        """The relative error of each entry, beyond its absolute slack."""
        excess = np.maximum(abs(self.got - self.exact) - self.slack, 0)
        return np.where(self.starved | (excess == 0), 0, excess / self.exact)

    @property
    def error(self) -> float:
        return float(self.errors.max())

    @cached_property
    def _typical(self) -> float:
        errors = self.errors[~self.starved & ~self.step.fixed & (self.exact > 1e3 * self.slack)]
        return float(np.nan_to_num(np.median(errors))) if len(errors) else 0

    @property
    def relative(self) -> float:
        """The relative error that rounding excuses where many sentences' errors average out."""
        return self.rounding.relative(self.depth, self._typical)

    @cached_property
    def allowed(self) -> Array:
        """The same for each entry. A rare event may carry the whole error of the worst sentence."""
        rare = ~self.step.fixed & (self.step.counts <= RARE * self.rounding.unit)
        return np.where(rare, self.rounding.relative(self.depth, 5 * self._typical), self.relative)

    def worst(self) -> tuple[Entry, ...]:
        """The wrong entries that are furthest off, NaN first."""
        positions = np.flatnonzero(self.wrong)
        distances = np.nan_to_num(abs(self.got - self.exact)[positions], nan=np.inf)
        return tuple(map(self._entry, positions[np.argsort(-distances, kind="stable")[:SHOWN]]))

    def _entry(self, at: int) -> Entry:
        exact = None if self.starved[at] else float(self.exact[at])
        return Entry(self.snapshots.name(at), self.snapshots.event(at), float(self.got[at]), exact)

    def on_support(self) -> "Comparison":
        """In a row that keeps all its zeros, a prior covers only the rest, as hmmlearn's does."""
        zero = self.step.old == 0
        kept = self.step.totals(zero * (self.got != 0) * 1.0) == 0
        return replace(self, step=replace(self.step, prior=self.step.prior * ~(zero & kept)))
