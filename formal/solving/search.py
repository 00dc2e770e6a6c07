"""Find one real point that meets polynomial conditions, or show that there is none, with z3."""

from collections.abc import Iterable, Sequence

import z3
from flint import fmpq, fmpz_mpoly, fmpz_mpoly_ctx, fmpz_poly

from emverify.formal.models.errors import TooLargeError
from emverify.formal.solving.roots import RealRoot, real_roots

MAX_SECONDS = 10  # for one question
NEARBY = "1/1000000000000"

Point = tuple[RealRoot, ...]


class PointSearch:
    """The points at which each of the polynomials `positive` is positive."""

    def __init__(self, ring: fmpz_mpoly_ctx, positive: Iterable[fmpz_mpoly]) -> None:
        self.unknowns = [z3.Real(name) for name in ring.names()]
        self.inside = [self.term(p) > 0 for p in positive]

    def term(self, polynomial: fmpz_mpoly) -> z3.ArithRef:
        """The polynomial in z3's unknowns."""
        total = [z3.RealVal(0)]
        for powers, c in polynomial.terms():
            factors = [x for x, n in zip(self.unknowns, powers, strict=True) for _ in range(n)]
            total.append(z3.Product(z3.RealVal(str(c)), *factors))
        return z3.Sum(total)

    def vanish(self, polynomials: Iterable[fmpz_mpoly]) -> z3.BoolRef:
        """The condition that all of them are 0."""
        return z3.And([self.term(p) == 0 for p in polynomials])

    def find(self, *conditions: z3.BoolRef) -> list[z3.ArithRef] | None:
        """A point that meets the conditions, in z3's algebraic numbers, if there is one."""
        solver = z3.Tactic("qfnra-nlsat").solver()
        solver.set(timeout=1000 * MAX_SECONDS)
        solver.add(*self.inside, *conditions)
        verdict = solver.check()
        if verdict == z3.unknown:
            raise TooLargeError(f"the search for real solutions took over {MAX_SECONDS} seconds")
        if verdict == z3.unsat:
            return None
        return [solver.model().eval(x, model_completion=True) for x in self.unknowns]

    def apart(self, point: Sequence[z3.ArithRef]) -> z3.BoolRef:
        """The condition of being another point."""
        return z3.Or([x != value for x, value in zip(self.unknowns, point, strict=True)])

    def near(self, point: Sequence[z3.ArithRef]) -> z3.BoolRef:
        """The condition of lying in a tiny box around the point."""
        radius, sides = z3.RealVal(NEARBY), []
        for x, value in zip(self.unknowns, point, strict=True):
            sides += [x > _rational(value) - radius, x < _rational(value) + radius]
        return z3.And(sides)


def _rational(value: z3.ArithRef) -> z3.RatNumRef:
    return value.approx(60) if z3.is_algebraic_value(value) else value


def as_root(value: z3.ArithRef) -> RealRoot:
    """One of z3's numbers as a `RealRoot`."""
    close = fmpq(_rational(value).as_string())
    if z3.is_algebraic_value(value):
        polynomial = fmpz_poly([c.as_long() for c in value.poly()])
    else:
        polynomial = fmpz_poly([-close.p, close.q])
    roots = [root for p, _ in polynomial.factor()[1] for root in real_roots(p, unit=False)]
    return min(roots, key=lambda root: abs(root.ball(256).mid().fmpq() - close))
