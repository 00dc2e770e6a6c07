"""Real number fields Q(θ), on FLINT's polynomials. A number is a polynomial in θ."""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import count
from typing import Any

from flint import arb, fmpq_mat, fmpq_poly

from emverify.formal.numbers.balls import working_precision


class Field:
    """Q(θ), where θ is the real root number `index` of the irreducible polynomial `least`."""

    def __init__(self, least: Any, index: int) -> None:
        self.least, self.index, self.degree = least, index, least.degree()
        self.thetas: dict[int, Any] = {}

    def inverse(self, x: Any) -> Any:
        """1 / x, by Euclid's algorithm."""
        if x.is_zero():
            raise ZeroDivisionError("an algebraic number divides by zero")
        return x.xgcd(self.least)[1]

    def balls(self, x: Any) -> Iterator[Any]:
        """Ever smaller intervals around x."""
        for bits in (64 << k for k in count()):
            with working_precision(bits):
                if bits not in self.thetas:
                    self.thetas[bits] = _real_roots(self.least)[self.index]
                ball = reduce(lambda y, c: y * self.thetas[bits] + c, x.coeffs()[::-1], arb(0))
            yield ball

    def rough(self, x: Any) -> Any:
        """x to a few bits. Only the polynomial 0 is the number 0, so this always ends."""
        return next(b for b in self.balls(x) if x.is_zero() or b.rel_accuracy_bits() > 4)

    def sign(self, x: Any) -> int:
        """1, 0 or −1."""
        return 0 if x.is_zero() else 1 if self.rough(x) > 0 else -1

    def conjugate(self, x: Any, least: Any) -> int:
        """Which real root of its irreducible polynomial `least` x is, from the smallest up."""
        for k, ball in enumerate(self.balls(x)):
            with working_precision(64 << k):
                near = [i for i, root in enumerate(_real_roots(least)) if root.overlaps(ball)]
            if len(near) == 1:
                break
        return near[0]

    def columns(self, xs: Sequence[Any]) -> Any:
        """The matrix of the numbers' coefficients."""
        return fmpq_mat([[x[i] for x in xs] for i in range(self.degree)])

    def multiplying(self, x: Any) -> Any:
        """The matrix of y ↦ x · y."""
        return self.columns([x.left_shift(i) % self.least for i in range(self.degree)])

    def roots(self, monic: Sequence[Any]) -> Iterator[tuple["Field", Any, Any]]:
        """Each real root r of Σ monic[j] · xʲ: the field Q(θ, r), and θ and r as its numbers.

        For nearly every k, z = r + k·θ generates the ring Q(θ)[x] / monic. The irreducible
        factors of z's polynomial then give the fields that the ring is made of.
        """
        theta, root = self._ring(monic)
        for k in count():
            z = root + theta * k
            powers = [fmpq_mat(z.nrows(), 1, [1] + [0] * (z.nrows() - 1))]
            while len(powers) < z.nrows():
                powers.append(z * powers[-1])
            basis = fmpq_mat([power.entries() for power in powers]).transpose()
            if basis.rank() == z.nrows():
                break
        old, new = (fmpq_poly(basis.solve(x * powers[0]).entries()) for x in (theta, root))
        for least, _ in z.charpoly().factor()[1]:
            for index in range(len(_real_roots(least))):
                field = Field(least, index)
                if field.conjugate(old % least, self.least) == self.index:
                    yield field, old % least, new % least

    def _ring(self, monic: Sequence[Any]) -> tuple[Any, Any]:
        """The matrices that multiply by θ and by x in Q(θ)[x] / monic, in the basis θⁱ·xʲ."""
        n, d = self.degree, len(monic) - 1
        theta, root = fmpq_mat(n * d, n * d), fmpq_mat(n * d, n * d)
        shift = self.multiplying(fmpq_poly([0, 1]))
        for j, block in enumerate(map(self.multiplying, monic[:-1])):
            for a, b in ((a, b) for a in range(n) for b in range(n)):
                theta[j * n + a, j * n + b] = shift[a, b]
                root[j * n + a, (d - 1) * n + b] = -block[a, b]
        for i in range(n * (d - 1)):
            root[n + i, i] = 1
        return theta, root


def digits(x: Any) -> float:
    """The length of a polynomial's longest coefficient."""
    return math.log10(2) * int(max(x.numer().height_bits(), x.denom().bit_length()))


def _real_roots(polynomial: Any) -> list[Any]:
    """FLINT gives them first, in rising order, and with an imaginary part of exactly 0."""
    return [root.real for root, _ in polynomial.complex_roots() if root.imag.is_zero()]
