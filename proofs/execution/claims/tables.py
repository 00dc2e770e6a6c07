"""The right likelihood and step of any model of tables: `formal`'s recurrences, run on symbols."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from emverify.formal import em
from emverify.formal.models import Corpus, ImpossibleError, Model
from emverify.formal.models.events import Event
from emverify.formal.models.table import objects
from emverify.formal.numbers.system import System
from emverify.formal.sentences import sentence
from emverify.proofs.execution.algebra.nodes import POSITIVE, ZERO, Node
from emverify.proofs.execution.claims.declared import Declared
from emverify.proofs.execution.context import current, refuse
from emverify.proofs.execution.standins.arrays import Objects
from emverify.proofs.execution.standins.scalars import Symbolic, lifted, log
from emverify.proofs.execution.tasks import (
    Demand,
    ProofTask,
    Variables,
    WrongAnswer,
    demands,
    table,
)

Pattern = Sequence[Sequence[bool]]  # for each row, which of its entries are not 0


class OnSymbols(System):
    """The number system of a proof."""

    def __init__(self) -> None:
        self.zero, self.one = lifted(0), lifted(1)

    def number(self, value: Any) -> Symbolic:
        return lifted(value)

    def least_root(self, equations: Any) -> Any:
        refuse("the right answer is the root of a polynomial")


def patterns(sizes: Sequence[int]) -> Iterator[Pattern]:
    """Each way to put zeros into rows of these sizes, with at least one zero."""
    rows = ([row for row in product([True, False], repeat=n) if any(row)] for n in sizes)
    return (pattern for pattern in product(*rows) if not all(map(all, pattern)))


def log_likelihood_task(
    variables: Variables, arguments: dict[str, Any], logarithm: Symbolic, declared: Declared
) -> ProofTask:
    want = logarithm if declared.log_base == math.e else logarithm / log(declared.log_base)
    return ProofTask(
        variables,
        arguments,
        lambda got: demands("the log-likelihood", got, want, floor=1),
        may_refuse=want.exact == -math.inf,
    )


def logarithm(p: Symbolic) -> Symbolic:
    return lifted(-math.inf) if p == 0 else log(p)


def any_distribution(label: str, row: Sequence[Symbolic]) -> list[Demand]:
    signs = demands(label, row, [0] * len(row), ZERO | POSITIVE)
    return [*signs, *demands(f"the sum of {label}", sum(row), 1)]


def entries_of(got: Any, keys: Sequence[Any]) -> tuple[Objects, list[Demand]]:
    """The values of a mapping, with 0 for a key that is left out, and 0 asked of any other."""
    if not isinstance(got, Mapping):
        raise WrongAnswer("it does not return a mapping")
    others = [d for key in got if key not in keys for d in demands(repr(key), got[key], 0)]
    return table("the new table", [got.get(key, 0) for key in keys], (len(keys),)), others


class RightStep(NamedTuple):
    judge: Callable[[Objects], list[Demand]]  # of the new values, in the order of the events
    large: Sequence[Node]  # the counts of the rows, if the step is `guarded`


class FreeTables:
    """A model with a variable for each entry that is `live` and not in a `kept` row."""

    def __init__(
        self,
        model: Model,
        name: Callable[[Event], str],
        live: Pattern | None = None,
        kept: Collection[Any] = (),
    ) -> None:
        self.model, self.variables, self.system = model, Variables(), OnSymbols()
        self.names, self.kept = list(map(name, model.q.events)), kept
        entries: list[Symbolic] = []
        for k, b in enumerate(model.q.events.rows):
            span = model.q.events.span(b)
            if b in kept:
                entries += map(lifted, model.q.exact[span])
            else:
                entries += self.variables.row(self.names[span], live[k] if live else None)
        self.values = objects(entries)

    @cached_property
    def q(self) -> dict[Event, Symbolic]:
        return dict(zip(self.model.q.events, self.values, strict=True))

    def likelihood(self, x: Any) -> Symbolic:
        self._begin()
        return lifted(sentence(self.model, x).likelihood(self.system, self.values))

    def _begin(self) -> None:
        current.get().route = self.variables
        current.get().spend(150)

    def step(self, corpus: Sequence[Any], declared: Declared) -> RightStep | None:
        """None if the data is impossible."""
        self._begin()
        model, events = self.model, self.model.q.events
        try:
            counts = em.e_step(self.system, model, self.values, Corpus(corpus))[1]
        except ImpossibleError:
            return None
        pseudo = np.broadcast_to(model.pseudo_counts(declared.prior), len(counts))
        for k, old in enumerate(self.values):
            if not (declared.keep_zeros and old == 0):
                counts[k] += pseudo[k]
        fixed = model.conditions(declared.fixed)
        new = em.m_step(self.system, events, self.values, counts, fixed)
        trained = [b for b in events.rows if b not in fixed]
        totals = {b: counts[events.span(b)].sum() for b in trained}
        open_rows = [b for b, total in totals.items() if total == 0]
        large = [total.exact for b, total in totals.items() if b not in open_rows]

        def judge(got: Objects) -> list[Demand]:
            asked = []
            for b in events.rows:
                span = events.span(b)
                if b in open_rows:
                    asked += any_distribution(f"the new {model.row_name(b)}", list(got[span]))
                    continue
                for name, x, want in zip(self.names[span], got[span], new[span], strict=True):
                    asked += demands(f"the new {name}", x, want)
            return asked

        return RightStep(judge, large if declared.guarded else ())
