"""What every theorem has, whatever its grade, and what checking it gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from inspect import getdoc
from typing import Any, ClassVar

from proofs.kernel.terms import ProofError


@dataclass(frozen=True)
class Result:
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
    twin: str = ""  # the false variant that was rejected, and where it is false
    error: str = ""

    def __bool__(self) -> bool:
        return self.status == "passed"

    def __str__(self) -> str:
        sections = {
            "Statement": [self.statement, *self.formulas],
            "Scope": [self.scope],
            "Assumes": [", ".join(self.assumes) or "nothing"],
            "Lemmas": [", ".join(self.lemmas)],
            "Steps": self.steps,
            "False twin": [self.twin],
            "Error": [self.error],
        }
        shown = [[f"{title}:", *lines] for title, lines in sections.items() if any(lines)]
        return "\n".join([f"{self.name}: {self.grade}, {self.status}", *map("\n  ".join, shown)])


class Theorem(ABC):
    """A named statement. The function that it decorates gives the name, its docstring the words."""

    grade: ClassVar[str]

    def __init__(self, function: Callable[..., Any]) -> None:
        self.name = function.__name__
        self.statement = " ".join((getdoc(function) or "").split())

    def check(self, *, deep: bool = False) -> Result:
        """Check the statement, and that its false twin is rejected."""
        result = Result(self.name, self.grade, self.statement)
        try:
            return replace(result, **self._evidence(deep))
        except ProofError as error:
            return replace(result, status="failed", error=str(error))

    @abstractmethod
    def _evidence(self, deep: bool) -> dict[str, Any]:
        """The fields of a passing result. Raises `ProofError` if there is none."""

    def __repr__(self) -> str:
        return f"<theorem {self.name}>"
