"""What a model does with those of its rows that are distributions."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from emverify.formal import display
from emverify.formal.models.distributions.base import Convert, Distribution, Weighted
from emverify.formal.models.distributions.gaussian import Gaussian, pooled
from emverify.formal.models.errors import ModelError
from emverify.formal.models.labels import shorten
from emverify.formal.models.table import Array

if TYPE_CHECKING:
    from emverify.formal.models.parameterised import Parameterised

M = TypeVar("M", bound="Parameterised")


def read_rows(name: str, given: Any) -> list[Distribution]:
    """One or more distributions."""
    rows = list(given) if isinstance(given, Iterable) else []
    if not rows or not all(isinstance(row, Distribution) for row in rows):
        raise ModelError(
            f"{name} must be distributions, such as [Gaussian(0, 1), Gaussian(3, 1)], not"
            f" {shorten(repr(given))}"
        )
    return rows


def check_alike(model: "Parameterised") -> None:
    """Distributions of the same points have one dimension, and tied ones one covariance."""
    (a, first), *others = model.distributions.items()
    for b, row in others:
        if row.dimensions != first.dimensions:
            raise ModelError(
                f"{model.row_name(b)} has the dimension {row.dimensions}, but"
                f" {model.row_name(a)} has {first.dimensions}"
            )
    for b, row in model.distributions.items() if model.tied else ():
        if not (
            isinstance(row, Gaussian) and row.with_parameters(mean=first.arrays()["means"]) == first
        ):
            raise ModelError(
                f"tied=True needs Gaussians with one cov, but {model.row_name(b)} differs"
            )


def slots(model: "Parameterised") -> dict[str, list[tuple[Any, str]]]:
    """For each part of the distributions, a pair (b, part) for each row b that has it."""
    found: dict[str, list[tuple[Any, str]]] = {}
    for b, row in model.distributions.items():
        for part in row.part_shapes():
            found.setdefault(part, []).append((b, part))
    return found


def maximised(rows: Sequence[Weighted], tied: bool, math: Any) -> list[Distribution]:
    """The M-step of each distribution."""
    if tied:
        return list(pooled(rows, math))
    return [distribution.stepped(x, r, options, math) for distribution, x, r, options in rows]


def converted(model: M, convert: Convert, *, binary: bool = False) -> M:
    """The model with `convert` of its exact parameters.

    With `binary`, floats are passed on as they are, and their rows are not normalised.
    """
    rows = (row.converted(convert, binary=binary) for row in model.distributions.values())
    values = convert(model.q.given if binary else model.q.exact)
    return model.with_values(values).with_distributions(rows)


def symbolised(model: M, label: Callable[[Any], str]) -> M:
    """The model with a symbol for each parameter of a distribution."""
    rows = [row.symbolised(label(b)) for b, row in model.distributions.items()]
    if model.tied:
        rows = [row.with_parameters(cov=rows[0].parameters["cov"]) for row in rows]
    return model.with_distributions(rows)


def stacked(rows: Iterable[Distribution]) -> dict[str, Array]:
    """Each part of the distributions as one array. Parameters of unlike shapes stay apart in it."""
    parts: dict[str, list[Array]] = {}
    for row in rows:
        for part, array in row.arrays().items():
            parts.setdefault(part, []).append(array)
    return {
        part: np.stack(arrays)
        if len({a.shape for a in arrays}) == 1
        else np.fromiter(arrays, object)
        for part, arrays in parts.items()
    }


def drawn(rows: Sequence[Distribution], choices: Array, random: np.random.Generator) -> Array:
    """A point from `rows[k]` for each k in `choices`."""
    sizes = np.bincount(choices, minlength=len(rows))
    draws = (row.in_floats().draw(random, n) for row, n in zip(rows, sizes, strict=True))
    ordered = np.concatenate([rows[0].shaped(np.asarray(points)) for points in draws])
    points = np.empty_like(ordered)
    points[np.argsort(choices, kind="stable")] = ordered
    return points


def grids(corner: str, model: "Parameterised") -> list[display.Grid]:
    """A table of the parameters, if there are distributions."""
    lines = [
        line for b, row in model.distributions.items() for line in row.lines(model.row_label(b))
    ]
    head = [corner, "distribution", "parameter", "value"]
    return [display.listing(head, lines, len(lines))] if lines else []
