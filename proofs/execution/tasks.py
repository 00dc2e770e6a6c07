"""What there is to prove: for one input of symbols, and for all inputs of a shape."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from emverify.proofs.execution.algebra import nodes
from emverify.proofs.execution.algebra.nodes import ANY, POSITIVE, ZERO, Node
from emverify.proofs.execution.algebra.paths import SignTests
from emverify.proofs.execution.context import refuse
from emverify.proofs.execution.standins.arithmetic import definite
from emverify.proofs.execution.standins.arrays import Objects, held
from emverify.proofs.execution.standins.scalars import Symbolic, exact, lifted


class Variables:
    """The parameters of a proof: rows of positive numbers that sum to 1, and others."""

    def __init__(self) -> None:
        self.rows: list[list[Node]] = []
        self.others: list[Node] = []
        self._names: set[str] = set()

    def _new(self, name: str, signs: int) -> Node:
        """Equal names are one variable, and a user's events may well print alike."""
        while name in self._names:
            name += "'"
        self._names.add(name)
        return nodes.variable(name, signs)

    def row(self, names: Sequence[str], live: Sequence[bool] | None = None) -> list[Symbolic]:
        """A distribution, which is 0 where it is not `live`."""
        live = live or [True] * len(names)
        if sum(live) == 1:
            return [lifted(int(on)) for on in live]
        row = {k: self._new(name, POSITIVE) for k, name in enumerate(names) if live[k]}
        self.rows.append(list(row.values()))
        return [Symbolic(row[k]) if k in row else lifted(0) for k in range(len(names))]

    @cached_property
    def tests(self) -> SignTests:
        return SignTests(self.rows)

    def holds(self, node: Node, signs: int) -> bool:
        """For the right side, which must have no branch."""
        if node.signs & signs and node.signs & ~signs:
            sign, unsure = self.tests(node, needed=True)
            if unsure:
                refuse("the right answer depends on a comparison of the parameters")
            return bool(sign & signs)
        return bool(node.signs & signs)

    def number(self, name: str, *, positive: bool = False) -> Symbolic:
        self.others.append(self._new(name, POSITIVE if positive else ANY))
        return Symbolic(self.others[-1])


class WrongAnswer(Exception):
    """An answer that is wrong whatever the parameters are."""


class Demand(NamedTuple):
    """got − want has one of the `signs`. An error is measured against |want| + `floor`."""

    label: str
    got: Node
    want: Node
    signs: int = ZERO
    floor: int = 0


def demands(label: str, got: Any, want: Any, signs: int = ZERO, floor: int = 0) -> list[Demand]:
    """For each entry of two numbers or tables."""
    want, found = held(want), []
    for index, entry in np.ndenumerate(table(label, got, want.shape)):
        name = label + "".join(f"[{k}]" for k in index)
        a, b = definite(exact(entry)), definite(exact(want[index]))
        if isinstance(a, Node) and isinstance(b, Node):
            found.append(Demand(name, a, b, signs, floor))
        elif a != b:
            raise WrongAnswer(f"{name} is {'finite' if isinstance(a, Node) else a}")
    return found


def parts_of(answer: Any, names: Sequence[str]) -> Sequence[Any]:
    if not isinstance(answer, list | tuple) or len(answer) != len(names):
        raise WrongAnswer(f"it does not return {', '.join(names)}")
    return answer


def table(label: str, got: Any, shape: tuple[int, ...]) -> Objects:
    try:
        entries = np.asarray(held(got))
    except (TypeError, ValueError):
        raise WrongAnswer(f"{label} is not made of numbers") from None
    if entries.shape != shape and not (entries.size == 0 and 0 in shape):
        raise WrongAnswer(f"{label} has the shape {entries.shape}, not {shape}")
    return entries.reshape(shape)


@dataclass
class ProofTask:
    """One input. `judge` turns an answer into demands, or raises `WrongAnswer`."""

    variables: Variables
    arguments: Mapping[str, Any]
    judge: Callable[[Any], list[Demand]]
    may_refuse: bool = False  # the data is impossible, so a `ValueError` is right too
    positive: Sequence[Node] = field(default_factory=tuple)  # else no answer is asked for
    large: Sequence[Node] = ()  # taken to be above `NEGLIGIBLE`, which the scope must say
    observations: Sequence[int] = ()  # which of a user's own are the corpus


class ProofStage(NamedTuple):
    """The inputs of one shape. None stands for one that has no right answer.

    A stage includes an earlier one with the same `model` and `series`. Without the
    `needed` stages there is no proof at all.
    """

    model: str
    data: str
    tasks: Callable[[], Iterable[ProofTask | None]]
    series: Hashable = None
    needed: bool = False
    inputs: int = 0  # if known, so that a stage which is out of reach is not begun
