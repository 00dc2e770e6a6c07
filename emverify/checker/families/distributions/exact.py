"""The exact answers for a mixture or an HMM with distributions, from the exact layer on balls."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from flint import arb

from emverify.checker.families.distributions.case import PointCase, Tables, diagonals, expanded
from emverify.checker.precision import Floats, Indices
from emverify.formal.certified.enclosed import Enclosed
from emverify.formal.models.distributions.arrays import arrays_of, model_of
from emverify.formal.models.distributions.points import Points
from emverify.formal.models.errors import CollapseError
from emverify.formal.models.table import Array
from emverify.formal.numbers.balls import working_precision

T = TypeVar("T")
BITS = 200, 1200, 7200  # each is tried in turn, until the balls are narrower than a float
STEP_BITS = 24  # more for each step of a run


class TooWideError(ArithmeticError):
    """The balls do not pin down a float."""


class ExactPoints:
    """One case. A mixture's equal points are evaluated once."""

    def __init__(self, case: PointCase) -> None:
        self.case, self._enclosed = case, dict[int, Enclosed[Any]]()
        if case.is_hmm:
            ends = np.cumsum([0, *map(len, case.sequences)])
            self._corpus, self._rows = Points(case.points, ends), np.arange(len(case.points))
        else:
            points, rows, times = np.unique(
                case.points, axis=0, return_inverse=True, return_counts=True
            )
            self._corpus, self._rows = Points(points, None, times.tolist()), rows.ravel()

    @staticmethod
    def of(case: PointCase) -> "ExactPoints":
        if "exact" not in case.memo:
            case.memo["exact"] = ExactPoints(case)
        return case.memo["exact"]  # type: ignore[no-any-return]

    def _computed(self, compute: Callable[[Enclosed[Any]], T], form: str) -> T:
        for bits in (least + STEP_BITS * (self.case.steps - 1) for least in BITS):
            with working_precision(bits):
                try:
                    return compute(self._at(bits, form))
                except (TooWideError, CollapseError):
                    continue
        raise TooWideError

    def _at(self, bits: int, form: str) -> Enclosed[Any]:
        key = bits if form == self.case.form else -bits
        if key not in self._enclosed:
            parts = PointCase(self.case.parts, (), form).laid_out(self.case.parts)
            model = model_of(parts, tied=form == "tied")
            self._enclosed[key] = Enclosed(model, self._corpus, binary=True)
        return self._enclosed[key]

    @cached_property
    def _cheapest_form(self) -> str:
        """A density does not depend on the form, and a large diagonal matrix is slow to invert."""
        covs = self.case.parts.get("covs") if self.case.dimensions > 20 else None
        is_diagonal = covs is not None and np.count_nonzero(covs) == diagonals(covs).size
        return "diag" if is_diagonal else self.case.form

    @cached_property
    def ball(self) -> arb:
        """ln p(c), far narrower than a float."""

        def enclose(enclosed: Enclosed[Any]) -> arb:
            ball = enclosed.log_likelihood()
            _float(ball, 1)  # refuses a wide one
            return ball

        return self._computed(enclose, self._cheapest_form)

    @property
    def log_likelihood(self) -> float:
        return _float(self.ball, 1)

    @cached_property
    def posteriors(self) -> Floats:
        """A row for each point, and a column for each state, or each component of a mixture."""
        return self._computed(lambda e: _floats(e.posteriors()), self._cheapest_form)[self._rows]

    @cached_property
    def best_path(self) -> Indices:
        return np.array(self._computed(lambda e: e.best(0).hidden, self._cheapest_form))

    def trained(self, steps: int, units: Tables, **options: Any) -> Tables:
        """The parts after so many steps, each entry right to a float's spacing at its unit."""
        case = self.case

        def run(enclosed: Enclosed[Any]) -> Tables:
            model = enclosed.step(**options)
            for _ in range(steps - 1):
                model = enclosed.at(model, binary=True).step(**options)
            balls = arrays_of(model)
            if case.form == "tied":
                balls = dict(case.laid_out(balls))
            new = {name: _floats(balls[name], x) for name, x in case.laid_out(units).items()}
            if "covs" in new:
                new["covs"] = expanded(new["covs"], case.form, new["means"].shape)
            return new

        return self._computed(run, case.form)


def _float(ball: Any, unit: float = 0) -> float:
    """The nearest float, or 0 for a ball that holds 0 and is far narrower than `unit`."""
    ball = arb(ball)
    value, radius = float(ball), float(ball.rad())
    if value != -math.inf and not radius <= 1e-20 * max(abs(value), unit):
        raise TooWideError
    return 0.0 if abs(value) <= radius else value


def _floats(balls: Array, units: Floats | float = 0) -> Floats:
    return np.asarray(np.frompyfunc(_float, 2, 1)(balls, units), float)
