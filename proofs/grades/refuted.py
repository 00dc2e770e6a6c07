"""Claims of the grade `refuted`: false, by an exact counterexample that `formal` computes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import sympy

from emverify.proofs.kernel.terms import ProofError
from emverify.proofs.results import Theorem


class Refutation(NamedTuple):
    """A case, what the claim says of it, and what is right instead, as sympy relations."""

    case: str
    claimed: sympy.Rel
    right: sympy.Rel


class RefutedClaim(Theorem):
    """A false claim. The case that refutes it must also bear out the right claim."""

    grade = "refuted"

    def __init__(self, counterexample: Callable[[], Refutation]) -> None:
        super().__init__(counterexample)
        self.counterexample, self.statement = counterexample, f"False: “{self.statement}”"

    def _evidence(self, deep: bool) -> dict[str, Any]:
        case, claimed, right = self.counterexample()
        if _truth(claimed) is not sympy.false:
            raise ProofError(f"{case}: the claim, {_shown(claimed)}, is not shown to be false")
        if _truth(right) is not sympy.true:
            raise ProofError(f"{case}: {_shown(right)} does not hold")
        return {
            "scope": "one exact counterexample",
            "obligations": 1,
            "steps": (case, f"the claim would make {_shown(claimed)}", f"in fact {_shown(right)}"),
        }


def _truth(relation: sympy.Rel) -> sympy.Basic:
    return relation.func(*relation.args)


def _shown(relation: sympy.Rel) -> str:
    sign = {"==": "=", "<=": "≤", ">=": "≥"}.get(relation.rel_op, relation.rel_op)
    return f"{relation.lhs} {sign} {relation.rhs}"


refuted = RefutedClaim
