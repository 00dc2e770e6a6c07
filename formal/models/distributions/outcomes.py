"""The points that a corpus gives to each distribution, numbered like the outcomes of a table."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from emverify.formal.models.corpus import Corpus
from emverify.formal.models.distributions.points import Points, as_points, check_points
from emverify.formal.models.events import Event, numbering
from emverify.formal.models.labels import shorten
from emverify.formal.models.table import Array

if TYPE_CHECKING:
    from emverify.formal.models.model import Model


class Outcomes(NamedTuple):
    """Distinct points, and their array of the shape (n, d)."""

    numbers: dict[Any, int]
    points: Array


def outcomes_of(model: "Model", corpus: Corpus) -> dict[Any, Outcomes]:
    """For each distribution b, the x of the events (x, b) in the corpus's hidden trees."""
    if not model.distributions:
        return {}
    if not isinstance(corpus, Points):
        return outcomes_among(model, (rule.event for x in corpus for rule in model.H(x).rules))
    places = dict(zip(corpus.labels, range(len(corpus.array)), strict=True))
    shared = Outcomes(numbering(places), corpus.array[list(places.values())])
    return dict.fromkeys(model.distributions, shared)


def outcomes_among(model: "Model", events: Iterable[Event | None]) -> dict[Any, Outcomes]:
    """For each distribution b, the x of these events (x, b), which must be valid data."""
    found: dict[Any, dict[Any, None]] = {b: {} for b in model.distributions}
    for event in events:
        if event is not None and event[1] in found:
            found[event[1]][event[0]] = None
    return {b: Outcomes(numbering(xs), _points(model, b, list(xs))) for b, xs in found.items()}


def _points(model: "Model", b: Any, labels: list[Any]) -> Array:
    row = model.distributions[b]
    try:
        return check_points([row], as_points(labels, row.dimensions, "the data"), None)
    except ValueError:
        if len(labels) == 1:
            raise ValueError(
                f"{model.row_name(b)} cannot have the outcome {shorten(repr(labels[0]))}: it takes"
                f" points of the dimension {row.dimensions}, and each coordinate is {row.outcomes}"
            ) from None
        for label in labels:
            _points(model, b, [label])
        raise
