"""The judge of a step, in which a distribution without counts may get any valid parameters."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from emverify.checker.families.distributions.case import (
    PointCase,
    expanded,
)
from emverify.checker.families.distributions.emissions import condition, correlations
from emverify.checker.judge import OPEN_ROW, Numbers, Tolerance, Verdict
from emverify.checker.languages.python import PYTHON, Language
from emverify.checker.layouts import table_of
from emverify.checker.precision import Floats, Mask

VALID = {
    "means": "finite",
    "covs": "finite and positive definite",
    "rates": "finite, and not negative",
    "probs": "a probability",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class NewParameters(Numbers):
    """A step's answer. The entries of a `starved` distribution need only be valid."""

    case: PointCase
    starved: Mask

    def _improper(self, got: Floats, tolerance: Tolerance) -> Mask:
        free = self.starved & self._open
        invalid = self._invalid(got) if free.any() else free
        return super()._improper(got, tolerance) | free & invalid

    def _invalid(self, got: Floats) -> Mask:
        case, invalid = self.case, {}
        for name, places in self.layout.tables.items():
            x = got[places]
            if name == "covs":
                x = expanded(x, case.form, case.parts["means"].shape)
                singular = condition(correlations(x)) == np.inf
                invalid[name] = np.broadcast_to(singular[..., None, None], x.shape)
            else:
                least, most = -np.inf if name == "means" else 0, 1 if name == "probs" else np.inf
                invalid[name] = ~(np.isfinite(x) & (least <= x) & (x <= most))
        return case.flat(invalid).astype(bool)

    def _first_invalid(self, verdict: Verdict) -> int | None:
        at = int(verdict.flaws[OPEN_ROW][0]) if verdict.symptom == OPEN_ROW else None
        return at if at is not None and self.starved[at] else None

    def difference(
        self, got: Floats, verdict: Verdict, exact: Sequence[str], language: Language = PYTHON
    ) -> str:
        if (at := self._first_invalid(verdict)) is None:
            return super().difference(got, verdict, exact, language)
        return (
            f"{language.entry(self.layout, at)} is {float(got[at])!r}. It has no counts, so any"
            f" value will do, but it must be {VALID[table_of(self.layout, at)]}"
        )

    def assertions(self, verdict: Verdict, language: Language) -> list[str]:
        """In comparisons, which every language spells alike, and which NaN fails."""
        if (at := self._first_invalid(verdict)) is None:
            return super().assertions(verdict, language)
        name, entry = table_of(self.layout, at), language.entry(self.layout, at)
        least = {"means": "> -1e308", "covs": "> 0"}.get(name, ">= 0")
        found = [f"{entry} {least}", f"{entry} <= {1 if name == 'probs' else 1e308}"]
        d = self.case.dimensions
        if name == "covs" and self.case.form in ("full", "tied") and d > 1:
            a, b, c = (language.entry(self.layout, at + step) for step in (0, 1, d + 1))
            found.append(f"{a} * {c} > {b} * {b}")
        return found
