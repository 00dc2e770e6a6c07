"""The fields of a distribution in a model file."""

from typing import Any

import numpy as np
from msgspec import Struct

from emverify.files.entries import read_values, write_values
from emverify.formal.models import Bernoulli, Distribution, Gaussian, Mixture, ModelError, Poisson
from emverify.formal.models.table import Array


class _Tagged(Struct, tag_field="distribution", forbid_unknown_fields=True):
    """A parameter is one value, a list of values, or for a matrix a list of lists."""


class GaussianFields(_Tagged, tag="gaussian"):
    mean: Any
    cov: Any


class PoissonFields(_Tagged, tag="poisson"):
    rate: Any


class BernoulliFields(_Tagged, tag="bernoulli"):
    p: Any


class MixedFields(_Tagged, tag="mixture"):
    weights: list[Any]
    components: list["Saved"]
    tied: bool = False


Saved = GaussianFields | PoissonFields | BernoulliFields | MixedFields
_FIELDS: dict[type, Any] = {
    Gaussian: GaussianFields,
    Poisson: PoissonFields,
    Bernoulli: BernoulliFields,
}


def write_distribution(row: Distribution) -> Saved:
    """The fields of a distribution that comes with the package."""
    if isinstance(row, Mixture):
        components = list(map(write_distribution, row.components))
        return MixedFields(write_values(row.q.given), components, row.tied)
    if type(row) not in _FIELDS:
        raise ModelError(f"{type(row).__name__} is code of your own, and cannot be saved")
    saved: Saved = _FIELDS[type(row)](**{name: _write(p) for name, p in row.parameters.items()})
    return saved


def read_distribution(saved: Saved) -> Distribution:
    """The inverse of `write_distribution`, checked as the constructors check it."""
    match saved:
        case GaussianFields(mean, cov):
            return Gaussian(_read(mean), _read(cov))
        case PoissonFields(rate):
            return Poisson(_read(rate))
        case BernoulliFields(p):
            return Bernoulli(_read(p))
    return Mixture(
        read_values(saved.weights), list(map(read_distribution, saved.components)), saved.tied
    )


def _write(array: Array) -> Any:
    if array.ndim == 0:
        return write_values(array.reshape(1))[0]
    return write_values(array) if array.ndim == 1 else list(map(write_values, array))


def _read(data: Any) -> Array:
    if not isinstance(data, list):
        return read_values([data]).reshape(())
    if not (data and all(isinstance(row, list) for row in data)):
        return read_values(data)
    if any(len(row) != len(data) for row in data):
        raise ModelError("a cov must have as many columns as rows")
    return np.array(list(map(read_values, data)))
