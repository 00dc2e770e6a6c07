"""From the keywords of `em_step` to what they ask of each distribution."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from emverify.formal.models.distributions.base import Convert, Options
from emverify.formal.models.errors import ModelError
from emverify.formal.models.table import Array, objects
from emverify.formal.models.values import exact

if TYPE_CHECKING:
    from emverify.formal.models.model import Model


def options_of(
    model: "Model",
    convert: Convert,
    fixed: Iterable[Any] = (),
    prior: Any = None,
    reg_covar: Any = 0,
    min_covar: Any = 0,
) -> list[Options]:
    """The options of each distribution, with `convert` of their exact numbers."""
    kept = set(model.conditions(fixed))
    ridge, floor = (_exact(*pair) for pair in (("reg_covar", reg_covar), ("min_covar", min_covar)))
    if ridge.ndim or floor.ndim:
        raise ModelError("reg_covar and min_covar must be single numbers")
    if (ridge != 0 or floor != 0) and "covs" not in model.slots:
        raise ModelError("reg_covar and min_covar are for Gaussians, and this model has none")
    priors = dict(_priors(model, prior))
    ridge, floor, found = convert(ridge).item(), convert(floor).item(), []
    for b, row in model.distributions.items():
        parts = row.part_shapes()
        still = frozenset(part for part in parts if (b, part) in kept)
        free = (part for part in parts if part not in still and (b, part) in priors)
        own = {part: convert(priors[b, part]) for part in free}
        found.append(Options(model.row_name(b), still, own, ridge, floor))
    return found


def _priors(model: "Model", prior: Any) -> Iterator[tuple[tuple[Any, str], Array]]:
    """One number counts for the weights of a mixture. A Bernoulli's `probs` must be named."""
    if prior is None:
        return
    for part, given in prior.items() if isinstance(prior, Mapping) else [("weights", prior)]:
        if not (slots := model.slots.get(part)):
            continue
        counts = _exact(f"prior for {part}", given)
        if part == "weights":
            sizes = [model.distributions[b].part_shapes()[part][0] for b, _ in slots]
            if counts.shape not in ((), (max(sizes),), (len(slots), max(sizes))):
                raise ModelError(
                    f"prior: weights needs one number or the shape {len(slots), max(sizes)}"
                )
            table = np.broadcast_to(counts, (len(slots), max(sizes)))
            yield from ((slot, line[:n]) for slot, line, n in zip(slots, table, sizes, strict=True))
        elif part != "probs" or counts.ndim:
            raise ModelError(
                f"prior: {part} cannot take this. Pseudo-counts are for tables of probabilities and"
                " for weights, and one number for probs; for covariances use reg_covar or min_covar"
            )
        elif counts != 0:
            yield from ((slot, counts) for slot in slots)


def _exact(name: str, given: Any) -> Array:
    array = np.array(0 if given is None else given, dtype=object)
    try:
        return objects(map(exact, array.flat)).reshape(array.shape)
    except ModelError as error:
        raise ModelError(f"{name}: {error}") from None
