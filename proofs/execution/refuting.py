"""From a path that is not shown to be right to an input on which the real code is wrong."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from emverify.proofs.execution import witnesses
from emverify.proofs.execution.algebra import nodes
from emverify.proofs.execution.algebra.nodes import POSITIVE, Node, NodeValues
from emverify.proofs.execution.algebra.paths import Decision, Route
from emverify.proofs.execution.calls import KEYWORDS, Call, call, mapped
from emverify.proofs.execution.context import SourceLine, TooMuchWork, current
from emverify.proofs.execution.formulas import formula
from emverify.proofs.execution.standins.arrays import SymbolicArray
from emverify.proofs.execution.standins.scalars import Symbolic
from emverify.proofs.execution.surroundings import Surroundings
from emverify.proofs.execution.tasks import Demand, ProofTask, WrongAnswer
from emverify.proofs.execution.witnesses import Point, WitnessSearch

SEARCH_WORK = 120_000  # for each of the two searches on one path
SHORT_WORK = 15_000


class ClosedFormPair(NamedTuple):
    """One entry of the answer for some data: what the code computes, and what is right."""

    entry: str
    data: str
    got: str
    right: str


class RefutingInput(NamedTuple):
    """`exact`: the answer is wrong in real arithmetic too, so the range of floats is no excuse."""

    arguments: dict[str, Any]
    observations: Sequence[int] = ()
    exact: bool = False
    place: SourceLine | None = None  # of the branch that leads there
    forms: ClosedFormPair | None = None


class Refuted(Exception):
    """Its argument is a `RefutingInput`."""


class Gap(NamedTuple):
    """A path on which the answer is not shown to be right."""

    route: Route
    reason: str
    place: SourceLine | None = None
    missed: Sequence[Demand] = ()
    outright: bool = False  # it raises, or gives an answer of the wrong kind


def floats(task: ProofTask, values: NodeValues) -> dict[str, Any]:
    """The arguments at a point."""

    def number(x: Symbolic) -> float:
        return float(values(x.exact)) if isinstance(x.exact, Node) else x.concrete("a float")

    def array(x: SymbolicArray) -> Any:
        return np.array(list(map(number, x.entries.flat))).reshape(x.entries.shape)

    return mapped(dict(task.arguments), number, array)  # type: ignore[no-any-return]


def _tolerance() -> float:
    return 1e-3 if current.get().float32 else 1e-10


def is_wrong(task: ProofTask, real: Call, values: NodeValues) -> bool:
    """Whether a call on floats is off by far more than rounding."""
    if isinstance(real.error, NotImplementedError):
        return False
    if real.error:
        return not (task.may_refuse and isinstance(real.error, ValueError))
    try:
        asked = task.judge(_literal(real.result))
    except WrongAnswer:
        return True
    for _, got, want, signs, floor in asked:
        miss = values(want) - values(got)
        allowed = _tolerance() * (abs(values(want)) + floor) + witnesses.SMALLEST
        if (miss if signs & POSITIVE else abs(miss)) > allowed:
            return True
    return False


def _literal(x: Any) -> Any:
    """An answer of the real code, with each float as the fraction that it is."""
    if isinstance(x, np.ndarray) and x.dtype.kind == "f":
        return _literal(x.tolist())
    if isinstance(x, list | tuple):
        return list(map(_literal, x))
    if isinstance(x, dict):
        return {key: _literal(value) for key, value in x.items()}
    if isinstance(x, float) and math.isfinite(x):
        return Symbolic(nodes.constant(fmpq(*x.as_integer_ratio())))
    return x


def refute(code: Surroundings, task: ProofTask, gap: Gap) -> None:
    """Raises `Refuted` if it finds an input. Its work is counted only afterwards."""
    execution, search = current.get(), WitnessSearch(task.variables)
    start, left = witnesses.sample(task.variables), execution.work
    for points in _along(search, start, task, gap), _anywhere(search, start, task):
        execution.work, execution.doubt = SEARCH_WORK, None
        with suppress(TooMuchWork):
            for point in points:
                values = witnesses.enclosures(task.variables, point)
                real = call(code, floats(task, values), symbols=False, steps=False)
                if is_wrong(task, real, values):
                    raise Refuted(_described(task, gap, values))
        left -= SEARCH_WORK - execution.work
    execution.work, execution.doubt = left, None


def point_on(route: Route, task: ProofTask) -> NodeValues | None:
    """Parameters that lead down this path, if a short search finds any."""
    execution, search, point = current.get(), WitnessSearch(task.variables), None
    conditions = [*(Decision(node, POSITIVE) for node in task.positive), *route.decisions]
    left, execution.work = execution.work, SHORT_WORK
    with suppress(TooMuchWork):
        point = search.find(witnesses.sample(task.variables), conditions)
    execution.work, execution.doubt = left - (SHORT_WORK - execution.work), None
    return None if point is None else witnesses.enclosures(task.variables, point)


def _along(search: WitnessSearch, start: Point, task: ProofTask, gap: Gap) -> Iterator[Point]:
    """Points of the path, at which its closed form is far from the right one."""
    asked = [Decision(node, POSITIVE) for node in task.positive]
    turns = [d for d in gap.route.decisions if not d.usual]
    for conditions in [*asked, *turns], [*asked, *gap.route.decisions]:
        if (point := search.find(start, conditions)) is None:
            continue
        if not gap.missed:
            yield from (search.simplest(point, conditions), point)
        for tolerance in (1e-2, 10 * _tolerance()) if gap.missed else ():
            shown = [*conditions, Decision(witnesses.shortfall(gap.missed, tolerance), POSITIVE)]
            if (found := search.find(point, shown, met=len(conditions))) is not None:
                yield from (search.simplest(found, shown), found)


def _anywhere(search: WitnessSearch, start: Point, task: ProofTask) -> Iterator[Point]:
    """A fault that shows on one path often shows on its neighbours too."""
    yield start
    if not task.positive:
        yield from search.scattered(start)


def _described(task: ProofTask, gap: Gap, values: NodeValues) -> RefutingInput:
    current.get().work = SEARCH_WORK
    found = RefutingInput(floats(task, values), task.observations)
    if not all(witnesses.meets(values, decision) for decision in gap.route.decisions):
        return found
    missed = [d for d in gap.missed if values(witnesses.shortfall([d], _tolerance())) > 0]
    found = found._replace(exact=bool(missed) or gap.outright, place=gap.place)
    with suppress(TooMuchWork):
        for demand in missed:
            sides = (_opened(node, values) for node in (demand.got, demand.want))
            got, right = (formula(task.variables.tests.forms, node) for node in sides)
            if got and right:
                return found._replace(forms=ClosedFormPair(demand.label, _data(task), got, right))
    return found


def _data(task: ProofTask) -> str:
    """The last argument that is not a parameter."""
    name, value = [item for item in task.arguments.items() if item[0] not in (*KEYWORDS, "steps")][
        -1
    ]

    def written(x: Any) -> str:
        if isinstance(x, np.ndarray | list):
            return f"[{', '.join(map(written, x))}]"
        if isinstance(x, Symbolic):
            return str(getattr(x.exact, "value", x.exact))
        return str(x) if isinstance(x, np.generic) else repr(x)

    return f"{name} = {written(value)}"


def _opened(node: Node, values: NodeValues) -> Node:
    """With each maximum as it is at the point."""
    while maxima := [n for n in nodes.below(node, ()) if n.op == "maximum"]:
        a, b = maxima[-1].args
        node = nodes.replaced(node, maxima[-1], b if values(b) > values(a) else a)
    return node
