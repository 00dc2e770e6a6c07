"""What a stable formula may lose on one case, and which regime may ask for the answer."""

import math
from functools import cached_property

import numpy as np

from emverify.checker.families.distributions.case import PROBABILITIES, Tables, diagonals
from emverify.checker.families.distributions.emissions import (
    EXCUSED,
    Gaussians,
    condition,
    correlations,
)
from emverify.checker.families.distributions.textbook import PointChain, PointEM
from emverify.checker.precision import Floats, Mask
from emverify.checker.textbook import Variant

LEAST_COUNT = 0.25  # of a distribution, in the ordinary regime
LARGEST_COUNT = 20  # there: its factorial is the last that fits in 64 bits
FARTHEST = 50  # there: −ln of the least density
SHRUNK = 1e-4  # a variance that falls to this share of what it was is collapsing
SHIFTED = Variant("", {"emit": lambda _, emit: emit - emit.max(axis=0)})


class Rounding:
    """First-order bounds, from the right textbook."""

    def __init__(self, em: PointEM) -> None:
        self.em, self.case, self.precision = em, em.case, em.declared.precision

    @staticmethod
    def of(em: PointEM) -> "Rounding":
        """Shared by the verbs that are asked about one case."""
        key = "rounding", repr(em.declared)
        if key not in em.case.memo:
            em.case.memo[key] = Rounding(em)
        return em.case.memo[key]  # type: ignore[no-any-return]

    @cached_property
    def is_possible(self) -> bool:
        return bool(np.isfinite(self.em.log_likelihoods).all())

    @cached_property
    def terms(self) -> Floats:
        """The error in ln of each distribution's weighted density at each point."""
        em = self.em
        sizes = em.distributions.magnitudes - (em.log_weights if "weights" in em.parameters else 0)
        return np.where(np.isfinite(sizes), self.precision.rounding(sizes), 0)

    @cached_property
    def each_point(self) -> Floats:
        """The error that each point brings to the log-likelihood."""
        errors = self.em.responsibilities * self.terms
        return np.asarray(errors.reshape(len(errors), -1).sum(axis=1))

    @cached_property
    def shared(self) -> Floats:
        """The relative error that all of a point's posteriors have, through their normaliser."""
        if not self.case.is_hmm:
            return self.each_point
        errors = []
        for one in self.em.chains:
            logs = self.precision.rounding(abs(one.scales).sum()) * math.sqrt(1 + len(one.x) / 16)
            errors += [logs + self.each_point[one.words].sum()] * len(one.x)
        return np.array(errors)

    @cached_property
    def responsibilities(self) -> Floats:
        """Their relative errors."""
        return self.terms + self.shared.reshape(-1, *(1 for _ in self.case.axes))

    @cached_property
    def posteriors(self) -> Floats:
        """Their relative errors. A state has the mean error of its components."""
        if len(self.case.axes) == 1:
            return self.responsibilities
        return np.asarray(np.nansum(self.em.memberships * self.responsibilities, axis=-1))

    @cached_property
    def _scaled(self) -> list[PointChain]:
        """The passes as scaled code has them, with each point's largest density taken out."""
        return PointEM(self.case, self.em.declared, (SHIFTED,)).chains

    @cached_property
    def gap(self) -> float:
        """ln of the factor by which scaled passes magnify what underflows in them."""
        if not self.case.is_hmm:
            return 0.0
        bound = -2 * min(self.em.start.min(), self.em.trans.min())
        return float(bound) if bound < FARTHEST else max(one.gap for one in self._scaled)

    @cached_property
    def floor(self) -> float:
        """The posterior that may be lost to underflow."""
        return self.precision.floor * math.exp(min(self.gap, self.precision.depth))

    @cached_property
    def regime(self) -> str | None:
        """For the E-step. None where scaled passes are a close thing."""
        if not self.is_possible:
            return "boundary"
        if self.gap > self.precision.depth:
            return "extreme" if any(one.scaling_fails() for one in self._scaled) else None
        return "ordinary" if self._is_well_scaled() else "boundary"

    def _is_well_scaled(self) -> bool:
        em, case = self.em, self.case
        if not all(case.parts[name].min() > 1e-3 for name in case.parts.keys() & PROBABILITIES):
            return False
        if not (abs(em.distributions.log_densities) < 3 * FARTHEST).all():
            return False
        depth = self.precision.depth if case.is_hmm else FARTHEST
        if abs(em.log_likelihoods).max() > depth or abs(case.points).max() > LARGEST_COUNT:
            return False
        old = case.parts[case.location]
        if case.location == "means":
            return _is_tame(case.parts)
        return bool(np.minimum(old, 1 - old if case.location == "probs" else 1).min() > 1e-3)

    @cached_property
    def starved(self) -> Mask:
        """The distributions whose count underflows."""
        return self.em.counts <= 1e3 * self.floor

    @cached_property
    def open(self) -> dict[str, Mask]:
        """For each part, the entries that may be anything valid."""
        em, found = self.em, {}
        for name, table in self.case.parts.items():
            if name in PROBABILITIES:
                empty = em.row_totals[name] <= 1e3 * self.floor
            else:
                empty = self.starved
                if name == "covs" and self.case.form == "tied":
                    empty = np.asarray(empty.all(axis=-1, keepdims=True))
                empty = empty.reshape(empty.shape + (1,) * (table.ndim - empty.ndim))
            found[name] = np.broadcast_to(empty & (name not in em.fixed), table.shape)
        return found

    @cached_property
    def step_regime(self) -> str | None:
        """None if the step is not asked for."""
        em = self.em
        if not self.is_possible or self.regime is None or self._nearly_collapses():
            return None
        if self.regime != "ordinary":
            return self.regime
        counted = min(em.counts.min(), *(x.min() for x in em.row_totals.values())) >= LEAST_COUNT
        is_tame = self.case.location != "means" or _is_tame(em.updated)
        return "ordinary" if counted and is_tame else "boundary"

    def _nearly_collapses(self) -> bool:
        em, gaussians = self.em, self.em.distributions
        if not isinstance(gaussians, Gaussians) or "covs" in em.fixed:
            return False
        live = ~self.open["covs"][..., 0, 0]
        covs, means = gaussians.covs[live], np.nan_to_num(gaussians.locations[live])
        least = np.maximum((1e3 * self.precision.epsilon * means) ** 2, self.precision.floor)
        if not (em.declared.reg_covar or em.declared.min_covar):
            least = np.maximum(least, SHRUNK * diagonals(gaussians.covariances[live]))
        most = self.precision.epsilon**-0.3
        return not (
            (diagonals(covs) > least).all() and (condition(correlations(covs)) < most).all()
        )

    @cached_property
    def units(self) -> Tables:
        """What an error in each entry of the step is measured against."""
        units = {**self.em.probabilities, **self.em.distributions.units}
        kept = {name: self.case.parts[name] for name in self.em.fixed if name in PROBABILITIES}
        return {name: np.nan_to_num(unit) for name, unit in (units | kept).items()}

    @cached_property
    def losses(self) -> Tables:
        """The error of each entry of the step."""
        em, errors = self.em, self.responsibilities
        losses = dict(em.distributions.losses(errors))
        lost = dict.fromkeys(em.tallies, 0.0) | {"weights": (em.responsibilities * errors).sum(0)}
        if self.case.is_hmm:
            arrivals = [(one, self.posteriors[one.words]) for one in em.chains]
            lost["start"] = sum(one.firsts * own[0] for one, own in arrivals)
            lost["trans"] = sum(
                np.sum(one.xi * (own[:-1, :, None] + own[1:, None, :]), axis=0)
                for one, own in arrivals
            )
        for name, total in em.row_totals.items():
            own = lost[name] / total
            losses[name] = own + em.probabilities[name] * own.sum(axis=-1, keepdims=True)
        return losses

    @cached_property
    def underflows(self) -> Tables:
        """The error of each entry of the step, if each point loses a count of `floor`."""
        em, floor = self.em, self.floor * len(self.case.points)
        floor += self.precision.epsilon if em.declared.rounded_counts else 0
        found = {name: 0 * em.tallies[name] + floor / x for name, x in em.row_totals.items()}
        if "weights" in found:
            found["weights"] = found["weights"] + self.starved * self.precision.rounding(0)
        found[self.case.location] = self.floor * abs(self.case.points).sum(0) / em.counts[..., None]
        return found


def _is_tame(parts: Tables) -> bool:
    """Whether Gaussians are of middling size, and so near 0 that raw squares lose little."""
    variances = diagonals(parts["covs"])
    near = (parts["means"] ** 2 <= EXCUSED * variances).all()
    middling = ((variances > 0.01) & (variances < 1000)).all()
    return bool(near and middling and (condition(correlations(parts["covs"])) < 100).all())
