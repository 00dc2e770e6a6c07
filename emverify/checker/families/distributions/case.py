"""One input of a mixture, or of an HMM that emits points."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emverify.checker.layouts import Arrays
from emverify.checker.precision import Floats

Tables = Mapping[str, Floats]  # by the names of the model's parts
PROBABILITIES = "start", "trans", "weights"  # the parts whose rows sum to 1
LOCATIONS = "means", "rates", "probs"  # the part that says what a distribution emits on average


@dataclass(frozen=True, eq=False)
class PointCase:
    """`parts` are in the order of the arguments. A mixture's data is its one sequence.

    Here `covs` has a whole matrix for each component. The code gets them in their `form`.
    """

    parts: Tables
    sequences: tuple[Floats, ...]
    form: str = "full"
    steps: int = 1
    memo: dict[Any, Any] = field(default_factory=dict, init=False)

    @property
    def is_hmm(self) -> bool:
        return "start" in self.parts

    @cached_property
    def location(self) -> str:
        return next(name for name in LOCATIONS if name in self.parts)

    @property
    def axes(self) -> tuple[int, ...]:
        """(components,), (states,) or (states, components): one distribution for each index."""
        return self.parts[self.location].shape[:-1]

    @property
    def dimensions(self) -> int:
        return int(self.parts[self.location].shape[-1])

    @cached_property
    def points(self) -> Floats:
        """All the sequences, one after another."""
        return np.concatenate(self.sequences)

    @cached_property
    def sentences(self) -> tuple[tuple[int, ...], ...]:
        """Each sequence as the numbers of its points, which are the words of a discrete HMM."""
        ends = np.cumsum([0, *map(len, self.sequences)]).tolist()
        return tuple(tuple(range(first, last)) for first, last in pairwise(ends))

    def laid_out(self, parts: Tables) -> Tables:
        """Tables like `parts`, in the shapes that the code takes and returns."""
        return {
            name: compact(parts[name], self.form) if name == "covs" else parts[name]
            for name in self.parts
        }

    def flat(self, parts: Mapping[str, NDArray[Any]]) -> Floats:
        """The same, as one vector in the order of `layout`."""
        return np.concatenate([np.ravel(table) for table in self.laid_out(parts).values()])

    @cached_property
    def layout(self) -> Arrays:
        return Arrays.of(**{name: x.shape for name, x in self.laid_out(self.parts).items()})

    def argument(self, name: str) -> Any:
        kind = float if self.location == "means" else np.int64
        match name:
            case "X" | "obs":
                return self.sequences[0].astype(kind)
            case "sequences":
                return [sequence.astype(kind) for sequence in self.sequences]
            case "steps":
                return self.steps
            case "covariance_type":
                return self.form
        return self.laid_out(self.parts)[name].copy()

    def with_parts(self, **parts: Floats) -> "PointCase":
        """With these parts, their rows divided by their sums and their covariances in `form`."""
        for name in parts.keys() & PROBABILITIES:
            parts[name] = parts[name] / parts[name].sum(axis=-1, keepdims=True)
        if "covs" in parts:
            shape = parts["covs"].shape[:-1]
            parts["covs"] = expanded(compact(parts["covs"], self.form), self.form, shape)
        return replace(self, parts={**self.parts, **parts})

    def with_text(self, sequences: Iterable[Floats]) -> "PointCase":
        return replace(self, sequences=tuple(sequences))

    def with_points(self, points: Floats) -> "PointCase":
        """Other points, in sequences of the same lengths."""
        return self.with_text(points[x[0] : x[-1] + 1] for x in self.sentences)

    def with_steps(self, steps: int) -> "PointCase":
        return replace(self, steps=steps)


def diagonals(matrices: Floats) -> Floats:
    return np.diagonal(matrices, axis1=-2, axis2=-1)


def diagonal_matrices(variances: Floats) -> Floats:
    return np.where(np.eye(variances.shape[-1], dtype=bool), variances[..., None], 0)


def compact(covs: Floats, form: str) -> Floats:
    """Matrices of this form in scikit-learn's shapes. A state's components may be tied."""
    match form:
        case "diag":
            return diagonals(covs)
        case "spherical":
            return covs[..., 0, 0]
        case "tied":
            return covs[..., 0, :, :]
    return covs


def expanded(covs: Floats, form: str, shape: tuple[int, ...]) -> Floats:
    """The inverse of `compact`, for means of this shape."""
    match form:
        case "diag":
            return diagonal_matrices(covs)
        case "spherical":
            return diagonal_matrices(np.broadcast_to(covs[..., None], shape))
        case "tied":
            return np.broadcast_to(covs[..., None, :, :], (*shape, shape[-1])).copy()
    return covs
