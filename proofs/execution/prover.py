"""Prove each task of each stage on every path, or find an input on which the real code fails."""

import io
import warnings
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from typing import Any

import flint

from emverify.proofs.execution import witnesses
from emverify.proofs.execution.algebra import nodes
from emverify.proofs.execution.algebra.paths import Decision, Route
from emverify.proofs.execution.calls import Call, call, mapped, parting
from emverify.proofs.execution.context import (
    Execution,
    SourceLine,
    TooMuchWork,
    Undecided,
    current,
)
from emverify.proofs.execution.refuting import (
    Gap,
    Refuted,
    RefutingInput,
    floats,
    is_wrong,
    point_on,
    refute,
)
from emverify.proofs.execution.standins.arrays import SymbolicArray
from emverify.proofs.execution.surroundings import LateImport, Surroundings
from emverify.proofs.execution.tasks import ProofStage, ProofTask, Variables, WrongAnswer

PRECISION = 1200  # bits, which tell 1 − 1e-307 from 1
REPLAYS = 2  # tries to run the real code down the other side of a line that branches


@dataclass(frozen=True)
class CodeProof:
    """`status` is proved, refuted or unknown."""

    status: str
    scope: str = ""
    reason: str = ""
    place: SourceLine | None = None
    refutation: RefutingInput | None = None
    inputs: int = 0
    paths: int = 0
    work: float = 0


class Unconfirmed(Undecided):
    """There is no proof, but another stage may still give a refutation."""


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
    stages: Iterable[ProofStage],
    *,
    work: float,
    float32: bool = False,
    package: str | None = None,
) -> CodeProof:
    """The stages in order, for as long as the work lasts."""
    with executing(work, float32=float32) as execution:
        try:
            prover = CodeProver(Surroundings(function, package))
            scope = prover.prove(stages)
        except Refuted as refuted:
            return CodeProof("refuted", refutation=refuted.args[0], work=work / 2)
        except Undecided as doubt:
            return unknown(doubt, function, work - execution.work)
    return CodeProof(
        "proved", scope, inputs=prover.inputs, paths=prover.paths, work=work - execution.work
    )


def unknown(doubt: Undecided, function: Callable[..., Any], work: float = 0) -> CodeProof:
    """Without a better place, the line is the function's first."""
    code = getattr(function, "__code__", None)
    start = SourceLine(code.co_filename, code.co_firstlineno) if code else None
    return CodeProof("unknown", reason=doubt.reason, place=doubt.place or start, work=work)


class CodeProver:
    def __init__(self, code: Surroundings) -> None:
        self.code, self.inputs, self.paths = code, 0, 0
        self._variables: Variables | None = None
        self._replays = Counter[SourceLine | None]()
        self._wrong_on_floats: RefutingInput | None = None

    def prove(self, stages: Iterable[ProofStage]) -> str:
        """The scope that is proved. Raises `Refuted` or `Undecided` if there is none."""
        scopes: dict[str, dict[Hashable, str]] = {}
        doubt: Undecided | None = None
        work, tried = current.get().work, set[tuple[str, str]]()
        for stage in stages:
            if (stage.model, stage.data) in tried:  # a domain can make two shapes alike
                continue
            tried.add((stage.model, stage.data))
            left = current.get().work
            if not stage.needed and stage.inputs * (work - left) > left * max(self.paths, 1):
                continue
            try:
                if data := self.stage(stage):
                    scopes.setdefault(stage.model, {})[stage.series] = data
            except Unconfirmed as unconfirmed:
                doubt = doubt or unconfirmed
            except TooMuchWork as limit:
                if stage.needed or not scopes:
                    raise doubt or limit from None
            if current.get().work < 0:
                break
        if self._wrong_on_floats:
            raise Refuted(self._wrong_on_floats)
        if doubt or not scopes:
            raise doubt or Undecided("none of the small shapes is in its domain")
        shapes = (f"{model}: {', and '.join(data.values())}" for model, data in scopes.items())
        return "; ".join(["all positive parameters, in real arithmetic", *shapes])

    def stage(self, stage: ProofStage) -> str | None:
        """The data that is covered, or None if no input was answered."""
        answered, self._declines = [], False
        for task in filter(None, stage.tasks()):
            while True:
                try:
                    answered.append(self._task(task))
                    break
                except LateImport as late:
                    current.get().doubt = None
                    self.code.visit(late.module, late.module.__name__)
        if not any(answered):
            return None
        whole = all(answered) and not self._declines
        return stage.data if whole else f"{stage.data}, where it does not decline"

    def _task(self, task: ProofTask) -> bool:
        """Raises unless every path is right. False if the code declines this input."""
        if task.variables is not self._variables:
            self._variables = task.variables
            self._sample = witnesses.enclosures(task.variables, witnesses.sample(task.variables))
        scripts: deque[list[Decision]] = deque([[]])
        while scripts:
            route = Route(task.variables.tests, self._sample, scripts.popleft())
            route.assume_positive(task.positive)
            route.large = task.large
            current.get().route = route
            fresh = mapped(task.arguments, lambda x: x, SymbolicArray.__copy__)
            made = call(self.code, fresh, symbols=True, steps=not route.script)
            wrong = not route.script and self._is_wrong_on_floats(task, made)
            if isinstance(made.error, NotImplementedError) and not route.decisions:
                return False
            self._declines |= isinstance(made.error, NotImplementedError)
            try:
                gap = _gap(task, route, made)
            except TooMuchWork:
                if not wrong:
                    raise
                gap = None
            if gap or wrong:
                gap = gap or Gap(route, "it is wrong on floats")
                refute(self.code, task, gap)
                raise Unconfirmed(f"{gap.reason}, but floats showed no difference", gap.place)
            if len(route.decisions) < len(route.script):
                raise Undecided("it does not do the same when it is called again")
            if route.script and self._replays[route.turn()] < REPLAYS:
                self._replay(task, route)
            scripts += route.others
            self.paths += 1
        self.inputs += 1
        return True

    def _replay(self, task: ProofTask, route: Route) -> None:
        """Behind a rare branch, code that tells a stand-in from a float would go unseen."""
        point = point_on(route, task)
        self._replays[route.turn()] += 1 if point is None else REPLAYS
        if point is None or self._wrong_on_floats:
            return
        if is_wrong(task, call(self.code, floats(task, point), symbols=False, steps=False), point):
            found = RefutingInput(floats(task, point), task.observations, place=route.turn())
            self._wrong_on_floats = found  # it may be rounding, so an exact refutation goes first

    def _is_wrong_on_floats(self, task: ProofTask, made: Call) -> bool:
        """The first path is the sample point's. There the real code must take the same steps."""
        real = call(self.code, floats(task, self._sample), symbols=False, steps=True)
        wrong = is_wrong(task, real, self._sample)
        if place := parting(made, real):
            if wrong:
                raise Refuted(RefutingInput(floats(task, self._sample), task.observations))
            raise Undecided("it takes other steps on symbols than on floats", place)
        return wrong


def _gap(task: ProofTask, route: Route, made: Call) -> Gap | None:
    if made.error is not None:
        allowed = task.may_refuse and isinstance(made.error, ValueError)
        allowed = allowed or (isinstance(made.error, NotImplementedError) and bool(route.script))
        reason = f"it may raise {type(made.error).__name__}"
        return (
            None if allowed or route.excludes() else Gap(route, reason, made.place, outright=True)
        )
    try:
        asked = task.judge(made.result)
    except WrongAnswer as error:
        gap = Gap(route, f"on one path {error}", route.turn(), outright=True)
        return None if route.excludes() else gap
    left = route.unproved([(nodes.subtract(d.got, d.want), d.signs) for d in asked])
    missed = [asked[k] for k in left]
    if missed:
        return Gap(route, f"{missed[0].label} is not shown to be right", route.turn(), missed)
    return None
