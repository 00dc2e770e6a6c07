"""A hidden choice of one component, and a point drawn from it."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from emverify.formal import display
from emverify.formal.models.arguments import (
    Observations,
    ValueArray,
)
from emverify.formal.models.corpus import Corpus
from emverify.formal.models.distributions import rows
from emverify.formal.models.distributions.base import Convert, Distribution, Options, Weighted
from emverify.formal.models.distributions.points import label_of, read_points
from emverify.formal.models.errors import ModelError
from emverify.formal.models.events import Event, Events, numbering
from emverify.formal.models.grammar import TreeGrammar
from emverify.formal.models.model import Model
from emverify.formal.models.parts import Parts, joined
from emverify.formal.models.rows import as_array, read_array
from emverify.formal.models.table import Array, Parameters
from emverify.formal.models.trees import Tree

WEIGHTS = "weights"


class Mixture(Model, Distribution):
    """p(x) = Σ_k weights[k] · components[k](x). With `tied`, the Gaussians share one covariance.

    Its corpus is an array of the shape (n,) or (n, d). Its events are (k, "weights") and (x, k).
    A mixture is a distribution too, so it can be the emission of an HMM's state.
    """

    __repr__ = display.Displayed.__repr__

    def __init__(
        self, weights: ValueArray, components: Iterable[Distribution], tied: bool = False
    ) -> None:
        weights, components = as_array(WEIGHTS, weights), rows.read_rows("components", components)
        if weights.shape != (len(components),):
            raise ModelError(
                f"weights has the shape {weights.shape}, but there are {len(components)} components"
            )
        events = Events({WEIGHTS: numbering(range(len(weights)))})
        self._set(read_array(events, weights.copy(), self.row_name), components, tied)
        rows.check_alike(self)

    def _set(self, q: Parameters, components: Iterable[Distribution], tied: bool) -> Self:
        vars(self).update(q=q, distributions=dict(enumerate(components)), tied=bool(tied))
        return self

    @property
    def weights(self) -> Array:
        """The probability of each component."""
        return self.q.array[self.q.events.span(WEIGHTS)]

    @property
    def components(self) -> tuple[Any, ...]:
        """The distributions that are mixed."""
        return tuple(self.distributions.values())

    # As a model.

    @property
    def parts(self) -> Parts:
        return joined({WEIGHTS: [WEIGHTS]}, self.slots)

    def read(self, corpus: Observations) -> Corpus:
        return (
            read_points(self, corpus, sequences=False) if self.distributions else Corpus.of(corpus)
        )

    def observation(self, x: Any) -> Corpus:
        """One point, or several."""
        if not self.distributions:
            return Corpus([x])
        several = np.ndim(np.asarray(x, dtype=object) if isinstance(x, list) else x)
        return self.read(x if several > (self.dimensions > 1) else [x])

    def H(self, x: Any) -> TreeGrammar:
        """mixture → (k,weights)(k) and k → (x,k), for each component k."""
        choices = self.q.events.rows[WEIGHTS]
        rules: list[Any] = [("mixture", (k, WEIGHTS), [k]) for k in choices]
        return TreeGrammar("mixture", rules + [(k, (label_of(x), k)) for k in choices])

    @property
    def K(self) -> TreeGrammar:
        return self.H(...)

    def pi1(self, tree: Tree) -> Any:
        return tree.events[1][0]

    def length(self, x: Any) -> int:
        return 1

    def row_name(self, b: Any) -> str:
        return WEIGHTS if b == WEIGHTS else f"component {b}"

    def event_name(self, event: Event) -> str:
        return f"w({event[0]})"

    def _why(self, x: Any, position: int | None) -> str:
        return "no component of positive weight can produce it"

    def _structure(self) -> Any:
        return None

    def grids(self) -> list[display.Grid]:
        lines = ([str(k), display.cell(w)] for k, w in enumerate(self.weights.tolist()))
        weights = display.listing(["component", "weight"], lines, len(self.weights))
        return [weights, *rows.grids("component", self)]

    # As a distribution.

    @property
    def shape(self) -> tuple[int, ...]:  # type: ignore[override]
        return self.distributions[0].shape

    def joint(self, x: Array, math: Any) -> Array:
        """weights[k] · f_k(x), with a row for each component."""
        densities = np.stack([c.density(c.shaped(x), math) for c in self.components])
        return np.asarray(densities * self.weights[:, None])

    def density(self, x: Array, math: Any) -> Array:
        return np.asarray(self.joint(x, math).sum(axis=0))

    def stepped(self, x: Array, r: Array, options: Options, math: Any) -> Self:
        """The components share each point's weight r in proportion to `joint`."""
        x, r = x[r != 0], r[r != 0]
        joint = self.joint(x, math)
        shares = joint * (r / joint.sum(axis=0))
        counts = shares.sum(axis=1) + options.prior.get(WEIGHTS, 0)
        kept = WEIGHTS in options.fixed or counts.sum() == 0
        inner = [
            Weighted(c, x, shares[k], options.within(k, c)) for k, c in enumerate(self.components)
        ]
        new = self if kept else self.with_values(counts / counts.sum())
        return new.with_distributions(rows.maximised(inner, self.tied, math))

    def penalties(self, options: Options) -> Iterator[tuple[Array, Array]]:
        if WEIGHTS in options.prior:
            yield options.prior[WEIGHTS], self.weights
        for k, component in enumerate(self.components):
            yield from component.penalties(options.within(k, component))

    def draw(self, random: np.random.Generator, count: int) -> Array:
        return rows.drawn(self.components, self.choose(random, count), random)

    def choose(self, random: np.random.Generator, count: int) -> NDArray[np.int64]:
        """`count` independent choices of a component."""
        return random.choice(len(self.weights), count, p=self.q.floats)

    def arrays(self) -> dict[str, Array]:
        return {WEIGHTS: self.q.given, **rows.stacked(self.components)}

    def part_shapes(self) -> dict[str, tuple[int, ...]]:
        inner = {part: shape for c in self.components for part, shape in c.part_shapes().items()}
        return {WEIGHTS: ()} | inner | {WEIGHTS: self.weights.shape}

    def converted(self, convert: Convert, *, binary: bool = False) -> Self:
        return rows.converted(self, convert, binary=binary)

    def in_floats(self) -> Self:
        return self  # `numeric` reads the floats of its table and of its components

    def symbolised(self, label: str) -> Self:
        from emverify.formal.models.symbols import parameter

        weights = np.array([parameter(f"w({k}|{label})") for k in self.distributions])
        return rows.symbolised(self.with_values(weights), lambda k: f"{label},{k}")

    def lines(self, label: str) -> Iterator[list[str]]:
        for k, component in enumerate(self.components):
            yield [f"{label}, {k}", "Mixture", "weight", display.cell(self.weights.item(k))]
            yield from component.lines(f"{label}, {k}")
