"""The models that a model's symbols range over, on one corpus."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import sympy

from emverify.formal import display
from emverify.formal.densities import tabulated
from emverify.formal.models import Corpus, Mixture, Model, ModelError
from emverify.formal.models.arguments import (
    Assignment,
    Fixed,
    Observations,
)
from emverify.formal.models.labels import shorten
from emverify.formal.models.model import read_corpus_for
from emverify.formal.models.symbols import replacements
from emverify.formal.numbers.algebraic import Algebraic, is_algebraic
from emverify.formal.numbers.expressions import unexpanded
from emverify.formal.numbers.forms import Forms, is_rational_function

Values = Mapping[sympy.Symbol, sympy.Expr]


class BySymbol(display.Tabular["BySymbol"], dict[sympy.Symbol, sympy.Expr]):
    """A value for each symbol, which its name finds too. `model.subs` takes it."""

    __repr__ = dict.__repr__

    def __missing__(self, key: object) -> sympy.Expr:
        for symbol, value in self.items():
            if symbol.name == str(key):
                return value
        raise KeyError(key)

    def map(self, function: Callable[[Any], Any]) -> "BySymbol":
        return BySymbol({symbol: function(value) for symbol, value in self.items()})

    def grids(self) -> list[display.Grid]:
        lines = (list[str](map(display.cell, pair)) for pair in self.items())
        return [display.listing(["symbol", "value"], lines, len(self))]


class ParameterSpace:
    """A model's symbols are `held` by `fixed`, `dependent` through a row's sum of 1, or `free`.

    `entries` are the weights of the events of `table`, in the free and the held symbols.
    """

    def __init__(self, model: Model, corpus: Observations, fixed: Fixed = ()) -> None:
        self.corpus: Corpus = read_corpus_for(model, corpus)
        self.model, self.fixed = model.covering(self.corpus), model.conditions(fixed)
        check_flat(model)
        if not model.symbols:
            raise ModelError(
                "the model has no symbols: write entries such as 'p' and '1 - p', or use"
                " model.free(simplex=True)"
            )
        self.table = tabulated(self.model, self.corpus)
        self.held = {s for b in self.fixed for p in self._parameters(b) for s in symbols_of(p)}
        self.dependent: dict[sympy.Symbol, sympy.Expr] = {}
        for b in self.model.q.events.rows:
            self._sum_to_one(b)
        self.free = ordered(model.symbols - self.held - self.dependent.keys())
        self.entries = [p.xreplace(self.dependent) for p in unexpanded.array(self.table.q.exact)]

    def _parameters(self, b: Any) -> Iterator[object]:
        """What `fixed` holds with b: a row, a distribution, or one part of a distribution."""
        if b in self.model.q.events.rows:
            yield from self.model.q.exact[self.model.q.events.span(b)]
        elif b in self.model.distributions:
            yield from self.model.distributions[b].symbols
        else:
            yield from np.ravel(self.model.distributions[b[0]].arrays()[b[1]])

    def _sum_to_one(self, b: Any) -> None:
        """Unless the row sums to 1 whatever the symbols are, solve for its last one."""
        row = unexpanded.array(self.model.q.exact[self.model.q.events.span(b)])
        excess = sympy.Add(*row, -1).xreplace(self.dependent)
        excess = tidy(excess) if is_rational_function(excess) else sympy.simplify(excess)
        movable = excess.free_symbols - self.held
        if not movable:
            return
        for s in (s for p in row[::-1] for s in ordered(p.free_symbols & movable)[::-1]):
            if excess.diff(s).is_number:
                solved = {s: sympy.expand(s - excess / excess.diff(s))}
                self.dependent = {t: p.xreplace(solved) for t, p in self.dependent.items()} | solved
                return
        raise ModelError(
            f"{self.model.row_name(b)} sums to {shorten(str(excess + 1))}, which cannot be solved"
            " for one symbol: write its last entry as 1 minus the others"
        )

    def point(self, at: Assignment) -> tuple[Values, Corpus]:
        """`at`, read as by `subs`, and the corpus with any symbols of its weights given values."""
        if not isinstance(at, Mapping):
            raise TypeError(f"give a value for each symbol, such as {{'p': 0.5}}, not {at!r}")
        counted = {s for c in self.corpus.weights for s in symbols_of(c)}
        values = replacements(self.model.symbols | counted, at)
        implied = {s: p.xreplace(values) for s, p in self.dependent.items()}
        self.model.substituted(implied | values, rounded=True)  # which refuses what is no model
        if not counted:
            return values, self.corpus
        weights = (unexpanded.number(c).xreplace(values) for c in self.corpus.weights)
        return values, Corpus(dict(zip(self.corpus, weights, strict=True)))

    def completed(self, values: Values) -> BySymbol:
        """The values of the free symbols, with those of the dependent ones."""
        implied = {s: tidy(p.xreplace(values)) for s, p in self.dependent.items()}
        found = {**values, **implied}
        return BySymbol({s: found[s] for s in ordered(found)})


def check_flat(model: Model) -> None:
    """Q needs everything that is hidden to be in the model's trees."""
    for b, row in model.distributions.items():
        if isinstance(row, Mixture):
            raise ModelError(
                f"{model.row_name(b)} is a mixture, whose choice of component is no part of the"
                " hidden trees that Q sums over: give each component a state of its own"
            )


def symbols_of(value: object) -> set[sympy.Symbol]:
    """The symbols of an exact value, which may be a `Fraction`."""
    return set(getattr(value, "free_symbols", ()))


def ordered(symbols: Any) -> list[sympy.Symbol]:
    """Symbols in the order of their names."""
    return sorted(symbols, key=sympy.default_sort_key)


def tidy(value: sympy.Expr) -> sympy.Expr:
    """A rational function in lowest terms, or a number with radicals as a sum of them."""
    if value.is_Atom:
        return value
    if is_rational_function(value):
        forms = Forms(value.free_symbols)
        return forms.result(forms.number(value))
    if is_algebraic(value) and not value.has(sympy.CRootOf):
        field = Algebraic()
        return field.result(field.number(value))
    return value
