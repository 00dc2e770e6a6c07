"""The maximum of one block of Q: as a formula in its statistics, or else as decimals."""

import sympy

from emverify.formal.analysis.space import Values
from emverify.formal.analysis.terms import QBlock
from emverify.formal.numbers.system import NoClosedFormError

MAX_TERMS = 16  # of a block that is solved by elimination
DIGITS = 50


def closed_form(block: QBlock) -> Values | None:
    """Each symbol's next value, in the terms' placeholders n."""
    return _simplex(block) or _eliminated(block)


def _simplex(block: QBlock) -> Values | None:
    """The relative frequencies, where k symbols make k + 1 linear factors f.

    Some multiples λ_f · f then sum to 1, as a row does, and the maximum has λ_f · f = n_f / Σ n.
    """
    if len(block.terms) != len(block.symbols) + 1 or not block.is_concave:
        return None
    slopes, offsets = sympy.linear_eq_to_matrix([t.factor for t in block.terms], block.symbols)
    square = slopes.row_join(-offsets)  # the factors are square · (symbols, 1)
    if square.to_DM().det() == 0:
        return None
    inverse = square.inv()
    multiples, total = list(inverse[-1, :]), sum(term.n for term in block.terms)
    if 0 in multiples:
        return None
    factors = sympy.Matrix([t.n / m for t, m in zip(block.terms, multiples, strict=True)])
    return {s: x / total for s, x in zip(block.symbols, inverse * factors, strict=False)}


def _eliminated(block: QBlock) -> Values | None:
    """Solve ∇Q = 0 a symbol at a time. Of its solutions, just one may describe a model."""
    if not 0 < len(block.terms) <= MAX_TERMS:
        return None
    factors = [term.factor for term in block.terms if term.factor is not None]
    curved = any(f.diff(s).has(*block.symbols) for f in factors for s in block.symbols)
    if curved and len(block.symbols) > 2:  # as with the determinant of a full covariance
        return None
    q = block.q.xreplace(_proportional(block))
    if not all(q.diff(s).is_rational_function(*block.symbols) for s in block.symbols):
        return None
    equations = [q.diff(s) for s in block.symbols]
    solutions = _solutions(equations, block.symbols, block)
    counts = {k: sympy.prime(i) for i, k in enumerate(block.entries, 1)}
    sample = {term.n: term.statistic(counts) for term in block.terms}

    def valid(solution: Values) -> bool:
        point = {s: x.xreplace(sample) for s, x in solution.items()}
        entries = (entry.xreplace(point).evalf() for entry in block.entries.values())
        return all(p.free_symbols or p.is_nonnegative for p in entries) and not any(
            s.is_nonnegative and x.is_negative for s, x in point.items()
        )

    kept = list(filter(valid, solutions))
    return kept[0] if len(kept) == 1 else None


def _proportional(block: QBlock) -> Values:
    """Statistics that are multiples of an earlier one, as a Gaussian's Σ r is in several terms."""
    first: dict[object, sympy.Expr] = {}
    found = {}
    for term in block.terms:
        scale = next(iter(term.coefficients.values()))
        shape = tuple((k, c / scale) for k, c in term.coefficients.items())
        found[term.n] = scale * first.setdefault(shape, term.n / scale)
    return found


def _solutions(
    equations: list[sympy.Expr], unknowns: list[sympy.Symbol], block: QBlock
) -> list[Values]:
    """All solutions, if each equation in turn is linear in a symbol; else none.

    The last may be quadratic if Q is concave: then one and the same root is always the maximum.
    """
    if not unknowns:
        return [{}]
    sides = [_essential(equation, unknowns, block) for equation in equations]
    most = 2 if len(unknowns) == 1 and block.is_concave else 1
    choices = [
        (len(side.free_symbols & set(unknowns)), k, i)
        for k, side in enumerate(sides)
        for i, s in enumerate(unknowns)
        if 0 < sympy.degree(side, s) <= most
    ]
    if not choices:
        return []
    _, k, i = min(choices)
    found: list[Values] = []
    for root in _roots(sides[k], unknowns[i]):
        rest = [e.xreplace({unknowns[i]: root}) for e in equations[:k] + equations[k + 1 :]]
        for others in _solutions(rest, unknowns[:i] + unknowns[i + 1 :], block):
            value = sympy.factor(root.xreplace(others)) if others else root
            found.append({unknowns[i]: value, **others})
    return found


def _essential(equation: sympy.Expr, unknowns: list[sympy.Symbol], block: QBlock) -> sympy.Expr:
    """The numerator, without the factors that cannot be 0 inside the parameter space."""
    top, _ = sympy.fraction(sympy.cancel(equation))
    walls = [term.factor for term in block.terms]
    factors = (f for f, _ in sympy.factor_list(top)[1])
    return sympy.Mul(*(f for f in factors if f.has(*unknowns) and f not in walls))


def _roots(side: sympy.Expr, s: sympy.Symbol) -> list[sympy.Expr]:
    match sympy.Poly(side, s).all_coeffs():
        case [b, c]:
            return [-c / b]
        case [a, b, c]:
            root = sympy.sqrt(sympy.expand(b**2 - 4 * a * c))
            return [(-b + root) / (2 * a), (-b - root) / (2 * a)]
    return []


def numerical(block: QBlock, statistics: Values, start: Values) -> Values:
    """The maximum that Newton's method climbs to from `start`, with each step kept inside."""
    q = block.q.xreplace({**statistics, **{s: start[s] for s in start.keys() - set(block.symbols)}})
    gradient = sympy.Matrix([q]).jacobian(block.symbols).T
    hessian = gradient.jacobian(block.symbols)
    x = sympy.Matrix([start[s] for s in block.symbols]).evalf(DIGITS)

    def at(value: sympy.Basic, x: sympy.Matrix) -> sympy.Basic:
        return value.xreplace({**start, **dict(zip(block.symbols, x, strict=True))}).evalf(DIGITS)

    def climbs(x: sympy.Matrix, y: sympy.Matrix) -> bool:
        factors = (term.factor for term in block.terms if term.factor is not None)
        inside = all((at(f, x) * at(f, y)).is_positive for f in factors)
        return inside and bool(sympy.re(at(q, y)) >= sympy.re(at(q, x)))

    for _ in range(100):
        curvature, slope = -at(hessian, x), at(gradient, x)
        if not all(entry.is_finite for entry in curvature):
            break
        concave = curvature.is_positive_definite
        step = curvature.LUsolve(slope) if concave else slope / (1 + curvature.norm())
        if concave and step.norm() <= sympy.Float(10) ** (-DIGITS // 3) * x.norm():
            return dict(zip(block.symbols, x + step, strict=True))
        size = next((k for k in range(60) if climbs(x, x + step / 2**k)), None)
        if size is None:
            break
        x += step / 2**size
    raise NoClosedFormError(
        f"the M-step for {', '.join(map(str, block.symbols))} has no closed form, and here Q has"
        " no single maximum inside the parameter space"
    )
