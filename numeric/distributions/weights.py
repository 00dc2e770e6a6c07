"""What the E-step hands to the distributions: a weight for each row and point."""

from typing import Self

import numpy as np

from emverify.numeric.em import Floats

LOG_NEGLIGIBLE = -37.0  # a count this far below the whole, about 1e-16, does not change it


class PointWeights:
    """Row k gives the point `x[t]` the weight `r[k, t] · exp(log_scales[k])`.

    `r` is taken over: a row whose sum is far from 1 is scaled, so that r · x² stays in range.
    A row that is not `fed` has no count, and keeps its parameters. One that is `negligible` beside
    exp(`log_whole`), by default the largest count, keeps those that would collapse.
    """

    @np.errstate(divide="ignore", over="ignore")
    def __init__(
        self, x: Floats, r: Floats, log_scales: Floats | None = None, log_whole: float | None = None
    ) -> None:
        sums = r.sum(axis=1)
        if not np.isfinite(sums).all():
            raise ValueError("the counts are beyond float64: scale the corpus's weights down")
        scales = np.zeros(len(r)) if log_scales is None else log_scales.copy()
        for k in np.flatnonzero((sums > 0) & ((sums < 2.0**-20) | (sums > 2.0**60))):
            r[k] /= sums[k]
            scales[k], sums[k] = scales[k] + np.log(sums[k]), r[k].sum()
        self.x, self.r, self.sums, self.log_scales = x, r, sums, scales
        self.log_counts: Floats = np.log(sums) + scales
        self.log_whole = float(self.log_counts.max()) if log_whole is None else log_whole
        self.fed = sums > 0
        self.negligible = self.log_counts < self.log_whole + LOG_NEGLIGIBLE

    @property
    def divisors(self) -> Floats:
        """A column with the sum of each row of `r`, or 1 where that is 0."""
        return np.where(self.sums > 0, self.sums, 1)[:, None]

    def counts(self) -> Floats:
        """The true sum of each row."""
        return np.asarray(self.sums * np.exp(self.log_scales))

    def portions(self) -> Floats:
        """Each row's part of the sum of all."""
        below = self.log_scales - self.log_scales[self.sums > 0].max()
        relative = self.sums * np.exp(np.minimum(below, 0))
        return np.asarray(relative / relative.sum())

    def of(self, rows: slice) -> Self:
        """The weights of some of the rows."""
        if len(self.r[rows]) == len(self.r):
            return self
        return type(self)(self.x, self.r[rows], self.log_scales[rows], self.log_whole)
