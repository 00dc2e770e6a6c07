"""One cause of failure, and the smallest trial that shows it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from emverify.checker.diagnosis import memory
from emverify.checker.family import SMALL, Pattern, Trial
from emverify.checker.search.trials import Lens, Search
from emverify.checker.textbook import Variants

Trials = Sequence[Trial[Any]]
ByRegime = Mapping[str, Trials]


@dataclass(eq=False)
class Cause:
    """The smallest trial that shows a fault, with a verdict on that fault alone.

    `regimes` are those that it breaks, and `earlier` the calls that must come first.
    """

    trial: Trial[Any]
    regimes: list[str]
    diagnosis: str | None = None
    size: float = np.inf  # of the largest error that it makes
    earlier: Trials = ()
    is_mismatch: bool = False  # the adapter is at fault, and not the code
    is_arithmetic: bool = False  # it depends on the numbers, and so on no domain
    pattern: Pattern | None = field(default=None, repr=False)
    lens: Lens = field(default=lambda trial: trial.verdict, repr=False)  # what shows this cause
    others: Variants = ()  # the code's other known faults

    def breaks(self, regime: str) -> None:
        if regime not in self.regimes:
            self.regimes.append(regime)


class Shrinker:
    """A failure is shrunk once for each thing that it shows."""

    def __init__(self, search: Search) -> None:
        self.search = search
        self._shrunk: dict[tuple[Trial[Any], str], Trial[Any]] = {}

    def smallest(self, first: Trial[Any], what: str, lens: Lens) -> Trial[Any]:
        """The shrunk trial, whose verdict points to the entries that the lens finds wrong."""
        if (first, what) not in self._shrunk:
            self._shrunk[first, what] = self._shrink(first, lens)
        return _focused(self._shrunk[first, what], lens)

    def _shrink(self, first: Trial[Any], lens: Lens) -> Trial[Any]:
        smallest = self.search.shrink(first, lens)
        if smallest is first or self.search.hung or memory.stands_alone(self.search, smallest):
            return smallest
        return first


def clearest(trials: Trials, lens: Lens) -> Trial[Any]:
    """The cheapest trial whose error is nearly as large as any."""
    sizes = {trial: min((lens(trial) or trial.verdict).size, 0.1) for trial in trials}
    cheap = max(SMALL, trials[0].work)
    largest = max(size for trial, size in sizes.items() if trial.work <= cheap)
    return next(trial for trial, size in sizes.items() if size >= largest / 10)


def _focused(trial: Trial[Any], lens: Lens) -> Trial[Any]:
    if (shown := lens(trial)) is None:
        return trial
    own = np.concatenate(list(shown.flaws.values()))
    flaws = {symptom: at[np.isin(at, own)] for symptom, at in trial.verdict.flaws.items()}
    flaws = {symptom: at for symptom, at in flaws.items() if at.size}
    return replace(trial, verdict=replace(trial.verdict, flaws=flaws)) if flaws else trial
