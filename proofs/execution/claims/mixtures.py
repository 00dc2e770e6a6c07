"""The shapes at which mixtures, and HMMs with distributions, are proved."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from emverify.proofs.execution.claims import densities
from emverify.proofs.execution.claims.declared import Declared, counted
from emverify.proofs.execution.claims.densities import FreeDensities
from emverify.proofs.execution.claims.tables import Pattern, patterns
from emverify.proofs.execution.standins.arrays import Objects, held
from emverify.proofs.execution.standins.scalars import Symbolic, lifted
from emverify.proofs.execution.tasks import ProofStage, ProofTask, Variables

Claim = Callable[[FreeDensities, Sequence[Any]], ProofTask | None]
PARTS = {
    "gaussian_mixture": ("weights", "means", "covs"),
    "poisson_mixture": ("weights", "rates"),
    "bernoulli_mixture": ("weights", "probs"),
    "gaussian_hmm": ("start", "trans", "means", "covs"),
    "poisson_hmm": ("start", "trans", "rates"),
    "gmm_hmm": ("start", "trans", "weights", "means", "covs"),
}
_MIXED = 2  # components in each state of a GMM-HMM


class DensityShape(NamedTuple):
    components: int  # or states
    dimensions: int
    points: int
    zeros: bool = False
    sequences: int = 1


_SHAPES = [(1, 1, 2), (2, 1, 2), (2, 1, 2, True), (1, 2, 3), (2, 2, 3), (2, 1, 3), (3, 1, 2)]
_MORE = [(3, 2, 3), (2, 1, 4), (2, 2, 4)]


def _filled(name: str, shape: tuple[int, ...], entry: Callable[[str], Any]) -> Objects:
    entries = [entry(name + "".join(f"[{k}]" for k in index)) for index in np.ndindex(shape)]
    array = held(entries)
    return array.reshape(shape + array.shape[1:])


def _covariance(variables: Variables, d: int, name: str) -> Objects:
    """Each positive definite matrix is L·Lᵀ for one lower triangle L with a positive diagonal."""
    root = held(np.zeros((d, d)))
    for i, j in zip(*np.tril_indices(d), strict=True):
        own = f"√{name}" if d == 1 else f"chol({name})[{i}][{j}]"
        root[i, j] = variables.number(own, positive=i == j)
    return root @ root.T


def _free(
    family: str, shape: DensityShape, declared: Declared, live: Pattern | None
) -> FreeDensities:
    """`live` has a row for each distribution among the parameters, and for each rate."""
    variables, rows = Variables(), iter(live or ())
    k, d = shape.components, shape.dimensions
    each = (k, _MIXED) if family == "gmm_hmm" else (k,)

    def distribution(size: int, name: str) -> list[Symbolic]:
        return variables.row([f"{name}[{j}]" for j in range(size)], next(rows, None))

    def probability(name: str) -> Symbolic:
        return variables.row([name, f"(1 − {name})"], next(rows, None))[0]

    def rate(name: str) -> Symbolic:
        return variables.number(name, positive=True) if next(rows, [True])[0] else lifted(0)

    def variance(name: str) -> Symbolic:
        return variables.number(f"√{name}", positive=True) ** 2  # type: ignore[no-any-return]

    layouts: dict[str, tuple[tuple[int, ...], Any]] = {
        "start": ((), partial(distribution, k)),
        "trans": ((k,), partial(distribution, k)),
        "weights": (each[:-1], partial(distribution, each[-1])),
        "means": ((*each, d), variables.number),
        "rates": ((k, d), rate),
        "probs": ((k, d), probability),
        "covs": {
            "full": (each, partial(_covariance, variables, d)),
            "tied": (each[:-1], partial(_covariance, variables, d)),
            "diag": ((*each, d), variance),
            "spherical": (each, variance),
        }[declared.covariance],
    }
    return FreeDensities(variables, {p: _filled(p, *layouts[p]) for p in PARTS[family]}, declared)


def _patterns(family: str, shape: DensityShape) -> Iterator[Pattern]:
    k, parts = shape.components, PARTS[family]
    sizes = [k] * (k + 1 if "trans" in parts else 1)
    sizes += [2] * (k * shape.dimensions if "rates" in parts or "probs" in parts else 0)
    for live in patterns(sizes):
        if "rates" not in parts or all(row[1] for row in live[-k * shape.dimensions :]):
            yield live


def _largest(family: str, shape: DensityShape) -> int:
    few = shape.points * shape.dimensions * shape.sequences <= 2 and not shape.zeros
    return 3 if "rates" in PARTS[family] and few else 1


def _tasks(
    family: str, claim: Claim, shape: DensityShape, declared: Declared
) -> Iterator[ProofTask | None]:
    size = shape.sequences, shape.points, shape.dimensions
    for live in _patterns(family, shape) if shape.zeros else [None]:
        free = _free(family, shape, declared, live)
        if "means" in PARTS[family]:
            names = [f"x{k}" for k in range(size[0])] if size[0] > 1 else ["x"]
            yield claim(free, [_filled(name, size[1:], free.variables.number) for name in names])
            continue
        for counts in product(range(_largest(family, shape) + 1), repeat=int(np.prod(size))):
            yield claim(free, list(np.reshape(counts, size)))


def stages(family: str, claim: Claim, declared: Declared) -> Iterator[ProofStage]:
    """Each shape, in each declared form of covariance."""
    if not declared.covariance_types:
        return _stages(family, claim, declared)

    def of_form(form: str) -> Iterator[ProofStage]:
        own = _stages(family, claim, replace(declared, covariance=form))
        return (stage._replace(model=f"{stage.model}, {form}") for stage in own)

    return (
        stage
        for each in zip(*map(of_form, declared.covariance_types), strict=True)
        for stage in each
    )


def _stages(family: str, claim: Claim, declared: Declared) -> Iterator[ProofStage]:
    chain, gaussian = "trans" in PARTS[family], "means" in PARTS[family]
    unit, several = "state" if chain else "component", chain and claim is densities.em_step
    shapes = [DensityShape(*s) for s in (_SHAPES + _MORE if declared.thorough else _SHAPES)]
    if several:
        shapes.insert(2, DensityShape(2, 1, 2, sequences=2))
    for index, wanted in enumerate(shapes):
        k, d = (
            declared.size(f"{unit}s", wanted.components),
            declared.size("dimensions", wanted.dimensions),
        )
        n = max(wanted.points, d + 1) if gaussian else 2 if d > 1 else wanted.points
        count = declared.size("sequences", wanted.sequences) if several else 1
        shape = DensityShape(k, d, declared.size("length", n), wanted.zeros, count)
        if wanted.zeros and (not declared.zeros or family == "gmm_hmm"):
            continue
        name = f"{counted(k, unit)} in {counted(d, 'dimension')}"
        name += f", each of {_MIXED} components" if family == "gmm_hmm" else ""
        name += ", with each pattern of zeros" if wanted.zeros else ""
        data = f"any {counted(shape.points, 'point')}"
        data += "" if gaussian else f" with counts up to {_largest(family, shape)}"
        data += f" in each of {count} sequences" if count > 1 else ""
        if gaussian and claim is densities.em_step:
            data += " whose new covariances are not singular"
        tasks = partial(_tasks, family, claim, shape, declared)
        yield ProofStage(name, data, tasks, (count, shape.points), needed=index < 2)


STAGES = {
    f"{family}_{claim.__name__}": partial(stages, family, claim)
    for family, parts in PARTS.items()
    for claim in (
        densities.log_likelihood,
        densities.posteriors,
        densities.em_step,
        densities.viterbi,
    )
    if "trans" in parts or claim is not densities.viterbi
}
