"""Numbers that carry their gradient, so that a recurrence also gives its own derivatives."""

import math
from collections.abc import Iterable
from typing import Any

from emverify.formal.equations import Equations, least_solution
from emverify.formal.numbers.system import System


class Dual:
    """A value of another number system, with its derivative by each symbol."""

    __slots__ = ("gradient", "system", "value")

    def __init__(self, system: "Duals", value: Any, gradient: Iterable[Any]) -> None:
        self.system, self.value, self.gradient = system, value, tuple(gradient)

    def __add__(self, other: "Dual | int") -> "Dual":
        y = self.system.number(other)
        pairs = zip(self.gradient, y.gradient, strict=True)
        return Dual(self.system, self.value + y.value, (a + b for a, b in pairs))

    def __mul__(self, other: object) -> "Dual":
        if not isinstance(other, Dual | int):
            return NotImplemented
        y = self.system.number(other)
        pairs = zip(self.gradient, y.gradient, strict=True)
        gradient = (a * y.value + self.value * b for a, b in pairs)
        return Dual(self.system, self.value * y.value, gradient)

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: "Dual") -> "Dual":
        return self + other * -1

    def __truediv__(self, other: "Dual") -> "Dual":
        ratio = self.value / other.value
        pairs = zip(self.gradient, other.gradient, strict=True)
        return Dual(self.system, ratio, ((a - ratio * b) / other.value for a, b in pairs))

    def __pow__(self, n: int) -> "Dual":
        return math.prod([self] * n, start=self.system.one)

    def __eq__(self, other: object) -> bool:
        return bool(self.value == self.system.number(other).value)


class Duals(System):
    """The numbers of `base`, each with `size` derivatives."""

    def __init__(self, base: System, size: int) -> None:
        self.base, self.flat = base, (base.zero,) * size
        self.zero, self.one = self.number(0), self.number(1)

    def number(self, value: Any) -> Dual:
        return value if isinstance(value, Dual) else Dual(self, self.base.number(value), self.flat)

    def tidy(self, x: Any) -> Dual:
        x = self.number(x)
        return Dual(self, self.base.tidy(x.value), map(self.base.tidy, x.gradient))

    def sign(self, x: Dual) -> int | None:
        """A zero that moves with the symbols has no sign."""
        sign = self.base.sign(x.value)
        return None if sign == 0 and any(self.base.sign(d) != 0 for d in x.gradient) else sign

    def least_root(self, equations: Equations) -> dict[Any, Dual]:
        """Solve x = f(x) for the values. The derivatives then solve dx = f′(x) · dx + df."""
        plain = {s: [(c.value, us) for c, us in side] for s, side in equations.items()}
        x = least_solution(self.base, plain)
        constant = {s: Dual(self, value, self.flat) for s, value in x.items()}
        linear: Equations = {s: [] for s in equations}
        for s, side in equations.items():
            for c, us in side:
                factors = [constant[u] for u in us]
                df = Dual(self, self.base.zero, math.prod(factors, start=c).gradient)
                linear[s].append((df, ()))
                for m, u in enumerate(us):
                    linear[s].append((math.prod(factors[:m] + factors[m + 1 :], start=c), (u,)))
        change = least_solution(self, linear)
        return {s: constant[s] + change[s] for s in equations}
