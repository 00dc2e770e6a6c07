"""The normal distribution, with a full, diagonal or spherical covariance."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from emverify.formal.models.arguments import (
    ValueArray,
)
from emverify.formal.models.distributions.base import (
    Algebra,
    Distribution,
    Options,
    Weighted,
    written,
)
from emverify.formal.models.distributions.numbers import known
from emverify.formal.models.errors import CollapseError, ModelError
from emverify.formal.models.table import Array

ASYMMETRY = 1e-6  # of a float correlation, which is then averaged away


class Gaussian(Distribution):
    """f(x) = exp(−(x − μ)ᵀ Σ⁻¹ (x − μ) / 2) / √det(2π Σ).

    Give two numbers, the second a variance; or a vector with a matrix (full), a vector of
    variances (diagonal) or one variance (spherical). An EM step keeps that form.

    >>> Gaussian([0, 1], "1/4")
    Gaussian(mean=[0, 1], cov=1/4)
    """

    part_names: ClassVar[Mapping[str, str]] = {"mean": "means", "cov": "covs"}
    mean: Any
    cov: Any

    def __init__(self, mean: ValueArray, cov: ValueArray) -> None:
        super().__init__(mean=mean, cov=cov)
        if self.form == "full" and self.cov.dtype != object:
            self._hold({**self.parameters, "cov": self.cov / 2 + self.cov.T / 2})

    @property
    def shape(self) -> tuple[int, ...]:  # type: ignore[override]
        return self.parameters["mean"].shape

    @property
    def form(self) -> str:
        """The covariance's form: "spherical" (so also in one dimension), "diag" or "full"."""
        return ("spherical", "diag", "full")[self.parameters["cov"].ndim]

    def validate(self) -> None:
        cov = self.parameters["cov"]
        if len(self.shape) > 1 or cov.shape not in ((), self.shape, self.shape * 2):
            raise ModelError(
                "a Gaussian takes two numbers, or a vector of d with a cov of the shape (d, d),"
                f" (d,) or (); here mean has the shape {self.shape}, and cov {cov.shape}"
            )
        for i, variance in enumerate(cov.diagonal() if cov.ndim == 2 else cov.flat):
            if not getattr(variance, "free_symbols", None) and variance <= 0:
                raise _indefinite(i, cov, f"a variance must be above 0, not {variance}")
        if cov.ndim == 2:
            _check_matrix(cov)

    def density(self, x: Array, math: Algebra) -> Array:
        away = x.reshape(len(x), self.dimensions) - np.ravel(self.mean)
        if self.form == "full":
            distances = (math.product(away, math.inverse(self.cov)) * away).sum(axis=1)
            volume = math.determinant(self.cov)
        else:
            variances = np.broadcast_to(self.parameters["cov"], self.dimensions)
            distances, volume = (away * away / variances).sum(axis=1), variances.prod()
        scale = math.sqrt((2 * math.pi) ** self.dimensions * volume)
        return np.asarray(math.exp(-distances / 2) / scale)

    def stepped(self, x: Array, r: Array, options: Options, math: Algebra) -> "Gaussian":
        return pooled([Weighted(self, x, r, options)], math)[0]

    def symbolised(self, label: str) -> "Gaussian":
        free = super().symbolised(label)
        if self.form != "full":
            return free
        return free.with_parameters(cov=np.triu(free.cov) + np.triu(free.cov, 1).T)

    def draw(self, random: np.random.Generator, count: int) -> Array:
        z = random.standard_normal((count, *self.shape))
        spread = z @ np.linalg.cholesky(self.cov).T if self.form == "full" else z * self.cov**0.5
        return np.asarray(self.mean + spread)


def pooled(rows: Sequence[Weighted], math: Algebra) -> list[Gaussian]:
    """The M-step of Gaussians that share one covariance, or of a single one.

    μ' = Σ r x / Σ r, and Σ' = Σ r (x − μ')(x − μ')ᵀ / Σ r with the sums over all the rows.
    """
    news = [{"mean": _mean(row)} for row in rows]
    if any(row.r.sum() != 0 for row in rows) and all("covs" not in w.options.fixed for w in rows):
        raw, options = _covariance(rows, math), rows[0].options
        variances = raw.diagonal() if raw.ndim == 2 else raw
        lifted = variances + options.reg_covar
        lifted = lifted if options.min_covar == 0 else math.maximum(lifted, options.min_covar)
        cov = witness = _with_variances(raw, lifted)
        if math.exact:  # closed forms hide a 0, but only which weights are 0 decides on it
            plain = _covariance([w._replace(r=_ones(w.r != 0)) for w in rows], math)
            extra = _ones(lifted != variances)
            witness = plain + (np.diag(extra) if raw.ndim == 2 else extra)
        if math.may_vanish(math.determinant(witness) if raw.ndim == 2 else witness.prod()):
            raise collapse(rows)
        news = [new | {"cov": cov} for new in news]
    return [w.distribution.updated(new, w.options) for w, new in zip(rows, news, strict=True)]


def _ones(where: Array) -> Array:
    return where.astype(int).astype(object)


def _mean(row: Weighted) -> Array:
    kept = "means" in row.options.fixed or row.r.sum() == 0
    return np.ravel(row.distribution.mean if kept else row.r @ row.x / row.r.sum())


def _covariance(rows: Sequence[Weighted], math: Algebra) -> Array:
    """A matrix, a vector of variances or a vector of one, according to the form."""
    form, scatters = rows[0].distribution.form, []
    for row in rows:
        away = row.x - _mean(row)
        full = form == "full"
        scatters.append(math.product(away.T * row.r, away) if full else row.r @ (away * away))
    cov = np.sum(scatters, axis=0) / sum(row.r.sum() for row in rows)
    return np.asarray(cov.sum(keepdims=True) / len(cov) if form == "spherical" else cov)


def _with_variances(cov: Array, variances: Array) -> Array:
    return np.where(np.eye(len(cov), dtype=bool), variances, cov) if cov.ndim == 2 else variances


def collapse(rows: Sequence[Weighted]) -> CollapseError:
    """The error for a singular covariance, with the points that hold nearly all its weight."""
    points = np.concatenate([_heavy(row) for row in rows])
    flat = np.flatnonzero((points == points[0]).all(axis=0))
    shown = [*dict.fromkeys(written(np.squeeze(point)) for point in points[:20])]
    if len(flat) == points.shape[1]:
        where = f"the point {shown[0]}"
    else:
        direction = f"coordinate {flat[0]} (from 0)" if len(flat) else "some direction"
        listed = ", ".join(shown[:3]) + (" and others" if len(shown) > 3 else "")
        where = f"the points {listed}, which have no spread in {direction}"
    name = rows[0].options.name + (", tied to the others," if len(rows) > 1 else "")
    remedy = "Pass reg_covar (added to the variances) or min_covar (a floor under them)"
    if not len(flat) and rows[0].distribution.form == "full":
        remedy = "Pass reg_covar (added to the variances); min_covar cannot help across the axes"
    return CollapseError(
        f"{name} has collapsed onto {where}: its covariance is singular, and the likelihood has no"
        f" maximum. {remedy}. The commands spell them --reg-covar and --min-covar"
    )


def _heavy(row: Weighted) -> Array:
    exact = row.r.dtype == object
    sizes = np.array([_rough(weight) for weight in row.r]) if exact else row.r
    points = row.x[sizes > 1e-6 * sizes.max(initial=0)]
    return np.asarray(np.frompyfunc(_plain, 1, 1)(points) if exact else points)


def _rough(weight: Any) -> float:
    """A weight that is not 0 stays above 0, however small it is."""
    if weight == 0 or getattr(weight, "free_symbols", None):
        return float(weight != 0)
    return float(np.fmax(float(weight), 1e-300))


def _plain(coordinate: Any) -> Any:
    return coordinate if hasattr(coordinate, "free_symbols") else float(coordinate)


def _check_matrix(cov: Array) -> None:
    """Symmetric, and each pivot of Gaussian elimination above 0, or for floats above rounding."""
    slack = noise = 0.0
    if cov.dtype != object:
        deviations = np.sqrt(cov.diagonal())
        cov = cov / deviations / deviations[:, None]
        slack, noise = ASYMMETRY, 2 * len(cov) * float(np.finfo(float).eps)
    for i, j in np.argwhere(abs(cov - cov.T) > slack if slack else cov != cov.T)[:1]:
        raise ModelError(f"a Gaussian's cov must be symmetric, but cov[{i}, {j}] ≠ cov[{j}, {i}]")
    if len(known(cov)) < cov.size:
        return
    rest = cov
    for i in range(len(cov)):
        if rest[0, 0] <= noise:
            raise _indefinite(i, cov, "the correlations with the rows above are too strong")
        rest = rest[1:, 1:] - np.outer(rest[1:, 0], rest[0, 1:] / rest[0, 0])


def _indefinite(i: int, cov: Array, reason: str) -> ModelError:
    where = f" at row {i + 1} (index {i})" if cov.ndim else ""
    return ModelError(f"a Gaussian's cov is not positive definite{where}: {reason}")
