"""The tools as users call them. Each grade fails when it should."""

from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import strategies as st

from emverify import HMM, PCFG, formal, proofs
from emverify.proofs.grades import tested
from emverify.proofs.grades.refuted import Refutation, refuted
from emverify.proofs.notation import All, Eq, Sum, functions, ln, reals, show, size

p, q = sympy.symbols("p q", positive=True)
x = sympy.Symbol("x", real=True)
n, (u,), (f,) = size("n"), reals("u"), functions("f")


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((1 - p**2) / (1 - p), 1 + p),
        (Fraction(1, 2), sympy.Rational(1, 2)),
        (1 / p + 1 / q, (p + q) / (p * q)),
        (sympy.log(p * q), sympy.log(p) + sympy.log(q)),
        ((sympy.sqrt(p) + 1) ** 2, p + 2 * sympy.sqrt(p) + 1),
        (1 / (2 + sympy.sqrt(3)), 2 - sympy.sqrt(3)),
        (sympy.log(6), sympy.log(2) + sympy.log(3)),
        ({"a": p, "b": 0}, {"a": p}),
        ({"a": {"b": p}, "c": {"d": 0}}, {"a": {"b": p}}),
        (sympy.Matrix([[p, 1], [0, q]]) ** 2, [[p**2, p + q], [0, q**2]]),
        (sympy.ImmutableMatrix([[p * (1 + q)]]), np.array([[p + p * q]])),
    ],
)
def test_identical(left, right):
    assert proofs.identical(left, right)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (p, q),
        (p + sympy.Rational(1, 10**40), p),
        (sympy.sqrt(x**2), x),
        (sympy.log(p + q), sympy.log(p) + sympy.log(q)),
        (sympy.Max(p, 5000), 5000),
        (sympy.sqrt(2), sympy.Rational(str(sympy.sqrt(2).n(200)))),
        ({"a": p, "b": q}, {"a": p}),
        (sympy.Matrix([[p, 1], [0, q]]), sympy.Matrix([[p, 0], [1, q]])),
        (sympy.Matrix([[p, q]]), sympy.Matrix([p, q])),
        ([p, 0], [p]),
    ],
)
def test_not_identical(left, right):
    result = proofs.identical(left, right)
    assert not result
    assert result.error


@pytest.mark.parametrize("side", ["p", 0.5, p * 0.5, sympy.nan, sympy.oo, None, {"a": p}, p > 1])
def test_a_side_must_be_exact(side):
    with pytest.raises(ValueError, match="exact"):
        proofs.identical(side, p)


def test_nothing_is_no_identity():
    with pytest.raises(ValueError, match="empty"):
        proofs.identical({}, {})
    with pytest.raises(ValueError, match="identically zero"):
        proofs.identical(1 / ((p + 1) ** 2 - p**2 - 2 * p - 1), 1)


def test_rows_sum_to_one_only_if_asked():
    hmm = HMM.symbolic(2, ["a", "b"], end=False)
    total = formal.likelihood(hmm, "a") + formal.likelihood(hmm, "b")
    assert not proofs.identical(total, 1)
    assert proofs.identical(total, 1, rows_of=hmm)
    assert not proofs.identical(formal.likelihood(hmm, "a"), 1, rows_of=hmm)


def test_trellises_are_compared_entry_by_entry():
    hmm = HMM.symbolic(["n", "v"], ["a", "b"], end=False)
    alpha, beta = formal.forward(hmm, "a b"), formal.backward(hmm, "a b")
    gamma = formal.posteriors(hmm, "a b")
    mine = np.asarray(alpha) * np.asarray(beta) / formal.likelihood(hmm, "a b")
    keyed = {(i, state): mine[i, k] for i in range(2) for k, state in enumerate("nv")}
    for same in (gamma, mine, sympy.Matrix(mine), keyed, list(gamma)):
        assert proofs.identical(gamma, same)
        assert proofs.identical(same, gamma)
        assert not proofs.identical(alpha, same)
    assert "at 0 at n” is false" in proofs.identical(alpha, beta).error
    assert "lengths are 2 and 1" in proofs.identical(alpha, formal.forward(hmm, "a")).error


def test_models_are_compared_by_parameters_and_kind():
    hmm = HMM.symbolic(2, ["a", "b"])
    step = formal.em_step(hmm, ["a b"])
    assert proofs.identical(step, formal.em_step(hmm, {"a b": 2}))
    assert proofs.identical(step, formal.em_step(hmm.generic(), [("a", "b")]).q)
    assert not proofs.identical(step, hmm)
    rules = "S -> 'a' [1]", "A -> 'b' [1]"
    one, other = (PCFG.from_string("\n".join(order)) for order in (rules, rules[::-1]))
    assert "more than their parameters" in proofs.identical(one, other).error


def error_of(theorem):
    report = proofs.prove(theorem)
    assert bool(report) == (not report.theorems[0].error)
    return report.theorems[0].error


@pytest.mark.parametrize(
    ("equations", "twin", "error"),
    [
        ([(p, p)], (p, q), ""),
        ([(p, p), (p, q)], (p, q), "is false: the sides differ by"),
        ([(p, p)], (p, p), "twin"),
        ([], (p, q), "no equation"),
        ([(0, 0)], (p, q), "no equation"),
    ],
)
def test_identity(equations, twin, error):
    @proofs.identity(scope="a test", twin=lambda: proofs.Equation("twin", *twin))
    def mine(deep):
        return [proofs.Equation("e", *sides) for sides in equations]

    assert error in error_of(mine)
    assert bool(error) == bool(error_of(mine))


nonnegative = All(n, lambda i: f(i) >= 0)
SOUND = {
    "given": [nonnegative],
    "claim": Sum(n, f) >= 0,
    "example": {"n": 2, "f": [0, 1]},
    "twin": proofs.Twin(without=nonnegative, f=[-2, 1]),
}


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({}, ""),
        ({"given": []}, "does not follow"),
        ({"claim": Sum(n, f) > 0}, "does not follow"),
        ({"given": [nonnegative, n < 0]}, "does not meet n < 0"),
        ({"given": [nonnegative, ln(u) < 0], "example": {"n": 0, "u": 0}}, "does not meet"),
        ({"where": [Eq(u, 0), Eq(u, 1)]}, "defined twice"),
        ({"where": [Eq(u, u + 1)]}, "u may depend on itself"),
        ({"where": [Eq(size("k"), n / 4)]}, "natural number"),
        ({"example": {"n": 2, "f": [1]}}, "no value for f"),
        ({"example": {"n": -1, "f": []}}, "natural number"),
        ({"twin": proofs.Twin(Sum(n, f) + 1 > 0)}, "twin is not false"),
        ({"twin": proofs.Twin(Sum(n, f) > 0)}, "twin is not false"),
        ({"twin": proofs.Twin(Sum(n, f) > 0, f=[-1, 0])}, "does not meet"),
    ],
)
def test_proved(changes, error):
    theorem = proofs.proved(**SOUND | changes)(lambda proof: proof.termwise(proof.claim))
    assert error in error_of(theorem)
    assert bool(error) == bool(error_of(theorem))


@pytest.mark.parametrize(
    ("cases", "could_fail", "error"),
    [
        (st.integers(0, 1000), lambda k: k % 2, ""),
        (st.integers(0, 1000), lambda k: k < 0, "only 0 cases could have failed"),
        (st.integers(0, 1000).map(lambda k: k % 9), None, "only 9 cases"),
        (st.integers(-1000, 1000), lambda k: k > 0, "false for -1"),
    ],
)
def test_only_different_cases_that_could_fail_are_counted(cases, could_fail, error):
    grade = tested.tested(cases, scope="integers", twin=lambda k: k < 5, could_fail=could_fail)
    found = error_of(grade(lambda k: k >= 0))
    assert error in found
    assert bool(error) == bool(found)


def test_a_kernel_that_accepts_anything_is_noticed(monkeypatch):
    monkeypatch.setattr("emverify.proofs.kernel.smt.Obligation.answer", lambda _: "unsat")
    assert "accepted the false twin" in error_of(proofs.proved(**SOUND)(lambda proof: ()))


def test_a_lemma_needs_its_hypotheses():
    def script(proof):
        return proof.use(proofs.theorem("sum_bounds_terms"), n=n, f=f)

    assert not error_of(proofs.proved(**SOUND)(script))
    assert "does not follow: f(i) ≥ 0" in error_of(proofs.proved(**SOUND | {"given": []})(script))


def test_a_step_does_not_outlive_its_assumption():
    def script(proof):
        with proof.case(n < 0):
            return proof.have(proof.claim)

    assert "does not follow" in error_of(proofs.proved(**SOUND)(script))


@pytest.mark.parametrize(
    ("law", "twin", "error"),
    [
        (lambda k: k < 10**9, lambda k: k < 5, ""),
        (lambda k: k < 5, lambda k: k < 5, "false for 5"),
        (lambda k: k < 10**9, lambda k: k < 10**9, "twin"),
        (lambda k: 1 / (k - k), lambda k: k < 5, "ZeroDivisionError"),
    ],
)
def test_tested(law, twin, error):
    theorem = tested.tested(st.integers(0, 1000), scope="integers", twin=twin)(law)
    assert error in error_of(theorem)
    assert bool(error) == bool(error_of(theorem))


@pytest.mark.parametrize(
    ("claimed", "right"), [((1, 1), (1, 1)), ((1, 2), (1, 2)), ((p, 1), (1, 1))]
)
def test_a_true_or_open_claim_is_not_refuted(claimed, right):
    relations = (sympy.Eq(*sides, evaluate=False) for sides in (claimed, right))
    assert error_of(refuted(lambda: Refutation("a case", *relations)))


def test_brackets_keep_the_meaning():
    a, b, c = reals("a b c")
    shown = [a - (b - c), (a + b) * c, a / (b * c), Sum(n, f) * a, Sum(n, lambda i: f(i) + a)]
    assert list(map(show, shown)) == [
        "a − (b − c)",
        "(a + b)·c",
        "a/(b·c)",
        "(Σ_{i<n} f(i))·a",
        "Σ_{i<n} (f(i) + a)",
    ]
    (i,) = reals("i")
    assert show(Sum(n, lambda k: Sum(k, lambda j: f(j) * k * i))) == "Σ_{j<n} Σ_{k<j} f(k)·j·i"
