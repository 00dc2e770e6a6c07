"""Writing terms and proofs as a newcomer would, and what a slip then says."""

import sys
from fractions import Fraction

import pytest

from emverify import proofs
from emverify.proofs.evaluate import Structure
from emverify.proofs.notation import (
    All,
    And,
    If,
    Or,
    Product,
    Sum,
    Symbol,
    functions,
    latex,
    ln,
    reals,
    size,
)

n, (x, y), (f,) = size("n"), reals("x y"), functions("f")
VALUES = {"n": 3, "x": 2, "y": -3, "f": [1, 0, 0]}


@pytest.mark.parametrize(
    ("t", "text", "value"),
    [
        (-x, "−x", -2),
        (-(x**2), "−x²", -4),
        ((-x) ** 2, "(−x)²", 4),
        (8 * x**-2, "8·(1/x²)", 2),
        (y**n, "Π_{i<n} y", -27),
        (2**n, "Π_{i<n} 2", 8),
        (x**0, "Π_{i<0} x", 1),
        (Fraction(1, 2) * x, "(1/2)·x", 1),
        (x * Fraction(-1, 2) + -1, "x·(−1/2) + (−1)", -2),
        (x / y * y, "(x/y)·y", 2),
        (n // 2 + n % 2, "⌊n/2⌋ + (n mod 2)", 2),
        (x / If(x > y, x), "x/([y < x]·x)", 1),
        (Sum(n, f) == 1, "Σ_{i<n} f(i) = 1", True),
        (Product(n, f) != 0, "Π_{i<n} f(i) ≠ 0", False),
        (And(Or(x < y, x > 0), y > 0), "(x < y or x > 0) and y > 0", False),
    ],
    ids=str,
)
def test_python_operators_mean_and_print_what_they_say(t, text, value):
    assert repr(t) == text
    assert Structure(VALUES)(t) == value


@pytest.mark.parametrize(
    ("build", "advice"),
    [
        (lambda: x * 0.5, "Fraction"),
        (lambda: x == 0.5, "Fraction"),
        (lambda: x**y, "exp"),
        (lambda: 0 < x < 1, "And"),
        (lambda: x == y or x < y, "Or"),
        (lambda: f(n - 1), "n \\+ 1"),
        (lambda: x + f, "f\\(i\\)"),
        (lambda: Sum(n, x), "lambda"),
        (lambda: proofs.Axiom("ln"), "ln_bound"),
        (lambda: proofs.proved(claim=x, example={}, twin=proofs.Twin(x < 0)), "formula"),
        (lambda: proofs.proved(claim=x > 0, example={}, twin=x < 0), "Twin"),
    ],
)
def test_a_slip_in_a_statement_says_what_to_write(build, advice):
    with pytest.raises(proofs.ProofError, match=advice):
        build()


def test_a_notebook_gets_latex():
    assert latex(Sum(n, lambda i: ln(f(i)) / 2) <= x**2) == (
        r"\sum_{i \lt n} \frac{\ln\left(f(i)\right)}{2} \le {x}^2"
    )
    gibbs = proofs.theorem("gibbs")
    for shown in (gibbs, gibbs.check(), gibbs.formulas.claim):
        assert r"\sum_{i \lt n}" in shown._repr_latex_()
    assert r"n \in \mathbb{N}" in gibbs._repr_latex_()
    assert "then   Σ_{i<n}" in repr(gibbs)
    assert latex(Symbol(r"a_b$\input{x}′")()) == r"\mathit{a\_b\$?input\{x\}}'"


nonnegative = All(n, lambda i: f(i) >= 0)


def checked(script, claim=None):
    claim = Sum(n, f) >= 0 if claim is None else claim
    twin = proofs.Twin(f(0) < 0)
    return proofs.proved(given=[nonnegative], claim=claim, example=VALUES, twin=twin)(
        script
    ).check()


def test_a_lemma_takes_the_symbols_of_the_same_names():
    assert checked(lambda p: p.use(proofs.theorem("sum_bounds_terms")))


def test_short_ranges_are_written_out():
    assert checked(lambda p: None, Sum(3, f) == f(0) + f(1) + f(2))


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (lambda p: p.use(proofs.theorem("gibbs"), a=f), "add b=…"),
        (lambda p: p.use(proofs.theorem("gibbs"), f=f), "no symbol f, only a, b, n"),
        (lambda p: p.use(proofs.theorem("sum_bounds_terms"), n=n - 1), "n is a natural number"),
        (lambda p: p.use(proofs.Axiom("ln_bound"), u=x), "ln_bound needs its hypothesis u > 0"),
        (lambda p: p.use("gibbs"), "a lemma is a proved theorem"),
        (lambda p: p.have(x), "a goal is a formula"),
        (lambda p: [x > 0], "a hint is a step or an index"),
        (lambda p: proofs.theorem("gibbs"), "a hint is a step or an index"),
        (lambda p: p.termwise(Sum(n, f) > 0), "in the base of the induction"),
        (lambda p: p.termwise(Sum(n, f) <= 0), "in the step of the induction"),
        (lambda p: (), "must give its claim"),
        (lambda p: p.haev(), "AttributeError"),
        (lambda p: sys.exit(0), "SystemExit"),
    ],
)
def test_a_slip_in_a_proof_names_its_line_and_its_cause(script, message):
    place, *reasons = checked(script).error.splitlines()
    assert place.startswith(f"test_own_proofs.py:{script.__code__.co_firstlineno}: (lambda p:")
    assert message in "\n".join(reasons)


def test_a_failed_step_gives_values_that_break_it():
    def script(p):
        with p.case(x + 3 == 1):
            p.have(x * y <= x * x + y * y)
            p.have(2 * y != x)

    error = checked(script).error
    assert ": p.have(2 * y != x)\nthis does not follow: 2·y ≠ x\n" in error
    assert "y = −1, x = −2" in error
