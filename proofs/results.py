"""What every theorem has, whatever its grade, and what checking it gives."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict, dataclass, field, replace
from inspect import getdoc
from typing import Any, ClassVar

from emverify.proofs.failures import explained

EVERY_SIZE = "every size and all values"


@dataclass(frozen=True, repr=False)
class TheoremResult:
    """One theorem, checked. It is true if the theorem passed."""

    name: str
    grade: str  # proved, identity, tested or refuted
    statement: str
    scope: str = ""
    assumes: tuple[str, ...] = ()  # the axioms that the proof used, through lemmas too
    status: str = "passed"  # or failed, with the reason in `error`
    formulas: tuple[str, ...] = ()
    steps: tuple[str, ...] = ()
    lemmas: tuple[str, ...] = ()
    obligations: int = 0
    example: str = ""  # values that meet the hypotheses
    twin: str = ""  # the false variant that was rejected, and where it is false
    error: str = ""
    subject: str = ""  # the docstring of the theorem's module
    latex: str = field(default="", compare=False)  # the formulas

    def __bool__(self) -> bool:
        return self.status == "passed"

    def line(self) -> str:
        """The result in brief."""
        detail = (self.error or self.scope).replace("\n", "\n" + " " * 8)
        return f"{self.status:<8}{self.grade:<10}{self.name:<33} {detail}"

    def __repr__(self) -> str:
        sections = {
            "Statement": [*filter(None, [self.statement]), *self.formulas],
            "Scope": [self.scope],
            "Assumes": [", ".join(self.assumes) or ("no axiom" if self else "")],
            "Lemmas": [", ".join(self.lemmas)],
            "Steps": self.steps,
            "The hypotheses hold at": [self.example],
            "False twin": [self.twin],
            "Error": self.error.splitlines(),
        }
        shown = [[f"{title}:", *lines] for title, lines in sections.items() if any(lines)]
        return "\n".join([f"{self.name}: {self.grade}, {self.status}", *map("\n  ".join, shown)])

    def _repr_latex_(self) -> str | None:
        """The statement and its grade. A failure stays text, which says why."""
        if not (self and self.latex):
            return None
        return rf"$$\begin{{gathered}} {self.latex} \\ \text{{{self.grade}}} \end{{gathered}}$$"


@dataclass(frozen=True, repr=False)
class SuiteResult:
    """The results of a run. It is true if every theorem passed."""

    theorems: tuple[TheoremResult, ...]

    @property
    def ok(self) -> bool:
        return all(self.theorems)

    def __bool__(self) -> bool:
        return self.ok

    def to_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, "theorems": [asdict(result) for result in self.theorems]}

    def summary(self) -> str:
        """How many passed, by grade, and how many of the proved ones hold for every size."""
        passed = [result for result in self.theorems if result]
        total = f"{len(passed)} of {len(self.theorems)} passed"
        sized = sum(result.grade == "proved" and result.scope == EVERY_SIZE for result in passed)
        notes = {"proved": f" ({sized} for every size)"}
        grades = Counter(result.grade for result in passed)
        counts = [f"{count} {grade}{notes.get(grade, '')}" for grade, count in grades.items()]
        return f"{total}: {', '.join(counts)}" if passed else total

    def __repr__(self) -> str:
        return "\n".join([*(result.line() for result in self.theorems), self.summary()])


class Theorem(ABC):
    """A named statement. The function that it decorates gives the name, its docstring the words."""

    grade: ClassVar[str]

    def __init__(self, function: Callable[..., object]) -> None:
        self.name, self.module = function.__name__, function.__module__
        self.statement = " ".join((getdoc(function) or "").split())
        self._code = getattr(function, "__code__", None)
        self._subject = (getattr(function, "__globals__", {}).get("__doc__") or "").strip()
        _made.get([]).append(self)

    def check(self, *, deep: bool = False) -> TheoremResult:
        """Check the statement, and that its false twin is rejected."""
        result = TheoremResult(self.name, self.grade, self.statement, subject=self._subject)
        try:
            result = replace(result, **self._stated())
            return replace(result, **self._evidence(deep))
        except (Exception, SystemExit) as error:  # the other theorems still run
            return replace(result, status="failed", error=explained(error, self._code))

    def _stated(self) -> dict[str, Any]:
        """The fields that a failed result has too."""
        return {}

    @abstractmethod
    def _evidence(self, deep: bool) -> dict[str, Any]:
        """The fields of a passing result. Raises `ProofError` if there is none."""

    def __repr__(self) -> str:
        return f"{self.name}: {self.statement}"


_made: ContextVar[list[Theorem]] = ContextVar("made")


@contextmanager
def collecting() -> Iterator[list[Theorem]]:
    """Every theorem that the block makes, also one that keeps no name of its own."""
    made: list[Theorem] = []
    token = _made.set(made)
    try:
        yield made
    finally:
        _made.reset(token)


Result, Report = TheoremResult, SuiteResult
