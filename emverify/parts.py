"""Short names for the rows of an HMM, as libraries use them: start, trans and emit."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from emverify.formal.models import BOUNDARY, HMM, Model, ModelError

PARTS = ("start", "trans", "emit")


def conditions(model: Model, names: Iterable[Any]) -> list[Any]:
    """The conditions that `names` stand for. A condition stands for itself."""
    if isinstance(names, tuple) and names in list(model.q.events.rows):
        return [names]
    listed = [names] if isinstance(names, str) else () if names is None else names
    return [b for name in listed for b in _rows(model, name)]


def _rows(model: Model, name: Any) -> list[Any]:
    if not isinstance(model, HMM) or not isinstance(name, str):
        return [name]
    if name not in PARTS:
        raise ModelError(f"{name!r} is not a part of an HMM: name one of {', '.join(PARTS)}")
    if name == "start":
        return [(BOUNDARY, "T")]
    return [(q, "T" if name == "trans" else "E") for q in model.states]


def by_event(model: Model, prior: Any) -> Any:
    """A prior as `em_step` takes it. `{"emit": c}` is c for each emission; c may be an array."""
    if not isinstance(prior, Mapping):
        return prior
    counts = {}
    for key, count in prior.items():
        if not isinstance(key, str) or isinstance(count, Mapping):
            counts[key] = count
        elif isinstance(model, HMM):
            counts |= _spread(model, key, count)
        else:
            raise ModelError(f"prior: only an HMM has parts such as {key!r}; give one number")
    return counts


def _spread(hmm: HMM, part: str, count: Any) -> dict[Any, Any]:
    rows = {b: hmm.q.events.rows[b] for b in _rows(hmm, part)}
    shape = (len(rows), len(next(iter(rows.values()))))
    try:
        table = np.broadcast_to(count, shape).tolist()
    except ValueError:
        raise ModelError(f"prior: {part} needs one number or the shape {shape}") from None
    return {(a, b): row[j] for b, row in zip(rows, table, strict=True) for a, j in rows[b].items()}
