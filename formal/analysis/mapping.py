"""One EM step as a function of a model's symbols."""

from itertools import islice

import numpy as np
import sympy

from emverify.formal.analysis.implicit import ImplicitMap, primed
from emverify.formal.analysis.maximum import closed_form
from emverify.formal.analysis.space import BySymbol, ParameterSpace, Values, ordered, tidy
from emverify.formal.analysis.terms import QBlock, blocks_of
from emverify.formal.models import Model
from emverify.formal.models.arguments import (
    Fixed,
    Observations,
)
from emverify.formal.numbers.expressions import unexpanded
from emverify.formal.verbs import em_step, expected_counts

SHORT = 200  # nodes of an expression in many symbols that is worth putting over one denominator


def em_map(model: Model, corpus: Observations, fixed: Fixed = ()) -> BySymbol | ImplicitMap:
    """`{symbol: its next value}`: the values that maximise Q, so shared symbols stay tied.

    Numbers in the model stay as they are, and so do the symbols in the rows `fixed`. If there is
    no closed form, the result says so, and shows the `equations` that the next values solve.
    """
    space = ParameterSpace(model, corpus, fixed)
    counts = expected_counts(space.model, space.corpus).array
    found: dict[sympy.Symbol, sympy.Expr] = {s: s for s in space.held}
    untied, unsolved = _untied(space), list[tuple[QBlock, Values]]()
    for block in blocks_of(space):
        if untied.keys() >= set(block.symbols):
            found |= {s: untied[s] for s in block.symbols}
            continue
        n = {term.n: _shortened(_collected(term.statistic(counts))) for term in block.terms}
        if solved := _solved(space, block, n):
            found |= solved
        else:
            unsolved.append((block, n))
    after = found | {s: primed(s) for block, _ in unsolved for s in block.symbols}
    found |= {s: p.xreplace(after) for s, p in space.dependent.items() if s not in found}
    if unsolved:
        return ImplicitMap(unsolved, found)
    return BySymbol({s: found[s] for s in ordered(found)})


def _solved(space: ParameterSpace, block: QBlock, n: Values) -> Values | None:
    """The next values of the block's symbols, and of those that depend on them alone."""
    if all(statistic == 0 for statistic in n.values()):  # every value is a maximiser
        return {s: s for s in block.symbols}
    formulas = closed_form(block)
    if formulas is None:
        return None
    own = {s: p for s, p in space.dependent.items() if p.free_symbols <= set(block.symbols)}
    formulas = {**formulas, **{s: sympy.cancel(p.xreplace(formulas)) for s, p in own.items()}}
    found = {s: formula.xreplace(n) for s, formula in formulas.items()}
    if any(value.has(sympy.nan, sympy.zoo) for value in found.values()):
        return None
    return {s: _shortened(value) for s, value in found.items()}


def _untied(space: ParameterSpace) -> Values:
    """Where the distributions' parameters are plain symbols that `em_step` keeps together, its
    step is the maximum over the symbols too."""
    model, found = space.model, dict[sympy.Symbol, sympy.Expr]()
    places = [
        (b, part)
        for b, row in model.distributions.items()
        for part in row.arrays()
        if b not in space.fixed and (b, part) not in space.fixed
    ]

    def parameters(model: Model) -> list[sympy.Expr]:
        arrays = (model.distributions[b].arrays()[part] for b, part in places)
        return [p for array in arrays for p in unexpanded.array(np.ravel(array))]

    old = parameters(model)
    movable = set(space.free) - model.q.symbols
    if not old or not movable.issuperset(old):
        return {}
    for s, value in zip(
        old, parameters(em_step(model, space.corpus, fixed=space.fixed)), strict=True
    ):
        if found.setdefault(s, value) != value:
            return {}
    return found


def _collected(total: sympy.Expr) -> sympy.Expr:
    """A sum of responsibilities, with one fraction for each point: those that add up to 1 do."""
    if not total.has(sympy.exp):
        return total
    tops: dict[sympy.Expr, sympy.Expr] = {}
    for term in sympy.Add.make_args(total):
        below = sympy.Mul(*(f for f in sympy.Mul.make_args(term) if f.is_Pow and f.base.is_Add))
        tops[below] = tops.get(below, 0) + term / below
    return sympy.Add(*(sympy.factor_terms(top * below) for below, top in tops.items()))


def _shortened(value: sympy.Expr) -> sympy.Expr:
    """In lowest terms, unless a common denominator would multiply the sentences' sizes."""
    nodes = sum(1 for _ in islice(sympy.preorder_traversal(value), SHORT))
    return tidy(value) if len(value.free_symbols) <= 2 or nodes < SHORT else value
