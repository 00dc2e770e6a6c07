"""The closed form of a node, with the laws of exp and ln applied."""

from collections.abc import Iterable
from fractions import Fraction

from flint import fmpq

from emverify.proofs.execution.algebra.factors import (
    Exponent,
    FactorTable,
    Monomial,
    Terms,
    monomial,
    total,
)
from emverify.proofs.execution.algebra.nodes import ANY, POSITIVE, Node, below
from emverify.proofs.execution.context import current, refuse

ONE = fmpq(1)
PRIMES = (2, 3, 5, 7, 11, 13, 17, 19)


def times(a: Terms, b: Terms) -> Terms:
    current.get().spend(6 * len(a) * len(b))
    return total((monomial(m + n), c * d) for m, c in a.items() for n, d in b.items())


def plus(a: Terms, b: Terms, scale: fmpq = ONE) -> Terms:
    """a + scale · b."""
    current.get().spend(2 + len(a) + len(b))
    return total([*a.items(), *((m, scale * c) for m, c in b.items())])


def _raised(m: Monomial, c: fmpq) -> list[tuple[int, Exponent]]:
    exponent = int(c.p) if c.q == 1 else Fraction(int(c.p), int(c.q))
    return [(f, e * exponent) for f, e in m]


class ClosedForms:
    """Expands nodes on demand, and each only once."""

    def __init__(self, factors: FactorTable) -> None:
        self.factors = factors
        self._sums: dict[Node, Terms] = {}
        self._products: dict[Node, Terms] = {}
        self.arguments: dict[int, int] = {}  # of the atoms that are logarithms
        self.exponents: dict[int, Terms] = {}  # of the atoms that are exponentials
        self._basis: list[tuple[Monomial, Terms, Monomial]] = []  # pivot, x and exp x, in echelon

    def sum(self, root: Node) -> Terms:
        for node in below(root, self._sums, maxima=False):
            self._sums[node] = self._expanded(node)
        return self._sums[root]

    def product(self, node: Node) -> Terms:
        if node not in self._products:
            self._products[node] = self.factors.collapsed(self.sum(node))
        return self._products[node]

    def signed(self, node: Node) -> Terms:
        """A product with the node's sign. For x with logarithms in it that is exp x − 1."""
        terms = self.sum(node)
        logarithms = [(f, e) for m in terms for f, e in m if f in self.arguments]
        if not logarithms:
            return self.product(node)
        bases = {f for f, e in logarithms if e < 0 and self.factors[f].signs == POSITIVE}
        terms = times(terms, {monomial((f, 1) for f in bases): ONE})
        return self.factors.collapsed(plus(self._exp(terms), {(): -ONE}))

    def _expanded(self, node: Node) -> Terms:
        match node.op, node.args:
            case "constant", _:
                return total([((), node.value)])
            case "add", (a, b):
                return plus(self._sums[a], self._sums[b])
            case "multiply", (a, b):
                if b.fixed:
                    a, b = b, a
                return times(self.product(a), self._sums[b] if a.fixed else self.product(b))
            case "inverse", (a,):
                m, c = self._nonzero(a)
                return {monomial(_raised(m, -ONE)): 1 / c}
            case "log", (a,):
                return self._log(*self._nonzero(a))
            case "exp", (a,):
                return self._exp(self._sums[a])
        maxima = [node] if node.op == "maximum" else []
        return {((self.factors.atom(node, node.signs, maxima), 1),): ONE}

    def _nonzero(self, node: Node) -> tuple[Monomial, fmpq]:
        if not self.product(node):
            refuse("a branch that could not be ruled out divides by zero")
        return next(iter(self.product(node).items()))

    def _log(self, m: Monomial, c: fmpq) -> Terms:
        """ln of a product is the sum over its positive factors. All the others count as one."""
        powers = [(f, e) for f, e in m if self.factors[f].signs == POSITIVE]
        if others := tuple((f, e) for f, e in m if self.factors[f].signs != POSITIVE):
            powers.append((self._positive(c / abs(c), others), 1))
        elif c < 0:
            refuse("a branch that could not be ruled out has an undefined logarithm")
        for n, side in (abs(int(c.p)), 1), (int(c.q), -1):
            powers += [(self._positive(fmpq(p), ()), side) for p in _divisors(n)]
        found: Terms = {}
        for f, e in monomial(powers):
            found = plus(found, self._log_of_factor(f), fmpq(e.numerator, e.denominator))
        return found

    def _positive(self, c: fmpq, m: Monomial) -> int:
        f = self.factors.atom(("positive", c, m), POSITIVE, self.factors.maxima(dict(m)))
        self.factors[f].equals = c, m
        return f

    def _log_of_factor(self, f: int) -> Terms:
        if f in self.exponents:
            return self.exponents[f]
        factor = self.factors[f]
        above_one = factor.equals and not factor.equals[1]
        atom = self.factors.atom(("log", f), POSITIVE if above_one else ANY, factor.maxima)
        self.arguments[atom] = f
        return {((atom, 1),): ONE}

    def _exp(self, terms: Terms) -> Terms:
        powers: list[tuple[int, Exponent]] = []
        rest: Terms = {}
        for m, c in total(t for term in terms.items() for t in self._multiplied_out(*term)).items():
            if len(m) == 1 and m[0][1] == 1 and m[0][0] in self.arguments:
                powers += _raised(((self.arguments[m[0][0]], 1),), c)
            else:
                rest[m] = c
        return {monomial([*powers, *self._exponential(rest)]): ONE}

    def _multiplied_out(self, m: Monomial, c: fmpq) -> Iterable[tuple[Monomial, fmpq]]:
        sums = {f: e for f, e in m if self.factors[f].name is None and e in (1, 2, 3, 4)}
        if not sums:
            return [(m, c)]
        terms = {tuple((f, e) for f, e in m if f not in sums): c}
        for f, e in sums.items():
            for _ in range(int(e)):
                terms = times(terms, dict(self.factors.terms(f)))
        return terms.items()

    def _exponential(self, x: Terms) -> list[tuple[int, Exponent]]:
        """exp x from the exponentials met so far if x is a combination of theirs, or a new atom."""
        rest, powers = x, []
        current.get().spend(len(self._basis) / 4)
        for pivot, row, value in self._basis if x else ():
            if pivot in rest:
                c = rest[pivot] / row[pivot]
                rest = plus(rest, row, -c)
                powers += _raised(value, c)
        if not rest:
            return powers
        maxima = self.factors.maxima(f for m in x for f, _ in m)
        atom = self.factors.atom(("exp", len(self._basis)), POSITIVE, maxima)
        self.exponents[atom] = x
        value = monomial([(atom, 1), *_raised(tuple(powers), -ONE)])
        self._basis.append((max(rest), rest, value))
        return [(atom, 1)]


def _divisors(n: int) -> Iterable[int]:
    """Numbers above 1 whose product is n."""
    for p in PRIMES:
        while n % p == 0:
            n //= p
            yield p
    if n > 1:
        yield n
