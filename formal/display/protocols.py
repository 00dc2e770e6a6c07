"""What terminals, notebooks, sympy and pandas ask of a table. Each library loads when asked for."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from emverify.formal.display.grids import Cell, Grid
from emverify.formal.display.markup import as_html, as_latex, as_text

if TYPE_CHECKING:
    import pandas

T = TypeVar("T")


class Displayed:
    """Shows its `grids()` in a terminal, in Jupyter and through `sympy.latex`.

    A notebook gets mathematics if there is a formula to typeset, and an HTML table otherwise.
    """

    def grids(self) -> list[Grid]:
        """The tables to show."""
        raise NotImplementedError

    def _typeset_grids(self) -> list[Grid]:
        return self.grids()

    def _is_mathematics(self) -> bool:
        texts = (text for grid in self.grids() for line in grid for text in line)
        return any(isinstance(text, Cell) and text.is_formula for text in texts)

    def __repr__(self) -> str:
        return "\n\n".join(map(as_text, self.grids()))

    def _repr_html_(self) -> str | None:
        return None if self._is_mathematics() else "".join(map(as_html, self.grids()))

    def _repr_latex_(self) -> str | None:
        if not self._is_mathematics():
            return None
        import sympy

        return rf"$\displaystyle {sympy.latex(self)}$"

    def _latex(self, printer: Any) -> str:
        arrays = [as_latex(grid, printer.doprint) for grid in self._typeset_grids()]
        if len(arrays) == 1:
            return arrays[0]
        return r"\begin{array}{l} " + r" \\ \\ ".join(arrays) + r" \end{array}"


class Tabular(Displayed, Generic[T]):
    """Values with labels."""

    def map(self, function: Callable[[Any], Any]) -> T:
        """The table of `function(value)`, with the same labels: `table.map(sympy.factor)`."""
        raise NotImplementedError

    def evalf(self, n: int = 15, subs: Mapping[Any, Any] | None = None) -> T:
        """The table in decimals of `n` digits. `subs` gives values to symbols, or their names."""
        import sympy

        given = {
            str(symbol): sympy.Rational(value) if isinstance(value, str) else value
            for symbol, value in (subs or {}).items()
        }

        def decimal(value: object) -> sympy.Expr:
            formula = sympy.sympify(value, strict=True)
            known = {s: given[s.name] for s in formula.free_symbols if s.name in given}
            return formula.subs(known, simultaneous=True).evalf(n)

        return self.map(decimal)


def frame(
    lines: Iterable[Iterable[Any]], rows: Iterable[Any], columns: Iterable[Any]
) -> "pandas.DataFrame":
    """A pandas table. Decimals become float64, exact values stay exact, a tuple is one label."""
    try:
        import pandas
    except ImportError:
        raise ImportError("to_pandas needs pandas: pip install pandas") from None

    index, head = (pandas.Index(list(labels), tupleize_cols=False) for labels in (rows, columns))
    return pandas.DataFrame([list(map(_plain, line)) for line in lines], index, head)


def _plain(value: Any) -> Any:
    decimal = getattr(value, "is_Float", False) or getattr(value, "is_zero", False)
    return float(value) if decimal else value
