"""What is printed is what is proved: a statement that would mislead its reader is refused."""

from graphlib import TopologicalSorter
from itertools import product
from random import Random

import pytest

from emverify import proofs
from emverify.proofs.evaluate import Structure
from emverify.proofs.grades.statement import Statement
from emverify.proofs.kernel import definitions
from emverify.proofs.notation import (
    All,
    Eq,
    If,
    Max,
    Sum,
    Symbol,
    exp,
    functions,
    ln,
    natural_functions,
    reals,
    size,
)

n, m, k = size("n"), size("m"), size("k")
x, y = reals("x y")
f, g, w = functions("f g w")
h, best = functions("h best", 2)
(N,), (digit,) = natural_functions("N"), natural_functions("digit", 2)


def grid(formula, rows=n, columns=m):
    return All(rows, lambda i: All(columns, lambda j: formula(i, j)))


NOT_DEFINITIONS = {
    "an inequality": ([x > 0], "must have the form"),
    "a sum on the left": ([Sum(n, f) == 1], "must have the form"),
    "a natural number by subtraction": ([k == n - 1], "k is a natural number"),
    "an index that is not on the left": ([grid(lambda i, j: g(i) == h(i, j))], "determine"),
    "indices that are mixed": ([grid(lambda i, j: g(i + j) == h(i, j))], "determine"),
    "an index under a function": ([All(n, lambda i: f(N(i)) == g(i))], "determine"),
    "an index that may be multiplied by 0": ([All(n, lambda i: f(i * m) == i)], "determine"),
    "a number under a ∀": ([All(n, lambda i: x == f(i))], "determine"),
    "two values": ([x == 0, x == 1], "twice"),
    "cells that may meet": ([f(0) == 0, f(n) == 1], "twice"),
    "a base inside the range": ([f(0) == 0, All(n, lambda i: f(i) == 1)], "twice"),
    "itself": ([x == x * y], "itself"),
    "each other": ([x == y + 1, y == x], "itself"),
    "the same cell": ([All(n, lambda t: f(t + 1) == f(t + 1) + 1)], "itself"),
    "both ways": ([All(n, lambda t: f(t + 1) == f(t) + f(t + 2))], "itself"),
    "a transpose": ([grid(lambda i, j: h(i, j) == h(j, i) + 1)], "itself"),
    "its own sum": ([All(n, lambda i: f(i) == Sum(i + 1, f))], "itself"),
    "its own test": ([All(n, lambda i: f(i) == If(f(i) > 0, 0, 1))], "itself"),
    "its own index": ([All(n, lambda i: N(i + 1) == N(N(i)) + 1)], "itself"),
    "down and up again": (
        [All(n, lambda t: f(t + 1) == g(t) + 1), All(n, lambda t: g(t) == f(t + 1))],
        "itself",
    ),
    "its own range": ([All(N(0) + 1, lambda i: N(i) == 0)], "ranges"),
    "its range, indirectly": ([All(k, lambda i: N(i) == 0), k == If(N(0) > 0, 1)], "ranges"),
}


@pytest.mark.parametrize("case", NOT_DEFINITIONS)
def test_a_hypothesis_cannot_hide_in_where(case):
    lines, reason = NOT_DEFINITIONS[case]
    theorem = proofs.proved(where=lines, claim=n >= 0, example={}, twin=proofs.Twin(n < 0))
    (result,) = proofs.prove(theorem(lambda p: ())).theorems
    assert "is not a definition" in result.error
    assert reason in result.error


DEFINITIONS = {
    "forward": ([f(0) == 1, All(n, lambda t: f(t + 1) == 2 * f(t))], f(n), 8),
    "backward": ([All(n, lambda t: f(t) == f(t + 1) + w(t)), f(n) == 0], f(0), 6),
    "all earlier values": ([All(n + 1, lambda t: f(t) == 1 + Sum(t, f))], f(n), 8),
    "guarded": ([All(n + 1, lambda t: f(t) == If(t > 0, f(t // 2) + 1))], f(n), 2),
    "out of order": ([x == y + 1, y == n], x, 4),
    "mutual": (
        [f(0) == 1, All(n, lambda t: f(t + 1) == g(t) + 1), All(n, lambda t: g(t) == 2 * f(t))],
        f(n),
        15,
    ),
    "an inner loop": (
        [
            f(0) == 1,
            All(n, lambda t: f(t + 1) == best(t, m)),
            All(n, lambda t: best(t, 0) == 0),
            grid(lambda t, j: best(t, j + 1) == best(t, j) + f(t)),
        ],
        f(n),
        8,
    ),
    "blocks": ([grid(lambda i, j: f(i * m + j) == i)], f(5), 2),
    "a defined range": (
        [
            All(n, lambda t: All(N(t), lambda i: digit(t, i) == i % m)),
            N(0) == 1,
            All(n, lambda t: N(t + 1) == N(t) * m),
        ],
        digit(2, 3),
        1,
    ),
}


@pytest.mark.parametrize("case", DEFINITIONS)
def test_a_definition_is_accepted_and_has_values(case):
    lines, cell, value = DEFINITIONS[case]
    definitions.check(lines)
    structure = Structure({"n": 3, "m": 2, "w": [1, 2, 3]}, lines)
    assert all(map(structure, lines))
    assert structure(cell) == value


def test_a_false_lemma_cannot_be_used():
    lemma = proofs.proved(
        where=[k == n - 1], claim=n > 0, example={"n": 1}, twin=proofs.Twin(n > 1)
    )
    with pytest.raises(proofs.ProofError, match="not a definition"):
        _ = lemma(lambda p: ()).fact


def checked(claim, example, given=(), script=lambda p: ()):
    theorem = proofs.proved(given=given, claim=claim, example=example, twin=proofs.Twin(n < n))
    return proofs.prove(theorem(script)).theorems[0]


def test_the_sorts_and_the_start_of_max_are_printed():
    assert checked(n >= 1, {"n": 1}, [n > 0]).formulas[0] == "for    n ∈ ℕ"
    result = checked(Max(n, f) >= 0, {"n": 1, "f": [-1]}, script=lambda p: p.termwise(p.claim))
    assert result.formulas == ("for    n ∈ ℕ; f: ℕ → ℝ", "then   max(0, max_{i<n} f(i)) ≥ 0")
    assert Statement([], [k == n], k < x).lines()[:2] == ["for    n ∈ ℕ; x ∈ ℝ", "with   k ∈ ℕ"]


def test_a_statement_says_how_it_reads_what_is_undefined():
    assert "ln(x) for x ≤ 0 is some finite number" in Statement([], [], exp(ln(x)) > 0).lines()[-1]
    assert "x/0 is some finite number" in Statement([], [], 0 * (1 / x) == 0).lines()[-1]
    assert Statement([], [], x / 2 < ln(2)).lines()[-1].startswith("then")


@pytest.mark.parametrize("name", ["x", "ｘ", "ln", "2", "x + 1", "x²", "", "y\nthen   0 = 1"])
def test_a_name_that_reads_as_something_else_is_refused(name):
    other = Symbol(name)()
    result = checked(other > x - 1, {"n": 0, "x": 0, name: 0}, [other >= x])
    assert "name" in result.error


def test_no_index_has_the_name_of_a_symbol_on_another_line():
    lines = Statement([size("i") < n], [], All(n, lambda i: f(i) > 0)).lines()
    assert lines[-1] == "then   ∀j<n: f(j) > 0"


def test_hypotheses_that_only_an_empty_range_meets_are_refused():
    result = checked(n >= 0, {"n": 0}, [All(n, lambda i: f(i) < f(i))])
    assert "a range is empty" in result.error


@pytest.mark.parametrize(
    ("given", "where", "claim", "scope"),
    [
        ([], [], x < y, "all values"),
        ([], [], n < m, "all values"),
        ([n > 1], [], Sum(n, f) > 0, "every size and all values"),
        ([], [k == n * n], Sum(k, f) > 0, "every size and all values"),
        ([], [], Sum(3, f) > 0, "all values, at the stated sizes"),
        ([n <= 3], [], Sum(n, f) > 0, "all values, at the stated sizes"),
        ([], [k == 3], Sum(k, f) > 0, "all values, at the stated sizes"),
        ([], [], Sum(n, f) > Sum(2, f), "every size and all values, but for the bounded ranges 2"),
    ],
)
def test_every_size_means_every_size(given, where, claim, scope):
    assert Statement(given, where, claim).scope() == scope


def test_a_boolean_equation_is_an_equivalence():
    assert repr(Eq(x < y, x != y)) == "x < y ⟺ x ≠ y"


PLACES = [lambda i, j: i, lambda i, j: j, lambda i, j: i + 1, lambda i, j: j + 1, lambda i, j: 0]


def drawn_line(random):
    """Two cells, each a symbol and how its arguments follow from the indices i and j."""
    places = [random.choice(PLACES[k:4:2]) for k in (0, 1)]
    own = places if random.random() < 0.8 else random.choices(PLACES, k=2)
    return (random.choice([h, best]), own), (random.choice([h, best]), random.choices(PLACES, k=2))


def cell_at(cell, i, j):
    symbol, places = cell
    return symbol, *(place(i, j) for place in places)


def formula_of(line):
    def at(cell, i, j):
        symbol, *args = cell_at(cell, i, j)
        return symbol(*args)

    return grid(lambda i, j: at(line[0], i, j) == at(line[1], i, j) + 1)


def test_accepted_lines_define_each_cell_once_and_without_a_cycle():
    random, recursive = Random(0), 0
    for _ in range(150):
        lines = [drawn_line(random) for _ in range(2)]
        formulas = {formula_of(line): line for line in lines}
        try:
            definitions.check(list(formulas))
        except proofs.ProofError:
            continue
        indices = list(product(range(4), repeat=2))
        reads = [[cell_at(c, *at) for c in line] for line in formulas.values() for at in indices]
        graph = {cell: [read] for cell, read in reads}
        assert len(graph) == len(reads)
        TopologicalSorter(graph).prepare()
        recursive += any(read in graph for _, read in reads)
    assert recursive >= 5
