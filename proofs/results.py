"""What every theorem has, whatever its grade, and what checking it gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from inspect import getdoc
from typing import Any, ClassVar

from emverify.proofs.kernel.terms import ProofError


@dataclass(frozen=True, repr=False)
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
    example: str = ""  # values that meet the hypotheses
    twin: str = ""  # the false variant that was rejected, and where it is false
    error: str = ""

    def __bool__(self) -> bool:
        return self.status == "passed"

    def line(self) -> str:
        """The result in brief."""
        return f"{self.status:<8}{self.grade:<10}{self.name:<34}{self.error or self.scope}"

    def __repr__(self) -> str:
        sections = {
            "Statement": [self.statement, *self.formulas],
            "Scope": [self.scope],
            "Assumes": [", ".join(self.assumes) or ("no axiom" if self else "")],
            "Lemmas": [", ".join(self.lemmas)],
            "Steps": self.steps,
            "The hypotheses hold at": [self.example],
            "False twin": [self.twin],
            "Error": [self.error],
        }
        shown = [[f"{title}:", *lines] for title, lines in sections.items() if any(lines)]
        return "\n".join([f"{self.name}: {self.grade}, {self.status}", *map("\n  ".join, shown)])


class Theorem(ABC):
    """A named statement. The function that it decorates gives the name, its docstring the words."""

    grade: ClassVar[str]

    def __init__(self, function: Callable[..., Any]) -> None:
        self.name, self.module = function.__name__, function.__module__
        self.statement = " ".join((getdoc(function) or "").split())

    def check(self, *, deep: bool = False) -> Result:
        """Check the statement, and that its false twin is rejected."""
        result = Result(self.name, self.grade, self.statement)
        try:
            return replace(result, **self._evidence(deep))
        except ProofError as error:
            return replace(result, status="failed", error=str(error))
        except Exception as error:  # the code under proof is at fault, and the others still run
            return replace(result, status="failed", error=f"{type(error).__name__}: {error}")

    @abstractmethod
    def _evidence(self, deep: bool) -> dict[str, Any]:
        """The fields of a passing result. Raises `ProofError` if there is none."""

    def __repr__(self) -> str:
        return f"<theorem {self.name}>"
