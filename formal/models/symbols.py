"""Symbols for parameters, and their values. Loaded only when needed."""

import re
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import sympy

from emverify.formal.display import latex_text
from emverify.formal.models.errors import ModelError
from emverify.formal.models.labels import shorten
from emverify.formal.models.values import exact

_SIMPLE = re.compile(r"[a-z]+\([A-Za-z0-9]+\|[A-Za-z0-9]+\)")


class Parameter(sympy.Symbol):  # type: ignore[misc]
    """A symbol such as t(verb|noun): its labels stay text in LaTeX, and code calls it t_verb_noun.

    Only its printing differs from the plain `Symbol` of that name, which it equals.
    """

    def __eq__(self, other: Any) -> bool:
        if type(other) is not sympy.Symbol:
            return super().__eq__(other) is True
        return bool(self.name == other.name and self.assumptions0 == other.assumptions0)

    __hash__ = sympy.Symbol.__hash__

    def _eval_subs(self, old: sympy.Basic, new: sympy.Basic) -> sympy.Basic | None:
        """`subs` finds the symbol by its name, too."""
        return new if type(old) is sympy.Symbol and old.name == self.name else None

    def _latex(self, printer: object) -> str:
        letter, _, inner = self.name[:-1].partition("(")
        return f"{letter}(" + r" \mid ".join(map(latex_text, inner.split("|", 1))) + ")"

    def _pretty(self, printer: object) -> object:
        from sympy.printing.pretty.stringpict import prettyForm

        return prettyForm(self.name)

    def _identifier(self, printer: object) -> str:
        """Where letters and digits do not tell the whole name, a checksum keeps names apart."""
        pieces = re.findall("[A-Za-z0-9]+", self.name.replace("#", " end "))
        if not _SIMPLE.fullmatch(self.name):
            pieces.append(f"{zlib.crc32(ascii(self.name).encode()):08x}")
        return "_".join(pieces)

    # Each of sympy's code printers looks for a method of its own name.
    _pythoncode = _numpycode = _mpmathcode = _jaxcode = _torchcode = _identifier
    _ccode = _cxxcode = _fcode = _rust_code = _javascript = _identifier
    _rcode = _octave = _julia = _mcode = _identifier


Parameter.__name__ = "Symbol"  # sympy hashes, sorts and writes `srepr` by the name of the class


def parameter(name: str) -> sympy.Symbol:
    """The symbol of one parameter, given its name `letter(a|b)`."""
    return Parameter(name, nonnegative=True)


def replacements(
    symbols: Iterable[sympy.Symbol], values: Mapping[Any, object]
) -> dict[sympy.Symbol, sympy.Expr]:
    """The exact value, of either sign, of each symbol that `values` holds, itself or by name."""
    names = {symbol.name for symbol in symbols}
    for key in values:
        if not (isinstance(key, sympy.Symbol) or key in names):
            raise ModelError(f"the model has no symbol {shorten(repr(key))}")
    by_name = {getattr(key, "name", key): value for key, value in values.items()}
    return {
        symbol: _value(symbol, values.get(symbol, by_name[symbol.name]))
        for symbol in symbols
        if symbol.name in by_name
    }


def _value(symbol: sympy.Symbol, value: object) -> sympy.Expr:
    try:
        return sympy.sympify(exact(value, signed=True), strict=True)
    except ModelError as error:
        raise ModelError(f"the value of {symbol}: {error}") from None
