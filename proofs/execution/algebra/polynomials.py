"""FLINT's integer polynomials in a growing list of generators, as functions on the simplex."""

from collections import defaultdict
from collections.abc import Sequence

from flint import fmpz_mpoly, fmpz_mpoly_ctx

from emverify.proofs.execution.context import TooMuchWork, current

MAX_PRODUCT = 3_000_000  # pairs of terms in one multiplication


class SimplexRing:
    """The first generators form rows of the given sizes, and each row sums to 1."""

    def __init__(self, sizes: Sequence[int]) -> None:
        self.rows = [range(sum(sizes[:k]), sum(sizes[: k + 1])) for k in range(len(sizes))]
        self.context = fmpz_mpoly_ctx.get(("x", sum(sizes) + 1), "lex")

    def generator(self, k: int) -> fmpz_mpoly:
        if k == self.context.nvars():
            self.context = fmpz_mpoly_ctx.get(("x", k + 8), "lex")
        return self.context.gen(k)

    def current(self, polynomial: fmpz_mpoly) -> fmpz_mpoly:
        """The same, with the generators that have been added since."""
        same = polynomial.context() is self.context
        return polynomial if same else polynomial.project_to_context(self.context)

    def times(self, a: fmpz_mpoly, b: fmpz_mpoly) -> fmpz_mpoly:
        pairs = len(a) * len(b)
        if pairs > MAX_PRODUCT:
            raise TooMuchWork("its closed form is too large")
        current.get().spend(2 + pairs * (1 + self.context.nvars() / 16) / 25)
        return a * b

    def vanishes(self, polynomial: fmpz_mpoly) -> bool:
        """Whether it is 0 wherever the rows sum to 1."""
        return bool(polynomial.is_zero() or self.homogeneous(polynomial).is_zero())

    def homogeneous(self, polynomial: fmpz_mpoly) -> fmpz_mpoly:
        """The same function on the simplex, with all terms of one degree in each row."""
        for row in self.rows:
            current.get().spend(5 + len(polynomial) * (2 + self.context.nvars() / 4))
            by_degree: dict[int, dict[tuple[int, ...], int]] = defaultdict(dict)
            for exponents, c in polynomial.terms():
                by_degree[int(sum(exponents[row.start : row.stop]))][exponents] = c
            if len(by_degree) > 1:
                one, polynomial = sum(map(self.context.gen, row)), self.context.constant(0)
                for degree in range(min(by_degree), max(by_degree) + 1):
                    part = self.context.from_dict(by_degree[degree])
                    polynomial = self.times(polynomial, one) + part
        return polynomial


def compares_products(polynomial: fmpz_mpoly) -> bool:
    """Whether it is the difference of two products of generators."""
    return len(polynomial) == 2 and any(polynomial.monomial(1)) and sum(polynomial.coeffs()) == 0
