"""An EM map with no closed form, as the equations that the next values solve."""

from collections.abc import Iterator, Mapping, Sequence

import sympy

from emverify.formal import display
from emverify.formal.analysis.space import BySymbol, Values, ordered
from emverify.formal.analysis.terms import QBlock
from emverify.formal.numbers.system import NoClosedFormError


def primed(s: sympy.Symbol) -> sympy.Symbol:
    """The name of a symbol's next value."""
    return sympy.Symbol(f"{s.name}'")


class ImplicitMap(display.Displayed, Mapping[sympy.Symbol, sympy.Expr]):
    """The next values p' solve the `equations`, if they lie inside the parameter space.

    A symbol whose next value does have a closed form can be looked up. Any other is a `ValueError`.
    """

    def __init__(self, unsolved: Sequence[tuple[QBlock, Values]], solved: Values) -> None:
        unknown = [s for block, _ in unsolved for s in block.symbols]
        after = {s: primed(s) for s in unknown}
        self._symbols = ordered([*unknown, *solved])
        self._heading = f"no closed form was found for {', '.join(map(str, after.values()))}"
        self._closed = BySymbol({s: x for s, x in solved.items() if not x.has(*after.values())})
        self._statistics = {n: x for _, own in unsolved for n, x in own.items()}
        self._sides = [
            (sympy.S.Zero, block.q.diff(s).xreplace(after))
            for block, _ in unsolved
            for s in block.symbols
        ]
        self._sides += [(primed(s), solved[s]) for s in ordered(solved)]

    @property
    def equations(self) -> list[sympy.Eq]:
        """0 = ∂Q/∂p' for each symbol without a closed form, and then the other next values."""
        return [
            sympy.Eq(left, right.xreplace(self._statistics), evaluate=False)
            for left, right in self._sides
        ]

    def __getitem__(self, symbol: sympy.Symbol | str) -> sympy.Expr:
        try:
            return self._closed[symbol]
        except KeyError:
            if str(symbol) not in map(str, self._symbols):
                raise
        raise NoClosedFormError(f"{self._heading}: solve the map's `equations`, with sympy.nsolve")

    def __contains__(self, symbol: object) -> bool:
        return str(symbol) in map(str, self._symbols)

    def __iter__(self) -> Iterator[sympy.Symbol]:
        return iter(self._symbols)

    def __len__(self) -> int:
        return len(self._symbols)

    def grids(self) -> list[display.Grid]:
        """The equations in full. An expected count that is a formula gets a name and a line."""
        taken = {s.name for x in self._statistics.values() for s in x.free_symbols}
        taken |= {s.name for s in self._symbols}
        names = (s for s in sympy.numbered_symbols("n", start=1) if s.name not in taken)
        short = {n: x if x.is_Atom else next(names) for n, x in self._statistics.items()}
        sides = [(left, right.xreplace(short)) for left, right in self._sides]
        sides += [(short[n], x) for n, x in self._statistics.items() if not x.is_Atom]
        grid: display.Grid = [[f"{self._heading}. Inside the parameter space:"]]
        grid += [[display.whole(left), "=", display.whole(right)] for left, right in sides]
        return [grid]
