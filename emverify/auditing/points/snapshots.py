"""Snapshots of a mixture, or of an HMM with distributions, as arrays by the names of their parts.

After the first, they may hold any numbers.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from emverify.auditing.floats import SUM_TOLERANCE, coarsest_type, is_single
from emverify.checker.conventions import FORMS, require
from emverify.checker.families.distributions.case import PROBABILITIES, Tables, compact, expanded
from emverify.checker.precision import Floats
from emverify.files.trace import parts_among
from emverify.formal.models import HMM, Model, ModelError
from emverify.formal.models.distributions.arrays import arrays_of, model_of
from emverify.formal.models.distributions.mixture import Mixture
from emverify.formal.models.distributions.points import leaves

Parts = dict[str, Floats]


class PointSnapshots(NamedTuple):
    """`parts` have a whole matrix for each Gaussian, whatever the covariances' `form`."""

    model: Model
    parts: list[Parts]
    form: str
    dtype: str


def _named(k: int, snapshot: Any, model: Model | None) -> Mapping[str, Any]:
    """A snapshot's arrays as they were given. A tuple has the order of the parts of `model`."""
    if isinstance(snapshot, Mixture | HMM) and snapshot.distributions:
        return _of_model(snapshot)
    if isinstance(snapshot, Model) or not isinstance(model, Mixture | HMM | None):
        raise ValueError("of the models with distributions, only mixtures and HMMs can be audited")
    if isinstance(snapshot, Mapping):
        return snapshot
    names = list(_of_model(model)) if isinstance(model, Mixture | HMM) else []
    if not isinstance(snapshot, tuple | list) or len(snapshot) != len(names):
        raise ValueError(
            f"snapshot {k} must be a mixture, an HMM with distributions, or a dictionary of their"
            " arrays by name, such as {'weights': …, 'means': …, 'covs': …}"
        )
    return dict(zip(names, snapshot, strict=True))


def _of_model(model: Mixture | HMM) -> Mapping[str, Any]:
    arrays = arrays_of(model)
    if getattr(model, "has_end", False):
        raise ValueError("an audit of an HMM with distributions needs one without an end state")
    if len({type(row) for row in leaves(model.distributions.values())}) > 1:
        raise ValueError("an audit needs distributions of one kind: Gaussian, Poisson or Bernoulli")
    if model.symbols:
        raise ValueError("an audit needs numbers, but the model has symbols")
    try:
        return {name: a.astype(float) if a.dtype == object else a for name, a in arrays.items()}
    except ValueError:
        raise ValueError("an audit needs distributions whose parameters have one shape") from None


def _is_tied(model: Any) -> bool:
    """Whether this is a model whose innermost Gaussians share their covariance."""
    rows = [model, *getattr(model, "distributions", {}).values()]
    return any(getattr(row, "tied", False) for row in rows)


def read_parts(
    given: Sequence[Any], model: Model | None, covariance: str | None, dtype: str | None
) -> PointSnapshots:
    """Check the shapes of all snapshots, and that the first one is a model."""
    named = [_named(k, snapshot, model) for k, snapshot in enumerate(given)]
    names = parts_among(list(named[0]), "snapshot 0")
    snapshots = [_arrays(k, snapshot, names) for k, snapshot in enumerate(named)]
    if dtype is None and isinstance(given[0], Model):
        later = np.concatenate([np.ravel(x) for one in snapshots[1:] for x in one.values()])
        dtype = "float32" if is_single(later, printed=True) else "float64"
    dtype = dtype or coarsest_type(one[name] for one in named for name in names)
    shapes = [{name: array.shape for name, array in one.items()} for one in snapshots]
    for k, own in enumerate(shapes):
        if own != shapes[0]:
            raise ValueError(f"snapshot {k} has the shapes {own}, but snapshot 0 has {shapes[0]}")
    snapshots = list(map(_with_dimensions, snapshots))
    if "covs" in names:
        is_tied = _is_tied(model or given[0])
        stored = _stored_form(snapshots[0], covariance or ("tied" if is_tied else None))
        covariance = covariance or ("tied" if is_tied else stored)
        for k, one in enumerate(snapshots):
            one["covs"] = _matrices(k, one, stored, covariance)
    elif covariance is not None:
        raise ValueError("covariance is for Gaussians, and these snapshots have no covs")
    if defect := defect_of(snapshots[0]):
        raise ModelError(f"snapshot 0 is not a model: {defect}")
    return PointSnapshots(model_of(snapshots[0]), snapshots, covariance or "full", dtype)


def _arrays(k: int, snapshot: Mapping[str, Any], names: Sequence[str]) -> Parts:
    if not set(snapshot) >= set(names):
        raise ValueError(f"snapshot {k} has the parts {list(snapshot)}, and not {list(names)}")
    arrays = {name: np.asarray(snapshot[name]) for name in names}
    if any(array.dtype.kind not in "fiub" or not array.size for array in arrays.values()):
        raise ValueError(f"snapshot {k} must hold arrays of real numbers")
    return {name: array.astype(float) for name, array in arrays.items()}


def _with_dimensions(parts: Parts) -> Parts:
    """In one dimension, the last axis may have been left out."""
    states = parts["start"].shape[:1] if "start" in parts else ()
    rows = (*states, *parts["weights"].shape[-1:]) if "weights" in parts else states
    located = next(name for name in parts if name not in PROBABILITIES)
    if parts[located].shape == rows:
        parts = parts | {located: parts[located][..., None]}
    wanted = {"start": states, "trans": states * 2, "weights": rows}
    wanted[located] = (*rows, *parts[located].shape[-1:])
    for name, shape in wanted.items():
        if name in parts and (parts[name].shape != shape or not shape):
            raise ValueError(f"{name} has the shape {parts[name].shape}, but must have {shape}")
    return parts


def _stored_form(parts: Parts, declared: str | None) -> str:
    """With as many components as dimensions, `diag` and `tied` have one shape."""
    if declared is not None:
        require("covariance", declared, FORMS)
    means, shape = parts["means"].shape, parts["covs"].shape
    shapes = {form: compact(np.empty((*means, means[-1])), form).shape for form in FORMS}
    fitting = [form for form in FORMS if shapes[form] == shape]
    if not fitting:
        options = ", ".join(f"{shapes[form]} if {form}" for form in FORMS)
        raise ValueError(f"covs has the shape {shape}, but must have {options}")
    if declared in fitting:
        return declared
    readings = {form: parts | {"covs": expanded(parts["covs"], form, means)} for form in fitting}
    valid = [form for form in fitting if not defect_of(readings[form])] or fitting[:1]
    if len(valid) > 1 and shape[-1] > 1:
        raise ValueError("covs may be diagonals or one tied matrix: declare the covariance")
    return valid[0]


def _matrices(k: int, parts: Parts, stored: str, form: str) -> Floats:
    """Libraries also show diagonal, spherical and tied covariances as whole matrices."""
    shape = parts["means"].shape
    covs = expanded(parts["covs"], stored, shape)
    if (abs(expanded(compact(covs, form), form, shape) - covs) > 0).any():
        raise ValueError(f"the covariance is declared {form}, but that of snapshot {k} is not")
    return covs


def defect_of(parts: Tables) -> str | None:
    """Why these arrays are no model, if they are none."""
    for name, array in parts.items():
        bad = ~np.isfinite(array) | (array < 0) & (name in PROBABILITIES)
        for place in np.argwhere(bad)[:1].tolist():
            return f"{name}{place} is {array[tuple(place)]}"
    for name in PROBABILITIES:
        sums = np.atleast_1d(parts[name].sum(axis=-1) if name in parts else 1)
        for row in np.flatnonzero(abs(sums - 1) > SUM_TOLERANCE)[:1]:
            where = f"row {row} of {name}" if parts[name].ndim > 1 else name
            return f"{where} sums to {sums[row]:.10g}, not 1"
    model = model_of(parts)
    for b, row in model.distributions.items():
        try:
            for leaf in leaves([row]):
                leaf.validate()
        except ModelError as error:
            return f"in {model.row_name(b)}, {error}"
    return None
