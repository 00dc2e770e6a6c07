"""The parameters of a model: its table q and its distributions, and models that differ in them."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any, Self

import numpy as np

from emverify.formal.models import parts as part_names
from emverify.formal.models.arguments import (
    Assignment,
    Fixed,
    Prior,
)
from emverify.formal.models.distributions import rows as distribution_rows
from emverify.formal.models.distributions.base import Distribution
from emverify.formal.models.errors import ModelError
from emverify.formal.models.events import Event, Frozen
from emverify.formal.models.labels import show
from emverify.formal.models.rows import read_row
from emverify.formal.models.table import Array, Parameters, Table, objects
from emverify.formal.models.values import exact, is_rounded, is_sympy


class Parameterised(Frozen):
    """The half of `Model` that knows nothing of trees."""

    q: Parameters
    distributions: Mapping[Any, Distribution] = {}
    tied = False  # whether the distributions are Gaussians that share one covariance
    holds_densities = False  # whether q is a table made from distributions, by `with_table`

    @property
    def parts(self) -> part_names.Parts:
        """The name of each group of rows, with their conditions."""
        raise NotImplementedError

    @property
    def slots(self) -> dict[str, list[tuple[Any, str]]]:
        """The parts of the distributions. Each holds a pair (b, part) for each row that has it."""
        return self.prepared(distribution_rows.slots)

    def conditions(self, names: Fixed) -> list[Any]:
        """The conditions that `fixed=names` stands for: parts, conditions, or one of either."""
        return part_names.conditions(self.q.events, self.parts, names, self.distributions)

    def with_values(self, values: Array) -> Self:
        """The same model with other parameters, in the order of `q.events`. They are trusted."""
        return self._with(q=type(self.q)(self.q.events, values))

    def with_distributions(self, rows: Iterable[Distribution]) -> Self:
        """The same model with other distributions, in the same order. They are trusted."""
        return self._with(distributions=dict(zip(self.distributions, rows, strict=True)))

    def with_table(self, q: Parameters) -> Self:
        """The model whose distributions are rows of `q` too, which list some points' densities."""
        return self._with(q=q, distributions={}, tied=False, holds_densities=True)

    @property
    def symbols(self) -> frozenset[Any]:
        """The free symbols of all the parameters."""
        return self.q.symbols.union(*(row.symbols for row in self.distributions.values()))

    def _with(self, **fields: Any) -> Self:
        other = object.__new__(type(self))
        vars(other).update(self.__getstate__(), **fields)
        return other

    def subs(self, values: Assignment) -> Self:
        """Give values to symbols, or to their names: `model.subs({"p": "1/2"})`."""
        from emverify.formal.models.symbols import replacements

        new = replacements(self.symbols, values)
        return self.substituted(new, rounded=any(map(is_rounded, values.values())))

    def substituted(self, new: Mapping[Any, Any], *, rounded: bool = False) -> Self:
        """`subs`, with exact values. `rounded` ones may leave a row's sum slightly off 1."""
        others = [row.substituted(new, rounded=rounded) for row in self.distributions.values()]
        entries = objects(p.xreplace(new) if is_sympy(p) else p for p in self.q.exact)
        rows = map(Table(self.q.events, entries).row, self.q.events.rows)
        named = zip(map(self.row_name, self.q.events.rows), rows, strict=True)
        values = objects(p for x in named for p in read_row(*x, rounded=rounded))
        return self.with_values(values).with_distributions(others)

    def free(self, *, simplex: bool = False) -> Self:
        """The same model with a symbol for each parameter.

        With `simplex`, the last entry of each row is 1 minus the others, so the rows sum to 1.
        """
        from emverify.formal.models.symbols import parameter

        values = objects(parameter(self.event_name(e)) for e in self.q.events)
        if simplex:
            for b in self.q.events.rows:
                row = values[self.q.events.span(b)]
                row[-1] = Fraction(1) - sum(row[:-1])
        return distribution_rows.symbolised(self.with_values(values), self.row_label)

    def pseudo_counts(self, prior: Prior) -> Any:
        """Exact pseudo-counts: one number for every event, or an array from a mapping of them."""
        try:
            if not isinstance(prior, Mapping):
                return exact(0 if prior is None else prior)
            counts = np.full(len(self.q), Fraction(0), dtype=object)
            events, parts = self.q.events, self.parts
            for event, count in part_names.pseudo_counts(events, parts, prior, self.slots):
                counts[self.q.events.position(event)] = exact(count)
        except ModelError as error:
            raise ModelError(f"prior: {error}") from None
        return counts

    def row_name(self, b: Any) -> str:
        """How an error names the row of condition b."""
        return f"row {show(b)} of q"

    def row_label(self, b: Any) -> str:
        """How a table or a symbol names the distribution of condition b."""
        return show(b)

    def event_name(self, event: Event) -> str:
        """The name of an event's symbol."""
        return f"q({show(event[0])}|{show(event[1])})"
