"""One of the eight functions: its contract, and a trial of the checked code against it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic

from emverify.checker.cases import C, Floats, Kind
from emverify.checker.conventions import Conventions
from emverify.checker.expected import IMPOSSIBLE, MALFORMED, UNDEFINED, WRONG, Expected, Verdict
from emverify.checker.layouts import Layout, MalformedError
from emverify.checker.running.outcome import Outcome

SMALL = 300  # the work up to which a case is cheap enough to recompute for every variant


@dataclass(frozen=True, eq=False)
class Trial(Generic[C]):
    """A case, what the code did with it, and the verdict. `got` is the flattened answer."""

    case: C
    expected: Expected
    outcome: Outcome
    verdict: Verdict
    got: Floats | None = None

    @property
    def symptom(self) -> str | None:
        return self.verdict.symptom


@dataclass(frozen=True)
class Variant:
    """A known way to be wrong. `matches` says whether a trial's answer is the variant's.

    It returns None where the variant has no answer of its own.
    """

    message: str
    matches: Callable[[Trial[Any]], bool | None]


@dataclass(frozen=True)
class Pattern:
    """A feature of every failure. For each failure, at most `exceptions` passes may have it."""

    message: str
    applies: Callable[[Trial[Any]], bool]
    exceptions: float = 0


@dataclass(frozen=True)
class Function(ABC, Generic[C]):
    """What is right for one function, under the declared conventions."""

    name: str
    parameters: tuple[str, ...]
    conventions: Conventions
    patience: float = SMALL

    @property
    @abstractmethod
    def kinds(self) -> dict[str, list[Kind[C]]]:
        """The kinds of input in each regime."""

    @abstractmethod
    def layout(self, case: C) -> Layout: ...

    @abstractmethod
    def expect(self, case: C) -> Expected | None:
        """The right answer, or None where the mathematics defines none."""

    @abstractmethod
    def regime(self, case: C) -> str:
        """The first regime that may hold this case."""

    @abstractmethod
    def exact(self, case: C) -> Sequence[Any] | None:
        """The flattened answer in closed form, if the case is small enough to have a short one."""

    @abstractmethod
    def working(self, case: C) -> str:
        """The intermediate tables from which the answer follows."""

    @abstractmethod
    def variants(self, failures: list[Trial[C]]) -> Iterator[Variant]: ...

    def patterns(self, failures: list[Trial[C]]) -> Iterator[Pattern]:
        return iter(())

    def select(self, case: C) -> C:
        """The part of a generated case that this function takes."""
        return case

    def arguments(self, case: C) -> dict[str, Any]:
        return {name: case.argument(name) for name in self.parameters}

    def judge(self, case: C, expected: Expected, outcome: Outcome) -> Trial[C]:
        if outcome.trouble:
            excused = outcome.refusal and expected.impossible
            trouble = Verdict(outcome.site or outcome.trouble, message=outcome.message)
            return Trial(case, expected, outcome, Verdict() if excused else trouble)
        try:
            got = self.layout(case).read(outcome.value)
        except MalformedError as error:
            return Trial(case, expected, outcome, Verdict(MALFORMED, message=str(error)))
        verdict = expected.judge(got)
        if verdict.symptom and expected.impossible:
            verdict = replace(
                verdict, symptom=IMPOSSIBLE if verdict.symptom == WRONG else UNDEFINED
            )
        return Trial(case, expected, outcome, verdict, got)
