"""Theorems of the grade `tested`: a law that Hypothesis finds no case against."""

from collections.abc import Callable
from inspect import getdoc
from random import Random
from typing import Any

import hypothesis
from hypothesis.errors import NoSuchExample
from hypothesis.strategies import SearchStrategy

from emverify.proofs.kernel.terms import ProofError
from emverify.proofs.results import Theorem

CASES, DEEP_CASES = 100, 2000
Law = Callable[[Any], bool]


class Tested(Theorem):
    """A law, the cases to try it on, and a false law that the same search must catch."""

    grade = "tested"

    def __init__(self, law: Law, cases: SearchStrategy[Any], scope: str, twin: Law) -> None:
        super().__init__(law)
        self.law, self.cases, self.scope, self.twin = law, cases, scope, twin

    def _evidence(self, deep: bool) -> dict[str, Any]:
        tried: list[Any] = []

        def counted(case: Any) -> bool:
            tried.append(case)
            return self.law(case)

        if found := self._against(counted, DEEP_CASES if deep else CASES, shrink=True):
            raise ProofError(f"the law is false for {found}")
        if not (twin := self._against(self.twin, CASES, shrink=False)):
            raise ProofError("the search does not catch the false twin")
        return {
            "scope": f"{len(tried):,} cases: {self.scope}",
            "obligations": len(tried),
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
        except NoSuchExample:
            return ""
        return " ".join(repr(case).split())


def tested(cases: SearchStrategy[Any], *, scope: str, twin: Law) -> Callable[[Law], Tested]:
    """Decorate a law: a function that takes one case and says whether the law holds for it."""
    return lambda law: Tested(law, cases, scope, twin)
