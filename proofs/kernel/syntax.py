"""What terms are made of: sorts, operators and their signatures."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from typing import Self


class ProofError(Exception):
    """A term is ill-formed, or a step does not follow."""


class Sort(Enum):
    """What a term denotes. A natural number may stand wherever a real may."""

    BOOL = "Bool"
    NAT = "Int"
    REAL = "Real"


BOOL, NAT, REAL = Sort.BOOL, Sort.NAT, Sort.REAL
SORT_NAMES = {BOOL: "a truth value", NAT: "a natural number", REAL: "a real number"}


@dataclass(frozen=True, eq=False, repr=False)
class Declaration:
    """An unknown, or an unknown function of natural numbers. Its name is for display only."""

    name: str
    sort: Sort = REAL
    arity: int = 0
    letters: str = "ijkl"  # for a size: how the indices that run up to it are shown


@dataclass(frozen=True)
class Bound:
    """The index of the fold that lies `depth` folds further out."""

    depth: int


Operator = str | int | Declaration | Bound
FOLDS = frozenset({"sum", "product", "max", "all"})


@dataclass(frozen=True, eq=False, repr=False)
class Syntax:
    """An operator and its arguments."""

    op: Operator
    args: tuple[Self, ...]
    sort: Sort

    def parts(self, *, inside_folds: bool = True) -> Iterator[Self]:
        """The whole, and then its parts from left to right."""
        yield self
        if inside_folds or self.op not in FOLDS:
            for arg in self.args:
                yield from arg.parts(inside_folds=inside_folds)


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
    **{op: [(NAT, NAT, NAT)] for op in ("div", "mod")},
    **{op: [(REAL, REAL)] for op in ("ln", "exp")},
    **{op: [(NAT, REAL, REAL)] for op in ("sum", "product", "max")},
}


def fits(sort: Sort, wanted: Sort) -> bool:
    return sort is wanted or (sort, wanted) == (NAT, REAL)


def signature(op: Operator, args: tuple[Syntax, ...]) -> tuple[Sort, ...]:
    """The sorts that `op` takes `args` as, and then the sort of the result."""
    if isinstance(op, Declaration):
        choices = [(NAT,) * op.arity + (op.sort,)]
    elif isinstance(op, str):
        choices = SIGNATURES.get(op, [])
    else:
        choices = [(NAT,)] if (op.depth if isinstance(op, Bound) else op) >= 0 else []
    for choice in choices:
        if len(choice) == len(args) + 1 and all(map(fits, (a.sort for a in args), choice)):
            return choice
    raise ProofError(_misfit(op, args, choices))


def _misfit(op: Operator, args: tuple[Syntax, ...], choices: list[tuple[Sort, ...]]) -> str:
    if not choices:
        return f"{op} is not an operator"
    wanted, found = choices[-1][:-1], [arg.sort for arg in args]
    takes, got = (" and ".join(map(SORT_NAMES.__getitem__, s)) for s in (wanted, found))
    message = f"{op!r} takes {takes or 'no argument'}, but is given {got or 'none'}"
    if any(arg.op in ("-", "/") and sort is NAT for arg, sort in zip(args, wanted, strict=False)):
        return f"{message}. A difference or a quotient is real: count from n + 1, not from n − 1"
    return message
