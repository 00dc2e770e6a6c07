"""Terms over truth values, natural numbers and reals, with sums over ranges of any length.

A term has a value once each of its symbols has one. A fold `(op, n, body)` runs over i < n. Its
index has no name, only a de Bruijn number, so substitution cannot capture it. x/0, and ln x for
x ≤ 0, are reals about which nothing is known: what is proved holds whichever values they have.
Equal terms are one object, so `is` compares them, up to the names of indices.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cache


class ProofError(Exception):
    """A term is ill-formed, or a step does not follow."""


class Sort(Enum):
    """What a term denotes. A natural number may stand wherever a real may."""

    BOOL = "Bool"
    NAT = "Int"
    REAL = "Real"


BOOL, NAT, REAL = Sort.BOOL, Sort.NAT, Sort.REAL


@dataclass(frozen=True, eq=False)
class Symbol:
    """An unknown, or an unknown function of natural numbers. Its name is for display only."""

    name: str
    sort: Sort = REAL
    arity: int = 0
    letters: str = "ijkl"  # for a size: how the indices that run up to it are shown

    def __call__(self, *args: Operand) -> Term:
        return make(self, *args)


@dataclass(frozen=True)
class Bound:
    """The index of the fold that lies `depth` folds further out."""

    depth: int


@dataclass(frozen=True, eq=False)
class Term:
    """An operator and its arguments. Only `make` builds one."""

    op: Operator
    args: tuple[Term, ...]
    sort: Sort
    symbols: frozenset[Symbol]
    loose: int  # how many folds must surround the term to bind all of its indices

    def __bool__(self) -> bool:
        raise ProofError("a term has no Python truth value: use And, Or and Not")

    def __add__(self, other: Operand) -> Term:
        return make("+", self, other)

    def __sub__(self, other: Operand) -> Term:
        return make("-", self, other)

    def __mul__(self, other: Operand) -> Term:
        return make("*", self, other)

    def __truediv__(self, other: Operand) -> Term:
        return make("/", self, other)

    def __radd__(self, other: Operand) -> Term:
        return make("+", other, self)

    def __rmul__(self, other: Operand) -> Term:
        return make("*", other, self)

    def __rsub__(self, other: Operand) -> Term:
        return make("-", other, self)

    def __rtruediv__(self, other: Operand) -> Term:
        return make("/", other, self)

    def __lt__(self, other: Operand) -> Term:
        return make("<", self, other)

    def __le__(self, other: Operand) -> Term:
        return make("<=", self, other)

    def __gt__(self, other: Operand) -> Term:
        return make("<", other, self)

    def __ge__(self, other: Operand) -> Term:
        return make("<=", other, self)


Operator = str | int | Symbol | Bound
Operand = Term | int
Template = tuple[tuple[Symbol, ...], Term]  # a function, as its parameters and its body

FOLDS = frozenset({"sum", "product", "max", "all"})
# Each operator's signatures, as (argument sorts..., result sort). The first that fits applies.
SIGNATURES: dict[str, list[tuple[Sort, ...]]] = {
    "not": [(BOOL, BOOL)],
    "ite": [(BOOL, NAT, NAT, NAT), (BOOL, REAL, REAL, REAL)],
    "=": [(BOOL, BOOL, BOOL), (NAT, NAT, BOOL), (REAL, REAL, BOOL)],
    "all": [(NAT, BOOL, BOOL)],
    **{op: [(BOOL, BOOL, BOOL)] for op in ("and", "or", "=>")},
    **{op: [(NAT, NAT, BOOL), (REAL, REAL, BOOL)] for op in ("<", "<=")},
    **{op: [(NAT, NAT, NAT), (REAL, REAL, REAL)] for op in ("+", "*")},
    **{op: [(REAL, REAL, REAL)] for op in ("-", "/")},
    **{op: [(REAL, REAL)] for op in ("ln", "exp")},
    **{op: [(NAT, REAL, REAL)] for op in ("sum", "product", "max")},
}


def fits(sort: Sort, wanted: Sort) -> bool:
    return sort is wanted or (sort, wanted) == (NAT, REAL)


def signature(op: Operator, args: tuple[Term, ...]) -> tuple[Sort, ...]:
    """The sorts that `op` takes `args` as, and then the sort of the result."""
    if isinstance(op, Symbol):
        choices = [(NAT,) * op.arity + (op.sort,)]
    elif isinstance(op, str):
        choices = SIGNATURES.get(op, [])
    else:
        choices = [(NAT,)] if (op.depth if isinstance(op, Bound) else op) >= 0 else []
    for choice in choices:
        if len(choice) == len(args) + 1 and all(map(fits, (a.sort for a in args), choice)):
            return choice
    raise ProofError(f"{op} does not take ({', '.join(arg.sort.name for arg in args)})")


def term(value: Operand) -> Term:
    """A term as it is, or the numeral of a natural number."""
    if isinstance(value, Term):
        return value
    if type(value) is not int:
        raise ProofError(f"{value!r} is not a term or a natural number; for a = b write Eq(a, b)")
    return _interned(value, ())


def make(op: str | Symbol | Bound, *args: Operand) -> Term:
    """The term op(args), if it is well sorted."""
    return _interned(op, tuple(map(term, args)))


@cache
def _interned(op: Operator, args: tuple[Term, ...]) -> Term:
    sort = signature(op, args)[-1]
    symbols = frozenset([op] if isinstance(op, Symbol) else []).union(*(a.symbols for a in args))
    loose = [op.depth + 1] if isinstance(op, Bound) else [arg.loose for arg in args]
    if op in FOLDS:
        loose[1] -= 1
    return Term(op, args, sort, symbols, max(loose, default=0))


def index(name: str = "i") -> Symbol:
    """A natural number that no existing term mentions."""
    return Symbol(name, NAT)


def bind(op: str, size: Operand, i: Symbol, body: Operand) -> Term:
    """The fold of `body` over i < size."""
    return make(op, size, _swap(term(body), lambda _: i(), lambda depth: make(Bound(depth))))


def body_at(fold: Term, i: Operand) -> Term:
    """The body of a fold, with `i` for its index."""
    if fold.op not in FOLDS or fold.loose or term(i).loose or term(i).sort is not NAT:
        raise ProofError("a fold is opened at a natural number")
    return _swap(fold.args[1], lambda depth: make(Bound(depth)), lambda _: term(i))


def _swap(t: Term, old: Callable[[int], Term], new: Callable[[int], Term], depth: int = 0) -> Term:
    """Put new(depth) for each old(depth), where depth counts the folds around the place."""
    if t is old(depth):
        return new(depth)
    depths = (depth, depth + 1) if t.op in FOLDS else (depth,) * len(t.args)
    return _interned(
        t.op, tuple(_swap(a, old, new, d) for a, d in zip(t.args, depths, strict=True))
    )


def substitute(t: Term, templates: Mapping[Symbol, Template]) -> Term:
    """Replace symbols by terms, and function symbols by functions, all at once."""
    if t.symbols.isdisjoint(templates):
        return t
    if t.op in FOLDS:
        i = index()
        size, body = substitute(t.args[0], templates), substitute(body_at(t, i()), templates)
        return bind(str(t.op), size, i, body)
    args = tuple(substitute(arg, templates) for arg in t.args)
    if isinstance(t.op, Symbol) and t.op in templates:
        parameters, body = templates[t.op]
        return substitute(body, {p: ((), a) for p, a in zip(parameters, args, strict=True)})
    return _interned(t.op, args)
