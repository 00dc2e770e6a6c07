"""EM near one point: the information that is observed and missing, and the rate of convergence."""

from collections.abc import Callable
from dataclasses import dataclass

import sympy
from flint import acb_mat, arb

from emverify.formal import display
from emverify.formal.analysis.counts import LocalCounts, counts_at
from emverify.formal.analysis.maximum import DIGITS, closed_form, numerical
from emverify.formal.analysis.space import ParameterSpace, Values, tidy
from emverify.formal.analysis.terms import QBlock, QTerm, blocks_of
from emverify.formal.models import Model, ModelError
from emverify.formal.models.arguments import Assignment, Fixed, Observations
from emverify.formal.models.values import is_rounded
from emverify.formal.numbers.balls import working_precision


class NoDerivativeError(ValueError):
    """The EM map or the information is not smooth at the point."""


@dataclass(frozen=True, repr=False)
class Information(display.Displayed):
    """Matrices whose rows and columns are the `symbols`. observed = complete − missing."""

    symbols: tuple[sympy.Symbol, ...]
    observed: sympy.Matrix
    complete: sympy.Matrix
    missing: sympy.Matrix

    def grids(self) -> list[display.Grid]:
        def grid(name: str, matrix: sympy.Matrix) -> display.Grid:
            indices = range(len(self.symbols))
            return display.matrix(
                name,
                indices,
                indices,
                lambda i, j: matrix[i, j],
                lambda i: display.cell(self.symbols[i]),
            )

        return [grid(name, getattr(self, name)) for name in ("observed", "complete", "missing")]


def information(model: Model, corpus: Observations, at: Assignment) -> Information:
    """The observed information −∇² ln p(c), the complete one −∇² Q, and the missing difference.

    `at` is as for `subs`, and need not be a fixed point. At one, the Jacobian of the EM map is
    complete⁻¹ · missing.
    """
    space = ParameterSpace(model, corpus)
    local = _local(space, at)
    complete, missing = sympy.zeros(len(space.free)), sympy.zeros(len(space.free))
    for block in blocks_of(space):
        terms = [term for term in block.terms if not _is_unused(term, local)]
        if walls := [term.factor for term in terms if _vanishes(term, local.at)]:
            raise NoDerivativeError(
                f"{walls[0]} is 0 at this point: on the boundary of the parameter space the"
                " complete information is not finite"
            )
        curvature, pull = _second_derivatives(block, terms, local, local.at)
        rows = [space.free.index(s) for s in block.symbols]
        for i, row in enumerate(rows):
            missing[row, :] = pull[i, :]
            for j, column in enumerate(rows):
                complete[row, column] = curvature[i, j]
    matrices = (_finished(m, local) for m in (complete - missing, complete, missing))
    return Information(tuple(space.free), *matrices)


def convergence_rate(
    model: Model, corpus: Observations, at: Assignment, fixed: Fixed = ()
) -> sympy.Expr:
    """The spectral radius of the Jacobian of `em_map`. `at` is as for `subs`.

    Near a fixed point, each step multiplies the distance to it by about this factor.
    """
    space = ParameterSpace(model, corpus, fixed)
    if not space.free:
        raise ModelError("every symbol of the model is in a fixed row, so nothing moves")
    local = _local(space, at)
    blocks = blocks_of(space)
    return spectral_radius(stacked(space, blocks, lambda b: _jacobian(space, b, local)), local)


def stacked(
    space: ParameterSpace, blocks: list[QBlock], rows_of: Callable[[QBlock], sympy.Matrix]
) -> sympy.Matrix:
    """The matrix with each block's rows, in the order of the free symbols."""
    rows: dict[sympy.Symbol, list[sympy.Expr]] = {}
    for block in blocks:
        rows.update(zip(block.symbols, rows_of(block).tolist(), strict=True))
    return sympy.Matrix([rows[s] for s in space.free])


def next_point(blocks: list[QBlock], local: LocalCounts) -> Values:
    """The EM map at one point of numbers."""
    found = dict(local.at)
    for block in blocks:
        n = statistics(block, local)
        if any(n.values()):
            formulas = closed_form(block) or numerical(block, n, local.at)
            found |= {s: x.xreplace({**local.at, **n}) for s, x in formulas.items()}
    return found


def _local(space: ParameterSpace, at: Assignment) -> LocalCounts:
    values, corpus = space.point(at)
    return counts_at(space, values, corpus, rounded=any(map(is_rounded, at.values())))


def statistics(block: QBlock, local: LocalCounts) -> Values:
    """The value of each term's n."""
    return {term.n: term.statistic(local.counts).xreplace(local.at) for term in block.terms}


def _slopes(term: QTerm, local: LocalCounts) -> sympy.Matrix:
    """∇n, as a row."""
    return sympy.Matrix([[term.statistic(column).xreplace(local.at) for column in local.slopes.T]])


def _is_unused(term: QTerm, local: LocalCounts) -> bool:
    return term.statistic(local.counts) == 0 and not any(_slopes(term, local))


def _vanishes(term: QTerm, point: Values) -> bool:
    return term.factor is not None and bool(tidy(term.factor.xreplace(point)).is_zero)


def _second_derivatives(
    block: QBlock, terms: list[QTerm], local: LocalCounts, point: Values
) -> tuple[sympy.Matrix, sympy.Matrix]:
    """−∂²Q/∂θ′² = −Σ n ∇²g and ∂²Q/∂θ′∂θ = Σ ∇g ∇nᵀ, for θ′ at `point` and θ at `local`."""
    k, n = len(block.symbols), statistics(block, local)
    curvature, pull = sympy.zeros(k), sympy.zeros(k, local.slopes.shape[1])
    for term in terms:
        gradient = _gradient(term.g, block)
        curvature -= n[term.n] * gradient.jacobian(block.symbols).xreplace(point)
        pull += gradient.xreplace(point) * _slopes(term, local)
    return curvature, pull


def _gradient(function: sympy.Expr, block: QBlock) -> sympy.Matrix:
    return sympy.Matrix([function.diff(s) for s in block.symbols])


def _jacobian(space: ParameterSpace, block: QBlock, local: LocalCounts) -> sympy.Matrix:
    """The rows of the block's symbols: by the chain rule, or else by implicit differentiation."""
    n = statistics(block, local)
    if all(_is_unused(term, local) for term in block.terms):  # the symbols keep their values
        return sympy.Matrix(block.symbols).jacobian(space.free)
    if formulas := closed_form(block):
        outer = sympy.Matrix([formulas[s] for s in block.symbols]).jacobian(list(n))
        inner = sympy.Matrix.vstack(*(_slopes(term, local) for term in block.terms))
        rows = outer.xreplace({**local.at, **n}) * inner
        if rows.has(sympy.nan, sympy.zoo):
            raise _rough(block)
        return rows
    if any(x.free_symbols for x in n.values()) or not local.at.keys() >= set(block.symbols):
        raise ModelError("the M-step has no closed form, so `at` must give each symbol a value")
    return implicit_jacobian(block, local, {**local.at, **numerical(block, n, local.at)})


def implicit_jacobian(block: QBlock, local: LocalCounts, point: Values) -> sympy.Matrix:
    """Differentiate Σ n ∇g = 0 at the maximum `point`.

    A linear factor f that is 0 there adds u ∇f to that sum, with u · f = n in place of u = n / f.
    """
    walls = [term for term in block.terms if _vanishes(term, point)]
    others = [term for term in block.terms if term not in walls]
    curvature, pull = _second_derivatives(block, others, local, point)
    for term, u in zip(walls, multipliers(block, local, point), strict=True):
        normal = _gradient(term.factor, block).T
        normal = normal.row_join(sympy.zeros(1, curvature.cols - normal.cols))
        curvature = curvature.row_join(-normal.T).col_join(u * normal.row_join(sympy.zeros(1)))
        pull = pull.col_join(_slopes(term, local))
    return _solve(curvature, pull, block)[: len(block.symbols), :]


def multipliers(block: QBlock, local: LocalCounts, point: Values) -> list[sympy.Expr]:
    """The u of each factor that is 0 at `point`, such that Σ n ∇g + Σ u ∇f = 0."""
    walls = [term for term in block.terms if _vanishes(term, point)]
    if not walls:
        return []
    n, slope = statistics(block, local), sympy.zeros(len(block.symbols), 1)
    for term in block.terms:
        if term not in walls:
            slope += n[term.n] * _gradient(term.g, block).xreplace(point)
    normals = sympy.Matrix.hstack(*(_gradient(term.factor, block) for term in walls))
    return list(_solve(normals.T * normals, -normals.T * slope, block))


def _solve(square: sympy.Matrix, right: sympy.Matrix, block: QBlock) -> sympy.Matrix:
    try:
        solved = square.applyfunc(tidy).LUsolve(right, iszerofunc=lambda x: tidy(x).is_zero)
    except ValueError:
        raise _rough(block) from None
    return solved.applyfunc(tidy)


def _rough(block: QBlock) -> NoDerivativeError:
    names = ", ".join(map(str, block.symbols))
    return NoDerivativeError(
        f"the EM map has no derivative at this point: the counts there do not determine {names}"
    )


def _finished(matrix: sympy.Matrix, local: LocalCounts) -> sympy.Matrix:
    exact = local.exact and not matrix.has(sympy.Float)
    return matrix.applyfunc(tidy) if exact else matrix.evalf(DIGITS).evalf()


def spectral_radius(jacobian: sympy.Matrix, local: LocalCounts) -> sympy.Expr:
    """The largest modulus of an eigenvalue: exact for a triangular matrix or a rational 2 × 2."""
    if local.exact and not jacobian.has(sympy.Float):
        jacobian = jacobian.applyfunc(tidy)
        if jacobian.is_upper or jacobian.is_lower:
            return sympy.Max(*map(abs, jacobian.diagonal()))
        if jacobian.rows == 2 and all(x.is_Rational or x.free_symbols for x in jacobian):
            half, determinant = tidy(jacobian.trace() / 2), tidy(jacobian.det("laplace"))
            root = sympy.sqrt(tidy(half**2 - determinant))
            return sympy.Max(abs(half - root), abs(half + root), evaluate=not jacobian.free_symbols)
    if jacobian.free_symbols:
        raise ModelError("with over two symbols or with decimals, `at` must give each a value")
    with working_precision(4 * DIGITS):
        matrix = acb_mat([[arb(str(x)) for x in row] for row in jacobian.evalf(DIGITS).tolist()])
        return sympy.Float(max(float(abs(x)) for x in matrix.eig(algorithm="approx")))
