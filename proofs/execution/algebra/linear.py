"""Two linear views of a path's conditions, in which z3 decides whether they can all hold.

Each says less than the conditions do, so a contradiction in either is a real one.
"""

from collections.abc import Iterable, Sequence

from emverify.proofs.execution.algebra.factors import FactorTable, Monomial
from emverify.proofs.execution.algebra.nodes import NEGATIVE, POSITIVE, ZERO, Node
from emverify.proofs.execution.algebra.polynomials import compares_products
from emverify.proofs.execution.context import current

_RELATIONS = {NEGATIVE: "<", ZERO: "=", POSITIVE: ">"}
Product = tuple[Monomial, int]  # and the signs that it may have


def _has(left: str, right: str, signs: int) -> str:
    return _any(f"({r} {left} {right})" for sign, r in _RELATIONS.items() if sign & signs)


def _any(formulas: Iterable[str]) -> str:
    return f"(or false {' '.join(formulas)})"


def _unsatisfiable(names: Iterable[int], facts: Sequence[str]) -> bool:
    import z3

    script = "".join(f"(declare-const x{k} Real)" for k in names)
    script += f"(assert (and true {' '.join(facts)}))"
    current.get().spend(700 + len(script) / 5)
    solver = z3.SimpleSolver()
    solver.from_string(script)
    return bool(solver.check() == z3.unsat)


def in_logarithms(
    factors: FactorTable, facts: Iterable[Product], one_of: Sequence[Product]
) -> bool:
    """Comparisons of products of positive atoms. xₖ is the logarithm of atom k."""

    def written(key: Monomial, signs: int) -> str:
        polynomial = factors[key[0][0]].polynomial if len(key) == 1 and key[0][1] == 1 else None
        if polynomial is None or not compares_products(polynomial):
            return "true"
        smaller, larger = (m for m, _ in sorted(factors.terms(key[0][0]), key=lambda t: t[1]))
        if any(factors[f].signs != POSITIVE for f, _ in smaller + larger):
            return "true"
        left, right = (" ".join(f"(* {e} x{f})" for f, e in m) for m in (larger, smaller))
        return _has(f"(+ 0 {left})", f"(+ 0 {right})", signs)

    known = [text for fact in facts if (text := written(*fact)) != "true"]
    goal = [_any(written(*option) for option in one_of)] if one_of else []
    return bool(known) and _unsatisfiable(factors.generators, known + goal)


def in_sums(facts: Sequence[tuple[Node, int]]) -> bool:
    """Sums and constant multiples of nodes. xₖ is the value of node k."""
    seen, pending = set[Node](), [node for node, _ in facts]
    known = [_has(f"x{node.number}", "0", signs) for node, signs in facts]
    while pending:
        if (node := pending.pop()) in seen:
            continue
        seen.add(node)
        own, args = f"x{node.number}", [f"x{a.number}" for a in node.args]
        factor = next((a for a in node.args if a.op == "constant"), None)
        known.append(_has(own, "0", node.signs))
        if node.op == "constant":
            known.append(f"(= {own} {_number(node)})")
        elif node.op == "add":
            known.append(f"(= {own} (+ {' '.join(args)}))")
            pending += node.args
        elif node.op == "multiply" and factor:
            other = node.args[node.args[0] is factor]
            known.append(f"(= {own} (* {_number(factor)} x{other.number}))")
            pending.append(other)
    return len(facts) > 1 and _unsatisfiable(sorted(node.number for node in seen), known)


def _number(node: Node) -> str:
    size = f"(/ {abs(node.value.p)} {node.value.q})"
    return f"(- {size})" if node.value < 0 else size
