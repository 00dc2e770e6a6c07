"""Q(θ′ | θ) as Σ_j n_j(θ) · g_j(θ′), in blocks that share no symbol and are maximised apart.

Each g_j is the logarithm of an irreducible factor of some entries, or a term of a density's
exponent. Its statistic n_j is a sum of counts. The entries p², 2p(1 − p) and (1 − p)², say, have
the two terms ln p and ln(1 − p).
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import sympy
from sympy.utilities.iterables import connected_components

from emverify.formal.analysis.space import ParameterSpace, ordered
from emverify.formal.models.table import Array


@dataclass(frozen=True)
class QTerm:
    """g(θ′), with its coefficient in the logarithm of each entry, by the entry's position."""

    g: sympy.Expr
    coefficients: dict[int, sympy.Expr]
    n: sympy.Dummy  # stands for the statistic in formulas

    @property
    def factor(self) -> Any:
        """f, if g is ln f, and else None. No derivative of g depends on the sign of f."""
        return self.g.args[0] if isinstance(self.g, sympy.log) else None

    def statistic(self, counts: Array | Mapping[int, int]) -> sympy.Expr:
        """n, from the count of each event."""
        return sympy.Add(*(c * counts[k] for k, c in self.coefficients.items()))


@dataclass(frozen=True)
class QBlock:
    """Some symbols, all the terms that hold any of them, and the entries that those are from."""

    symbols: list[sympy.Symbol]
    terms: list[QTerm]
    entries: dict[int, sympy.Expr]

    @property
    def q(self) -> sympy.Expr:
        """The block's share of Q, in the terms' placeholders n."""
        return sympy.Add(*(term.n * term.g for term in self.terms))

    @property
    def is_concave(self) -> bool:
        """Whether each entry is a product of linear factors, so that Q is concave."""
        return all(
            term.factor is not None
            and all(c.is_positive for c in term.coefficients.values())
            and not any(term.factor.diff(s).has(*self.symbols) for s in self.symbols)
            for term in self.terms
        )


def blocks_of(space: ParameterSpace) -> list[QBlock]:
    """The blocks of Q. Each free symbol is in one, even if no entry holds it."""
    free = frozenset(space.free)
    coefficients: dict[sympy.Expr, dict[int, sympy.Expr]] = defaultdict(dict)
    for k, entry in enumerate(space.entries):
        for c, g in _logarithm(entry, free):
            coefficients[g][k] = coefficients[g].get(k, 0) + c
    terms = [QTerm(g, c, sympy.Dummy("n")) for g, c in coefficients.items()]
    holds = [ordered(term.g.free_symbols & free) for term in terms]
    links = [(symbols[0], s) for symbols in holds for s in symbols[1:]]
    blocks = []
    for symbols in connected_components((space.free, links)):
        own = [term for term, held in zip(terms, holds, strict=True) if held[0] in symbols]
        entries = {k: space.entries[k] for term in own for k in term.coefficients}
        blocks.append(QBlock(ordered(symbols), own, entries))
    return blocks


def _logarithm(
    entry: sympy.Expr, free: frozenset[sympy.Symbol]
) -> Iterator[tuple[sympy.Expr, sympy.Expr]]:
    """Pairs (c, g) such that ln entry is Σ c · g, up to what is constant in the free symbols."""
    for power in sympy.Mul.make_args(entry):
        if not power.free_symbols & free:
            continue
        base, exponent = power.as_base_exp()
        if exponent.free_symbols & free:
            for term in sympy.Add.make_args(sympy.expand(exponent * sympy.log(base))):
                if term.free_symbols & free:
                    yield term.as_independent(*free, as_Add=False)
            continue
        for factor, times in _factors(base.args[0] if isinstance(base, sympy.Abs) else base):
            if factor.free_symbols & free:
                yield times * exponent, sympy.log(factor, evaluate=False)


@lru_cache
def _factors(value: sympy.Expr) -> list[tuple[sympy.Expr, int]]:
    top, bottom = sympy.fraction(sympy.cancel(value))
    below = [(f, -times) for f, times in sympy.factor_list(bottom)[1]]
    return [*sympy.factor_list(top)[1], *below]
