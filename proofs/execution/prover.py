"""Prove each task of each stage on every path, or find an input on which the real code fails."""

import io
import math
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass, field
from typing import Any

import flint
import numpy as np

from emverify.proofs.execution import witnesses
from emverify.proofs.execution.algebra import nodes
from emverify.proofs.execution.algebra.nodes import POSITIVE, Enclosures
from emverify.proofs.execution.algebra.paths import Decision, Route
from emverify.proofs.execution.calls import Call, call, mapped, parting
from emverify.proofs.execution.context import (
    Execution,
    SourceLine,
    TooMuchWork,
    Undecided,
    current,
)
from emverify.proofs.execution.formulas import formula
from emverify.proofs.execution.standins.arrays import SymbolicArray
from emverify.proofs.execution.standins.scalars import Symbolic
from emverify.proofs.execution.surroundings import LateImport, Surroundings
from emverify.proofs.execution.tasks import Demand, Stage, Task, Variables, WrongAnswer
from emverify.proofs.execution.witnesses import Point, WitnessSearch

SEARCH_WORK = 400_000  # for a witness, apart from the proof's own allowance
PRECISION = 1200  # bits, which tell 1 − 1e-307 from 1


@dataclass(frozen=True)
class CodeProof:
    """`status` is proved, refuted or unknown. A refutation has the `arguments` that showed it."""

    status: str
    scope: str = ""
    reason: str = ""
    place: SourceLine | None = None
    arguments: dict[str, Any] | None = None
    forms: tuple[str, str, str] | None = None  # an entry, the code's closed form and the right one
    inputs: int = 0
    paths: int = 0


class Refutation(Exception):
    def __init__(self, proof: CodeProof) -> None:
        self.proof = proof


@contextmanager
def executing(work: float, *, float32: bool = False) -> Iterator[Execution]:
    """Symbols can be made and used inside this block. What is printed there is dropped."""
    token = current.set(Execution(work, float32))
    try:
        with (
            flint.ctx.workprec(PRECISION),
            warnings.catch_warnings(record=True),
            redirect_stdout(io.StringIO()),
            redirect_stderr(io.StringIO()),
        ):
            yield current.get()
    finally:
        current.reset(token)


def prove_stages(
    function: Callable[..., Any],
    stages: Iterable[Stage],
    *,
    work: float,
    float32: bool = False,
    package: str | None = None,
) -> CodeProof:
    """The stages in order, for as long as the work lasts."""
    scopes: dict[tuple[str, int], str] = {}
    with executing(work, float32=float32) as execution:
        try:
            prover = CodeProver(Surroundings(function, package))
            for stage in stages:
                if scopes.get((stage.model, stage.count), "").startswith(stage.data):
                    continue
                try:
                    remark = prover.stage(stage)
                except TooMuchWork:
                    if stage.needed or not scopes:
                        raise
                    if execution.work < 0:
                        break
                else:
                    if remark is not None:
                        scopes[stage.model, stage.count] = stage.data + remark
        except Refutation as refutation:
            return refutation.proof
        except Undecided as doubt:
            return CodeProof("unknown", reason=doubt.reason, place=doubt.place or _start(function))
    if not scopes:
        return CodeProof("unknown", reason="none of the small shapes is in its domain")
    return CodeProof("proved", _scope(scopes), inputs=prover.inputs, paths=prover.paths)


def _scope(scopes: dict[tuple[str, int], str]) -> str:
    by_model: dict[str, list[str]] = {}
    for (model, _), data in scopes.items():
        by_model.setdefault(model, []).append(data)
    shapes = (f"{model}: {', and '.join(data)}" for model, data in by_model.items())
    return "; ".join(["all positive parameters, in real arithmetic", *shapes])


def _start(function: Callable[..., Any]) -> SourceLine | None:
    code = getattr(function, "__code__", None)
    return SourceLine(code.co_filename, code.co_firstlineno) if code else None


@dataclass
class Gap:
    """A path on which the answer is not shown to be right."""

    route: Route
    reason: str
    place: SourceLine | None = None
    missed: Sequence[Demand] = field(default_factory=tuple)


class CodeProver:
    def __init__(self, code: Surroundings) -> None:
        self.code, self.inputs, self.paths = code, 0, 0
        self.tolerance = 1e-3 if current.get().float32 else 1e-10
        self._variables: Variables | None = None

    def stage(self, stage: Stage) -> str | None:
        """What to add to the stage's scope, or None if no input of it was answered."""
        answered = []
        for task in filter(None, stage.tasks()):
            while True:
                try:
                    answered.append(self._task(task))
                    break
                except LateImport as late:
                    current.get().doubt = None
                    self.code.include(late.module)
        if not any(answered):
            return None
        return "" if all(answered) else ", but for the inputs that it declines"

    def _task(self, task: Task) -> bool:
        """Raises unless every path is right. False if the code declines this input."""
        if task.variables is not self._variables:
            self._variables, self._tests = task.variables, task.variables.tests
            self._point = witnesses.sample(task.variables)
            self._sample = witnesses.enclosures(task.variables, self._point)
        scripts: deque[list[Decision]] = deque([[]])
        gaps: list[Gap] = []
        while scripts and len(gaps) < 4:
            route = Route(self._tests, self._sample, scripts.popleft())
            route.assume_positive(task.positive)
            current.get().holds = route.holds
            try:
                made = self._call(task, first=not route.script)
                if isinstance(made.error, NotImplementedError) and not route.decisions:
                    return False
                gap = self._gap(task, route, made)
            except TooMuchWork:
                if not gaps:
                    raise
                break
            if len(route.decisions) < len(route.script):
                raise Undecided("it does not do the same when it is called again")
            if gap:
                gaps.append(gap)
                self._refute(task, gap)
            scripts += route.others
            self.paths += 1
        if gaps:
            raise Undecided(f"{gaps[0].reason}, but floats showed no difference", gaps[0].place)
        self.inputs += 1
        return True

    def _call(self, task: Task, *, first: bool) -> Call:
        """The first path is the sample point's. There the real code must take the same steps."""
        fresh = mapped(task.arguments, lambda x: x, SymbolicArray.__copy__)
        made = call(self.code, fresh, symbols=True, steps=first)
        if first:
            real = call(self.code, _floats(task, self._sample), symbols=False, steps=True)
            self._wrong_at_sample = self._is_wrong(task, real, self._sample)
            if place := parting(made, real):
                if self._wrong_at_sample:
                    raise Refutation(CodeProof("refuted", arguments=_floats(task, self._sample)))
                raise Undecided("it takes other steps on symbols than on floats", place)
        return made

    def _is_wrong(self, task: Task, real: Call, values: Enclosures) -> bool:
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
            allowed = self.tolerance * (abs(values(want)) + floor) + (1e-14 if signs & POSITIVE else 0)
            if (miss if signs & POSITIVE else abs(miss)) > allowed:
                return True
        return False

    def _gap(self, task: Task, route: Route, made: Call) -> Gap | None:
        wrong = not route.script and self._wrong_at_sample
        if made.error is not None:
            if task.may_refuse and isinstance(made.error, ValueError):
                return Gap(route, "it is wrong on floats") if wrong else None
            gap = Gap(route, f"it may raise {type(made.error).__name__}", made.place)
            return None if route.excludes() else gap
        try:
            asked = task.judge(made.result)
        except WrongAnswer as error:
            return None if route.excludes() else Gap(route, f"on one path {error}", _turn(route))
        try:
            left = route.unproved([(nodes.subtract(d.got, d.want), d.signs) for d in asked])
        except TooMuchWork:
            if not wrong:
                raise
            left = {}
        if not left:
            return Gap(route, "it is wrong on floats") if wrong else None
        missed = [asked[k] for k in left]
        return Gap(route, f"{missed[0].label} is not shown to be right", _turn(route), missed)

    def _refute(self, task: Task, gap: Gap) -> None:
        """Raises if the real code is wrong at a point of the path."""
        execution = current.get()
        left, execution.work, execution.doubt = execution.work, SEARCH_WORK, None
        with suppress(TooMuchWork):
            for point in self._points(task, gap):
                values = witnesses.enclosures(task.variables, point)
                real = call(self.code, _floats(task, values), symbols=False, steps=False)
                if self._is_wrong(task, real, values):
                    arguments, forms = _floats(task, values), self._forms(gap, values)
                    raise Refutation(CodeProof("refuted", "", "", gap.place, arguments, forms))
        execution.work, execution.doubt = left - (SEARCH_WORK - execution.work) / 2, None

    def _points(self, task: Task, gap: Gap) -> Iterator[Point]:
        search = WitnessSearch(task.variables)
        asked = [Decision(node, POSITIVE) for node in task.positive]
        turns = [d for d in gap.route.decisions if not d.usual]
        for conditions in [*asked, *turns], [*asked, *gap.route.decisions]:
            point = search.find(self._point, conditions)
            if point and not gap.missed:
                yield search.simplest(point, conditions)
                yield point
            for tolerance in (1e-2, 10 * self.tolerance) if point and gap.missed else ():
                shown = [*conditions, Decision(witnesses.shortfall(gap.missed, tolerance), POSITIVE)]
                if found := search.find(point or {}, shown, met=len(conditions)):
                    yield search.simplest(found, shown)
                    yield found
        if not task.variables.rows and not task.variables.others:
            yield self._point

    def _forms(self, gap: Gap, values: Enclosures) -> tuple[str, str, str] | None:
        with suppress(TooMuchWork):
            for demand in gap.missed:
                if values(witnesses.shortfall([demand], self.tolerance)) > 0:
                    got, want = (
                        formula(self._tests.forms, _at(node, values))
                        for node in (demand.got, demand.want)
                    )
                    if got and want:
                        return demand.label, got, want
        return None


def _at(node: nodes.Node, values: Enclosures) -> nodes.Node:
    """With each maximum opened as it is at the point."""
    while maxima := [n for n in nodes.below(node, ()) if n.op == "maximum"]:
        a, b = maxima[-1].args
        node = nodes.replaced(node, maxima[-1], b if values(b) > values(a) else a)
    return node


def _turn(route: Route) -> SourceLine | None:
    """The last branch at which the path left the sample point's."""
    return next((d.place for d in reversed(route.decisions) if not d.usual), None)


def _literal(x: Any) -> Any:
    """An answer of the real code, with each float as the fraction that it is."""
    if isinstance(x, np.ndarray) and x.dtype.kind == "f":
        return _literal(x.tolist())
    if isinstance(x, list | tuple):
        return list(map(_literal, x))
    if isinstance(x, dict):
        return {key: _literal(value) for key, value in x.items()}
    if isinstance(x, float) and math.isfinite(x):
        return Symbolic(nodes.constant(flint.fmpq(*x.as_integer_ratio())))
    return x


def _floats(task: Task, values: Enclosures) -> dict[str, Any]:
    def number(x: Symbolic) -> float:
        return float(values(x.exact)) if isinstance(x.exact, nodes.Node) else x.concrete("a float")

    def array(x: SymbolicArray) -> Any:
        return np.array(list(map(number, x.entries.flat))).reshape(x.entries.shape)

    return mapped(dict(task.arguments), number, array)  # type: ignore[no-any-return]
