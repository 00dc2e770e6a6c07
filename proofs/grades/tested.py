"""Theorems of the grade `tested`: a law that Hypothesis finds no case against."""

from collections.abc import Callable
from inspect import getdoc
from random import Random
from typing import Any

import hypothesis
from hypothesis.errors import NoSuchExample, Unsatisfiable
from hypothesis.strategies import SearchStrategy

from emverify.proofs.kernel.terms import ProofError
from emverify.proofs.results import Theorem

CASES, DEEP_CASES = 100, 2000
FEWEST = 50  # different cases that could have failed
Law = Callable[[Any], bool]


class Tested(Theorem):
    """A law, the cases to try it on, and a false law that the same search must catch."""

    grade = "tested"

    def __init__(
        self, law: Law, cases: SearchStrategy[Any], scope: str, twin: Law, could_fail: Law | None
    ) -> None:
        super().__init__(law)
        self.law, self.cases, self.scope = law, cases, scope
        self.twin, self.could_fail = twin, could_fail

    def _evidence(self, deep: bool) -> dict[str, Any]:
        counted: set[str] = set()

        def holds(case: Any) -> bool:
            if not self.law(case):
                return False
            hypothesis.assume(self.could_fail is None or self.could_fail(case))
            counted.add(repr(case))
            return True

        if found := self._against(holds, DEEP_CASES if deep else CASES, shrink=True):
            raise ProofError(f"the law is false for {found}")
        if len(counted) < FEWEST:
            raise ProofError(f"only {len(counted)} cases could have failed; {FEWEST} are needed")
        if not (twin := self._against(self.twin, CASES, shrink=False)):
            raise ProofError("the search does not catch the false twin")
        which = f" in which {getdoc(self.could_fail)}" if self.could_fail else ""
        return {
            "scope": f"{len(counted):,} cases{which}: {self.scope}",
            "obligations": len(counted),
            "twin": f"“{getdoc(self.twin)}” is false for {twin}",
        }

    def _against(self, law: Law, cases: int, *, shrink: bool) -> str:
        """A case in which the law is false, or no text. The search is seeded."""
        settings = hypothesis.settings(
            max_examples=cases,
            database=None,
            deadline=None,
            phases=[hypothesis.Phase.generate, *[hypothesis.Phase.shrink] * shrink],
        )
        try:
            case = hypothesis.find(
                self.cases, lambda case: not law(case), settings=settings, random=Random(0)
            )
        except (NoSuchExample, Unsatisfiable):
            return ""
        return " ".join(repr(case).split())


def tested(
    cases: SearchStrategy[Any],
    *,
    scope: str,
    twin: Law,
    could_fail: Law | None = None,  # noqa: PT028 (the name makes ruff take this for a test)
) -> Callable[[Law], Tested]:
    """Decorate a law: a function that takes one case and says whether the law holds for it.

    The law is tried on every case, but one counts only once, and only if `could_fail(case)`.
    """
    return lambda law: Tested(law, cases, scope, twin, could_fail)
