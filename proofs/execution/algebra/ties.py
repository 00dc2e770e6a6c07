"""On the path of a tie, such as a == b, an answer need only be right where a − b is 0."""

from collections.abc import Sequence

from emverify.proofs.execution.algebra.factors import FactorTable
from emverify.proofs.execution.algebra.nodes import POSITIVE
from emverify.proofs.execution.context import current


def vanishes_with(factors: FactorTable, f: int, zeros: Sequence[int]) -> bool:
    """Whether the factor f is shown to be 0 wherever all the `zeros` are.

    Each is divided out. One of the form c·v − d, with products c and d of positive atoms, is
    solved for v instead: the resultant is a power of c times the value at v = d / c.
    """
    if any(factors[g].polynomial is None for g in (f, *zeros)):
        return False
    rest, ties = factors.polynomial(f), list(map(factors.polynomial, zeros))
    for tie in ties:
        current.get().spend(len(rest) * len(tie))
        used = {k: degree for k, degree in enumerate(tie.degrees()) if degree}
        linear = [k for k, degree in used.items() if degree == 1]
        positive = all(factors[factors.generators[k]].signs == POSITIVE for k in used)
        if len(tie) == 2 and linear and positive and tie.term_content().is_one():
            rarest = min(linear, key=lambda k: sum(other.degrees()[k] for other in ties))
            rest = rest.resultant(tie, rarest)
        else:
            rest %= tie
    return factors.ring.vanishes(rest)
