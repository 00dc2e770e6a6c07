"""Writing terms in Python, and showing them as a mathematician would write them."""

from collections.abc import Callable, Iterator
from functools import reduce
from itertools import count

from emverify.proofs.kernel.terms import (
    FOLDS,
    NAT,
    Operand,
    Symbol,
    Term,
    bind,
    body_at,
    index,
    make,
    term,
)

Body = Callable[[Term], Operand]


def reals(names: str) -> list[Term]:
    """Unknown real numbers, one for each name."""
    return [Symbol(name)() for name in names.split()]


def functions(names: str, arity: int = 1) -> list[Symbol]:
    """Unknown real functions of `arity` indices, one for each name."""
    return [Symbol(name, arity=arity) for name in names.split()]


def size(name: str, letters: str = "ijkl") -> Term:
    """An unknown natural number. The indices below it are shown with `letters`."""
    return Symbol(name, NAT, letters=letters)()


def _fold(op: str) -> Callable[[Operand, Body], Term]:
    def fold(n: Operand, body: Body) -> Term:
        i = index()
        return bind(op, n, i, body(i()))

    return fold


# Sum(n, lambda i: ...) runs over 0 ≤ i < n. Max is never below 0.
Sum, Product, Max, All = map(_fold, ("sum", "product", "max", "all"))


def Eq(left: Operand, right: Operand) -> Term:
    return make("=", left, right)


def And(*formulas: Term) -> Term:
    return reduce(lambda a, b: make("and", a, b), formulas)


def Or(left: Term, right: Term) -> Term:
    return make("or", left, right)


def Not(formula: Term) -> Term:
    return make("not", formula)


def Implies(condition: Term, formula: Term) -> Term:
    return make("=>", condition, formula)


def If(condition: Term, then: Operand, otherwise: Operand = 0) -> Term:
    return make("ite", condition, then, otherwise)


def ln(u: Operand) -> Term:
    return make("ln", u)


def exp(u: Operand) -> Term:
    return make("exp", u)


def subterms(t: Term) -> Iterator[Term]:
    """The term and its parts, without looking inside folds."""
    yield t
    if t.op not in FOLDS:
        for arg in t.args:
            yield from subterms(arg)


def index_name(n: Term, taken: set[str]) -> str:
    """A name for an index below `n` that is not taken."""
    letters = next((t.op.letters for t in subterms(n) if isinstance(t.op, Symbol)), "ijkl")
    names = (letter + "′" * primes for primes in count() for letter in letters)
    return next(name for name in names if name not in taken)


# Each sign, how tightly it binds, and how tightly its left and right sides must.
_INFIX = {
    "=>": (" ⟹ ", 1, 2, 2),
    "or": (" or ", 2, 3, 3),
    "and": (" and ", 2, 2.5, 3),
    "=": (" = ", 4, 5, 5),
    "<": (" < ", 4, 5, 5),
    "<=": (" ≤ ", 4, 5, 5),
    "+": (" + ", 5, 5, 6),
    "-": (" − ", 5, 5, 6),
    "*": ("·", 7, 7, 8),
    "/": ("/", 7, 7, 8),
}
_PREFIX = {"sum": "Σ", "product": "Π", "max": "max"}


def show(t: Term) -> str:
    """The term in mathematical notation. A sum reaches to the next + or −, a ∀ to the end."""
    return _shown(t, {symbol.name for symbol in t.symbols}, 0)


def _shown(t: Term, taken: set[str], needed: float) -> str:
    text, strength = _text(t, taken)
    return text if strength >= needed else f"({text})"


def _text(t: Term, taken: set[str]) -> tuple[str, float]:
    if t.op in FOLDS:
        return _fold_text(t, taken)
    if t.op == "-" and t.args[0] is term(0):
        return "−" + _shown(t.args[1], taken, 6), 5
    if isinstance(t.op, str) and t.op in _INFIX:
        sign, strength, *sides = _INFIX[t.op]
        left, right = (_shown(a, taken, s) for a, s in zip(t.args, sides, strict=True))
        if t.op in ("<", "<=") and isinstance(t.args[0].op, int):
            return f"{right} {'>' if t.op == '<' else '≥'} {left}", strength
        return left + sign + right, 2.5 if t.op == "and" else strength
    args = [_shown(arg, taken, 1 if t.op == "ite" else 0) for arg in t.args]
    if t.op == "ite":
        return _choice_text(t, args, taken)
    name = t.op.name if isinstance(t.op, Symbol) else str(t.op)
    return f"{name}({', '.join(args)})" if args else name, 9


def _choice_text(t: Term, args: list[str], taken: set[str]) -> tuple[str, float]:
    if t.args[2] is not term(0):
        return f"({args[1]} if {args[0]}, else {args[2]})", 9
    if t.args[1] is term(1):
        return f"[{args[0]}]", 9
    return f"[{args[0]}]·{_shown(t.args[1], taken, 7)}", 7


def _fold_text(t: Term, taken: set[str]) -> tuple[str, float]:
    name = index_name(t.args[0], taken)
    body, inside = body_at(t, index(name)()), taken | {name}
    below = f"{name}<{_shown(t.args[0], taken, 0).replace(' ', '')}"
    if t.op == "all":
        return f"∀{below}: {_shown(body, inside, 0)}", 0
    return f"{_PREFIX[str(t.op)]}_{{{below}}} {_shown(body, inside, 6)}", 6
