"""What a recurrence may ask of a number system."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from emverify.formal.models.table import Array, objects


class NoClosedFormError(ValueError):
    """A polynomial cycle, whose least solution the number system cannot hold."""


class System:
    """The defaults suit any field whose elements have +, −, × and /."""

    zero: Any
    one: Any
    matrix: Any = None  # FLINT's matrix type for the `cleared` elements, if there is one

    def number(self, value: Any) -> Any:
        """The element for an exact value of a model: a `Fraction` or a sympy expression."""
        raise NotImplementedError

    def result(self, x: Any) -> Any:
        """The element as users get it."""
        return x

    def array(self, values: Any) -> Array:
        """`number` of each entry."""
        values = np.asarray(values, dtype=object)
        return objects(map(self.number, values.flat)).reshape(values.shape)

    def cleared(self, values: Array) -> tuple[Array, Any]:
        """(d · values, d), with d chosen so that sums and products of the entries are cheap."""
        return values, self.one

    def divide(self, x: Any, y: Any) -> Any:
        """x / y, for `cleared` elements too."""
        return self.tidy(x / y)

    def sum_of_products(self, products: Iterable[Sequence[Any]]) -> Any:
        """Σ Π of the factors, of which each product has at least one."""
        return self.tidy(
            sum((math.prod(rest, start=first) for first, *rest in products), self.zero)
        )

    def scaled(self, xs: Array, c: Any, y: Any) -> Array:
        """c · x / y for each x."""
        return objects(self.divide(x, y) * c for x in xs)

    def tidy(self, x: Any) -> Any:
        """x in its normal form, in which zero compares equal to 0."""
        return x

    def tidy_all(self, xs: Array) -> Array:
        """`tidy` of each entry."""
        return xs

    def sign(self, x: Any) -> int | None:
        """1, 0 or −1, or None if the system cannot tell."""
        return 0 if x == 0 else 1 if x > 0 else -1 if x < 0 else None

    def key(self, x: Any) -> Any:
        """What `max` compares."""
        return x

    def digits(self, xs: Array) -> float:
        """The total size of the elements, in a system that has no other bound on it."""
        return 0

    def least_root(self, equations: dict[Any, Any]) -> dict[Any, Any]:
        """The least solution of a polynomial cycle."""
        raise NoClosedFormError(
            "the grammar has a polynomial cycle (a state that derives two copies of itself and no"
            " word), whose least solution cannot be enclosed here; `formal.likelihood` solves"
            " one with a single unknown, and `numeric` any"
        )

    def times(self, right: Array) -> Callable[[Array], Array]:
        """The function `left ↦ left @ right`, for vectors and matrices of `cleared` elements."""
        n, m = right.shape
        if self.matrix is None or n < 4:
            return lambda left: left @ right
        fixed = self.matrix(n, m, right.ravel().tolist())

        def product(left: Array) -> Array:
            entries = (self.matrix(left.size // n, n, left.ravel().tolist()) * fixed).entries()
            return np.fromiter(entries, object, len(entries)).reshape(*left.shape[:-1], m)

        return product
