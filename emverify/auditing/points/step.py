"""One step of a mixture, or of an HMM that emits points, and the cause of a wrong one."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from emverify.auditing.steps import RecordedStep
from emverify.checker.families.distributions import contracts, signs, variants
from emverify.checker.families.distributions.case import PointCase, Tables, diagonals, expanded
from emverify.checker.families.distributions.emissions import condition, correlations
from emverify.checker.families.distributions.rounding import Rounding
from emverify.checker.families.distributions.textbook import M_STEP, PointEM
from emverify.checker.judge import OPEN_ROW, Numbers, Tolerance
from emverify.checker.layouts import table_of
from emverify.checker.textbook import Variant
from emverify.formal.models import Event

EPSILON = float(np.finfo(float).eps)


class _OneStep(PointEM):
    """With only one step to explain, the M-step's variants are tried however large it is."""

    quick = M_STEP


@dataclass(frozen=True)
class PointStep(RecordedStep[PointCase]):
    """Unless it is `certified`, the step is the textbook's in float64, which will do for causes."""

    certified: bool = True

    @cached_property
    def rounding(self) -> Rounding:
        return Rounding.of(PointEM(self.case, self.conventions))

    @cached_property
    def collapsed(self) -> str | None:
        """The first Gaussian whose new covariance is singular, as far as float64 can tell."""
        em = self.rounding.em
        if "covs" not in self.case.parts or "covs" in em.fixed:
            return None
        covs, means = em.updated["covs"], np.nan_to_num(em.updated["means"])
        flat = (diagonals(covs) <= (16 * EPSILON * means) ** 2).any(axis=-1)
        singular = flat | (condition(correlations(covs)) * EPSILON * self.case.dimensions > 0.1)
        places = np.argwhere(singular & ~self.rounding.open["covs"][..., 0, 0])
        return self._owner(places[0]) if len(places) else None

    def numbers(self) -> Numbers:
        em = self.rounding.em
        is_exact = self.certified and not self.collapsed
        new = contracts.exact_run(em, self.rounding, 1) if is_exact else em.updated
        numbers = contracts.new_parameters(self.rounding, new)
        if "covs" not in new:
            return numbers
        units = self.case.flat(self.rounding.units)
        scale = np.fmax(units, self.case.flat(self._spreads(new)))
        relative, absolute = numbers.tolerance
        least = self.conventions.precision.rounding(0)
        relative = np.where(scale > units, relative * (units / scale) + least, relative)
        return replace(numbers, scale=scale, tolerance=Tolerance(relative, absolute))

    def _spreads(self, new: Tables) -> Tables:
        """Where the points have no spread, errors are measured against what a ridge gives them."""
        covs = new["covs"]
        if self.collapsed:
            given = self.got[self.case.layout.tables["covs"]]
            covs = expanded(given, self.case.form, new["means"].shape)
        deviations = np.sqrt(diagonals(covs))
        own = {"means": deviations, "covs": deviations[..., None] * deviations[..., None, :]}
        return {name: own.get(name, 0 * table) for name, table in self.case.parts.items()}

    def family(self) -> tuple[type[PointEM], Iterable[Variant]]:
        return _OneStep, variants.catalogue(list(self.case.parts))

    def work(self) -> float:
        """The textbook goes through an HMM point by point, and through all else in arrays."""
        points, own = len(self.case.points), self.case.parts[self.case.location]
        return points * (own.size / 100 + self.case.is_hmm)

    def label(self, at: int) -> tuple[str, Event]:
        """The event of a distribution's parameter is its place and its part."""
        part = table_of(self.case.layout, at)
        place = np.argwhere(self.case.layout.tables[part] == at)[0].tolist()
        return f"{part}{place}", (tuple(place), part)

    def _owner(self, place: Iterable[int]) -> str:
        names = ["state", "component"] if self.case.is_hmm else ["component"]
        named = zip(names[: len(self.case.axes)], place, strict=False)
        return " of ".join(reversed([f"{name} {index}" for name, index in named]))

    def cause(self, *, thorough: bool) -> str | None:
        """Why the step is wrong, if that is known. Only a `thorough` search tries the variants."""
        verdict = self.trial.verdict
        if verdict.symptom == OPEN_ROW:
            return self.expected.difference(self.got, verdict, ())
        if single := self.single_precision():
            return single
        if thorough and verdict.symptom and (known := self.known_variants()):
            return known
        if self.collapsed:
            return (
                f"{self.collapsed} collapses: its new covariance is singular, so there is no EM"
                " step; if the run has reg_covar or min_covar, declare it"
            )
        if not verdict.symptom:
            return f"perhaps {self.conventions.dtype} has lost this much; declare a tolerance"
        em = self.rounding.em
        shown = (s for s in signs.SIGNS if s.prone(em) and s.shows(em, self.trial, verdict))
        messages = (sign.message for sign in shown if not sign.message.startswith("it fails"))
        return next((f"perhaps {message}" for message in messages), None)
