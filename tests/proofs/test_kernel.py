"""The kernel refuses each classic unsound step, and agrees with evaluation on generated terms."""

import ast
import signal
import threading
from pathlib import Path

import pytest
import z3
from hypothesis import given
from hypothesis import strategies as st

from emverify import proofs
from emverify.proofs.evaluate import Structure
from emverify.proofs.kernel import rules, smt
from emverify.proofs.kernel.terms import (
    BOOL,
    NAT,
    Bound,
    ProofError,
    Symbol,
    bind,
    body_at,
    index,
    make,
    substitute,
    term,
)
from emverify.proofs.notation import (
    All,
    And,
    Eq,
    If,
    Implies,
    Max,
    Not,
    Or,
    Product,
    Sum,
    exp,
    ln,
    show,
)

N, M, U, F = Symbol("n", NAT), Symbol("m", NAT), Symbol("u"), Symbol("f", arity=1)
n, m, u = N(), M(), U()


def test_facts_come_only_from_the_rules():
    with pytest.raises(ProofError):
        rules.Fact()
    with pytest.raises(AttributeError):
        rules.assume(u > 0).hypotheses = frozenset()


def test_no_other_module_reaches_into_the_kernel():
    kernel = Path(rules.__file__).parent
    sources = [path for path in kernel.parent.rglob("*.py") if path.parent != kernel]
    assert len(sources) > 20
    for path in sources:
        nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if path.parts[-2:] == ("standins", "libraries.py"):  # a stand-in refuses to be changed
            nodes = (node for node in nodes if getattr(node, "name", None) != "__setattr__")
        names = {getattr(node, "attr", None) or getattr(node, "name", None) for node in nodes}
        assert not names & {"_fact", "_interned", "__new__", "__setattr__"}, path


@pytest.mark.parametrize(
    "goal",
    [
        Eq(u / u, 1),
        Eq(u / 0, 0),
        Eq(ln(0), 0),
        Eq(ln(1), 0),  # true, but only through the axioms
        exp(u) > 0,
        n > 0,
        n // m <= n,
        n % m < m,
        u >= 0,
        n - m >= 0,
        Or(Eq(term(1) / 2, 0), Eq(term(1) / 2, 1)),
        Eq(Sum(n, F), Sum(m, F)),
        Eq(Sum(n, F), Product(n, F)),
        Eq(u, Symbol("u")()),
        Eq(ln(n), Symbol("ln", arity=1)(n)),
    ],
    ids=show,
)
def test_solve_refuses_what_does_not_follow(goal):
    with pytest.raises(ProofError, match="sat"):
        rules.solve(goal, [])


@pytest.mark.parametrize("goal", [Eq(0 * ln(0), 0), n >= 0, Implies(n < m, n + 1 <= m)], ids=show)
def test_solve_accepts_what_does(goal):
    assert not rules.solve(goal, []).hypotheses


def test_unknown_is_a_failure(monkeypatch):
    monkeypatch.setattr(smt, "_unsat", set())
    monkeypatch.setattr(smt, "RESOURCE_LIMIT", 1)
    with pytest.raises(ProofError, match="unknown"):
        rules.solve(u * u >= 0, [])


@pytest.fixture
def stuck(monkeypatch):
    """A z3 that takes no notice of its limits, nor of Ctrl-C."""
    monkeypatch.setattr(smt, "_unsat", set())
    entered, released = threading.Event(), threading.Event()
    monkeypatch.setattr(z3.Solver, "check", lambda _: entered.set() or released.wait())
    yield entered
    released.set()


def test_a_solver_that_does_not_stop_gives_no_answer(stuck, monkeypatch):
    monkeypatch.setattr(smt, "TIME_LIMIT", 0.01)
    theorem = proofs.proved(claim=u * u >= 0, example={"u": 1}, twin=proofs.Twin(u < 0))
    assert "no answer" in theorem(lambda p: ()).check().error


def test_an_interruption_is_no_failure(stuck):
    def interrupt():
        stuck.wait()
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    theorem = proofs.proved(claim=u * u >= 0, example={"u": 1}, twin=proofs.Twin(u < 0))
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        theorem(lambda p: ()).check()


def test_a_name_is_never_smtlib():
    with pytest.raises(ProofError, match="sat"):
        rules.solve(Symbol("x () Bool) (assert false) ;", BOOL)(), [])
    with pytest.raises(ProofError, match="sat"):
        rules.solve(Symbol("true", BOOL)(), [])


def test_every_rule_keeps_the_hypotheses():
    false, other = rules.assume(u < u), rules.assume(u > 1)
    assert rules.solve(u > 0, [false]).hypotheses == {u < u}
    assert rules.cut(false, other).hypotheses == {u < u, u > 1}
    assert rules.cut(false, false).hypotheses == {u < u}
    assert rules.discharge(false, u > 1).hypotheses == {u < u}
    assert rules.generalise(false, index(), n).hypotheses == {u < u}
    assert rules.instantiate(rules.AXIOMS["ln_bound"], {}).hypotheses
    assert rules.instantiate(other, {U: ((), term(0))}).hypotheses == {term(0) > 1}


def test_only_an_arbitrary_index_is_generalised():
    i = index()
    with pytest.raises(ProofError, match="arbitrary"):
        rules.generalise(rules.assume(F(i()) > 0), i, n)
    with pytest.raises(ProofError, match="arbitrary"):
        rules.generalise(rules.assume(i() < m), i, n)
    with pytest.raises(ProofError, match="arbitrary"):
        rules.generalise(rules.assume(i() < i() * i()), i, i() * i())
    with pytest.raises(ProofError, match="arbitrary"):
        rules.generalise(rules.assume(u < n), U, n)
    assert rules.generalise(rules.assume(i() < n), i, n).claim is All(n, lambda j: j < n)


def test_substitution_captures_no_index():
    i, j = index("i"), index("j")
    replaced = substitute(bind("sum", n, i, F(i()) * u), {U: ((), i())})
    assert replaced is Sum(n, lambda k: F(k) * i())
    nested = substitute(Sum(n, F), {F: ((j,), bind("sum", j(), i, i() * j()))})
    assert nested is Sum(n, lambda a: Sum(a, lambda b: b * a))


def test_substitution_is_simultaneous():
    assert substitute(n < m, {N: ((), m), M: ((), n)}) is (m < n)


@pytest.mark.parametrize(
    "templates",
    [
        {N: ((), u)},
        {N: ((), n - 1)},
        {N: ((), make(Bound(0)))},
        {F: ((), u)},
        {F: ((U,), u)},
        {U: ((), u > 0)},
    ],
)
def test_a_symbol_stands_only_for_its_own_sort(templates):
    with pytest.raises(ProofError):
        rules.instantiate(rules.solve(n >= 0, []), templates)


@pytest.mark.parametrize(
    "build",
    [
        lambda: term(True),
        lambda: term(0.5),
        lambda: And(u > 0, u is u),
        lambda: 0 < u < 1,
        lambda: F(u),
        lambda: F(n, n),
        lambda: Sum(u, F),
        lambda: make("distinct", u, u),
        lambda: make(Bound(-1)),
        lambda: body_at(Sum(n, F), u),
        lambda: rules.assume(u),
        lambda: rules.assume(All(n, lambda i: i < m).args[1]),
        lambda: rules.specialise(Sum(n, F), n),
        lambda: rules.unfold(Sum(n, F)),
        lambda: rules.unfold(Sum(n + 2, F)),
        lambda: rules.unfold(All(0, lambda i: i < m)),
        lambda: rules.induction(u > 0, index(), u),
    ],
)
def test_ill_formed_input_is_refused(build):
    with pytest.raises(ProofError):
        build()


def test_induction_derives_its_obligations_from_the_claim():
    base, step, fact = rules.induction(Sum(m, F) >= 0, M, n)
    assert base is (Sum(0, F) >= 0)
    assert step is All(n, lambda k: Implies(Sum(k, F) >= 0, Sum(k + 1, F) >= 0))
    assert (fact.hypotheses, fact.claim) == ({base, step}, Sum(n, F) >= 0)


def test_a_theorem_has_just_its_stated_hypotheses_and_claim():
    fact = rules.solve(u > 0, [rules.assume(u > 1)])
    assert rules.conclude("t", [u > 1], u > 0, fact).claim is (u > 0)
    for hypotheses, claim in [([], u > 0), ([u > 2], u > 0), ([u > 1], u > 1)]:
        with pytest.raises(ProofError, match="statement"):
            rules.conclude("t", hypotheses, claim, fact)


@st.composite
def naturals(draw, depth=2):
    if not depth or draw(st.booleans()):
        return draw(st.sampled_from([n, m, term(0), term(1), term(2)]))
    op = draw(st.sampled_from(["+", "*", "div", "mod"]))
    return make(op, draw(naturals(0)), draw(naturals(0)) + int(op in ("div", "mod")))


@st.composite
def numbers(draw, depth=3, folds=True):
    """Any of the folds binds n or m, which may also occur outside it or be bound again."""
    kind = (
        draw(st.sampled_from(["leaf", "f", "op", "ite", *["fold"] * 2 * folds]))
        if depth
        else "leaf"
    )
    below = numbers(depth - 1, folds)
    if kind == "leaf":
        return draw(st.just(u) | naturals())
    if kind == "f":
        return F(draw(naturals())) if folds else u
    if kind == "op":
        return make(draw(st.sampled_from("+-*")), draw(below), draw(below) / 2)
    if kind == "ite":
        return If(draw(formulas(depth - 1, folds)), draw(below), draw(below))
    op = draw(st.sampled_from(["sum", "product", "max"]))
    return bind(op, draw(naturals(0)), draw(st.sampled_from([N, M])), draw(below))


@st.composite
def formulas(draw, depth=2, folds=True):
    sides = [draw(numbers(depth, folds)) for _ in range(2)]
    atom = make(draw(st.sampled_from(["<", "<=", "="])), *sides)
    joined = make(draw(st.sampled_from(["and", "or", "=>", "="])), atom, n < m)
    return draw(st.sampled_from([atom, Not(atom), joined]))


values = st.fixed_dictionaries(
    {"n": st.integers(0, 3), "m": st.integers(0, 3), "u": st.integers(-2, 2)}
).map(lambda found: found | {"f": lambda i: i * i - 3 * i + 1})


@given(numbers(), numbers(2), naturals(), values)
def test_substituting_is_evaluating_with_other_values(t, body, size, values):
    changed = values | {
        "n": Structure(values)(size),
        "f": lambda i: Structure(values | {"m": i})(body),
    }
    replaced = substitute(t, {N: ((), size), F: ((M,), body)})
    assert Structure(values)(replaced) == Structure(changed)(t)


@given(formulas(), numbers(), naturals(), values)
def test_the_facts_without_proof_are_true(claim, body, size, values):
    truth = Structure(values)
    for fold in (Sum, Product, Max):
        for k in (0, 1, 3, size + 1):
            assert truth(rules.unfold(fold(k, lambda i: substitute(body, {M: ((), i)}))).claim)
    assert truth(rules.specialise(bind("all", n, M, claim), size).claim)
    base, step, fact = rules.induction(claim, M, size)
    assert truth(Implies(And(base, step), fact.claim))


@given(formulas(folds=False), values)
def test_the_smtlib_text_means_what_the_term_means(formula, values):
    point = [Eq(n, values["n"]), Eq(m, values["m"]), Eq(u + 2, values["u"] + 2)]
    expected = "unsat" if Structure(values)(formula) else "sat"
    assert smt.Obligation(point, formula).answer() == expected


@pytest.mark.parametrize("name", rules.AXIOMS)
@pytest.mark.parametrize("point", [("1/3", 5), (1, 1), (7, "1/2")])
def test_the_axioms_hold_for_the_real_ln_and_exp(name, point):
    truth = Structure(dict(zip("uv", point, strict=True)))(rules.AXIOMS[name].claim)
    assert truth is True or (truth is None and rules.AXIOMS[name].claim.op == "=")
