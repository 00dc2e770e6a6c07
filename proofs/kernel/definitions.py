"""The check that `where` lines define their symbols, and so assume nothing of any other.

A line is ∀i<n: … f(a, …) = value. It gives a value to finitely many cells of f. If each value has
f's sort, no cell gets two, and no cell depends on itself, then the cells can be filled one after
another, whatever values the other symbols have. So some f always meets the lines.
"""

from collections.abc import Iterator, Sequence
from functools import cache, reduce
from itertools import combinations, product
from typing import NamedTuple

from emverify.proofs.kernel.smt import Obligation
from emverify.proofs.kernel.syntax import SORT_NAMES, fits
from emverify.proofs.kernel.terms import FOLDS, ProofError, Symbol, Term, body_at, index, make


class Clause(NamedTuple):
    """A line, opened at new indices: for `ranges` i < n, …, symbol(args) = value."""

    line: Term
    ranges: tuple[Term, ...]
    symbol: Symbol
    args: tuple[Term, ...]
    value: Term


class _Read(NamedTuple):
    """A clause's value reads the cell symbol(args), if the conditions hold."""

    clause: Clause
    conditions: tuple[Term, ...]
    symbol: Symbol
    args: tuple[Term, ...]


def _refusal(line: Term, reason: str) -> ProofError:
    return ProofError(f"“{line}” is not a definition: {reason}. A hypothesis belongs in `given`")


@cache
def clause(line: Term, copy: int = 0) -> Clause:
    """The parts of a line. Each copy has indices of its own."""
    ranges, equation = [], line
    while equation.op == "all":
        i = index()()
        ranges.append(i < equation.args[0])
        equation = body_at(equation, i)
    if equation.op != "=" or not isinstance(equation.args[0].op, Symbol):
        raise _refusal(line, "it must have the form x = … or ∀i<n: f(i) = …")
    symbol, (left, value) = equation.args[0].op, equation.args
    if not fits(value.sort, left.sort):
        raise _refusal(line, f"{symbol} is {SORT_NAMES[left.sort]}, and the value need not be")
    return Clause(line, tuple(ranges), symbol, left.args, value)


def check(lines: Sequence[Term]) -> list[Obligation]:
    """Raise `ProofError` unless the lines are definitions. Returns what z3 checked for that."""
    clauses = [clause(line) for line in dict.fromkeys(lines)]
    shown = [found for c in clauses for found in _one_value_a_cell(c)]
    shown += [_apart(a, b) for a, b in combinations(clauses, 2) if a.symbol is b.symbol]
    uses = {(c.symbol, used) for c in clauses for used in _domain(c) | c.value.symbols}
    for c in clauses:
        if any(c.symbol in _reached(used, uses) for used in _domain(c)):
            raise _refusal(c.line, f"its ranges or its left side depend on {c.symbol} itself")
    return shown + _ordered([read for c in clauses for read in _all_reads(c.line)])


@cache
def _entailed(premises: tuple[Term, ...], goal: Term) -> Obligation | None:
    obligation = Obligation(premises, goal)
    return obligation if obligation.answer() == "unsat" else None


def _same_cell(a: Clause, b: Clause) -> tuple[Term, ...]:
    return *a.ranges, *b.ranges, *(x == y for x, y in zip(a.args, b.args, strict=True))


def _one_value_a_cell(c: Clause) -> Iterator[Obligation]:
    """The left side determines every index."""
    other = clause(c.line, copy=1)
    pairs = [(a.args[0], b.args[0]) for a, b in zip(c.ranges, other.ranges, strict=True)]
    hidden = [i == j for i, j in pairs if i not in set(c.args)]
    if hidden:
        found = _entailed(_same_cell(c, other), reduce(lambda a, b: make("and", a, b), hidden))
        if found is None:
            raise _refusal(c.line, "its left side does not determine all of its indices")
        yield found


def _apart(a: Clause, b: Clause) -> Obligation:
    """Two lines have no cell in common."""
    found = _entailed(_same_cell(a, b), make("<", 0, 0))
    if found is None:
        raise _refusal(b.line, f"{b.symbol} may be defined twice, here and by “{a.line}”")
    return found


def _domain(c: Clause) -> frozenset[Symbol]:
    """The symbols that decide which cells the clause defines."""
    return frozenset[Symbol]().union(*(t.symbols for t in (*c.ranges, *c.args)))


def _reached(start: Symbol, uses: set[tuple[Symbol, Symbol]]) -> set[Symbol]:
    """The symbol, and all that it uses, directly or not."""
    found = {start}
    while more := {used for user, used in uses if user in found} - found:
        found |= more
    return found


@cache
def _all_reads(line: Term) -> list[_Read]:
    c = clause(line)
    return list(_reads(c, c.value, c.ranges))


def _reads(c: Clause, t: Term, conditions: tuple[Term, ...]) -> Iterator[_Read]:
    if t.op in FOLDS:
        size, i = t.args[0], index()()
        yield from _reads(c, size, conditions)
        yield from _reads(c, body_at(t, i), (*conditions, i < size))
    elif t.op == "ite":
        test, then, otherwise = t.args
        yield from _reads(c, test, conditions)
        yield from _reads(c, then, (*conditions, test))
        yield from _reads(c, otherwise, (*conditions, make("not", test)))
    else:
        if isinstance(t.op, Symbol):
            yield _Read(c, conditions, t.op, t.args)
        for arg in t.args:
            yield from _reads(c, arg, conditions)


def _ordered(reads: list[_Read]) -> list[Obligation]:
    """No cell depends on itself.

    Take symbols that read each other in a circle, and one argument of each. If no read raises that
    argument, then one that lowers it is on no cycle of cells, and can be set aside. The same holds
    the other way up, as for backward weights. What is left is treated likewise.
    """
    uses = {(read.clause.symbol, read.symbol) for read in reads}
    reached = {read.symbol: _reached(read.symbol, uses) for read in reads}
    reads = [read for read in reads if read.clause.symbol in reached[read.symbol]]
    if not reads:
        return []
    circle = [read for read in reads if reached[read.symbol] == reached[reads[0].symbol]]
    others = [read for read in reads if reached[read.symbol] != reached[reads[0].symbol]]
    symbols = list(dict.fromkeys(read.symbol for read in circle))
    for down, places in product((True, False), product(*(range(s.arity) for s in symbols))):
        if progress := _set_aside(circle, dict(zip(symbols, places, strict=True)), down):
            shown, level = progress
            return shown + _ordered(level + others)
    stuck = next((read for read in circle if read.args and read.clause.ranges), circle[0])
    reason = "recursion must always go to a smaller index, or always to a larger one"
    raise _refusal(stuck.clause.line, f"{stuck.clause.symbol} may depend on itself; {reason}")


def _set_aside(
    reads: list[_Read], place: dict[Symbol, int], down: bool
) -> tuple[list[Obligation], list[_Read]] | None:
    """The evidence and the level reads, if no read goes the wrong way and not all are level."""
    shown, level = [], []
    for read in reads:
        defined, used = read.clause.args[place[read.clause.symbol]], read.args[place[read.symbol]]
        low, high = (used, defined) if down else (defined, used)
        if low is high:
            level.append(read)
        elif found := _entailed(read.conditions, low < high):
            shown.append(found)
        elif found := _entailed(read.conditions, low <= high):
            shown.append(found)
            level.append(read)
        else:
            return None
    return (shown, level) if len(level) < len(reads) else None
