import pytest
import sympy
from sympy import Rational

from emverify import HMM, PCFG, Model, ModelError, TreeGrammar, formal
from examples import genetic_linkage

FREE = HMM.symbolic(["noun", "verb"], ["Alice", "sees"])
p = sympy.Symbol("p")


def halves(expression):
    return expression.subs(dict.fromkeys(expression.free_symbols, Rational(1, 2)))


@pytest.mark.parametrize("x", ["", "Alice", "Alice sees Alice Alice sees sees"])
def test_a_polynomial_is_the_one_that_sympy_would_build(x):
    ours, theirs = formal.likelihood(FREE, x), formal.definition.likelihood(FREE, x)
    assert sympy.srepr(ours) == sympy.srepr(theirs)
    assert ours - theirs == 0


def test_sympy_works_on_the_results():
    event = "verb", ("noun", "T")
    t, chi = FREE.q[event], formal.chi(FREE, "Alice sees")[event]
    assert sympy.factor(chi - t * sympy.log(formal.likelihood(FREE, "Alice sees")).diff(t)) == 0
    symbols = list(chi.free_symbols)
    assert sympy.lambdify(symbols, chi)(*[0.5] * len(symbols)) == 0.25
    assert halves(chi) == Rational(1, 4)


def test_counts_of_many_sentences_stay_a_sum_of_fractions():
    corpus = {"Alice sees sees Alice sees": 2, "sees Alice Alice Alice": 1, "Alice sees Alice": 3}
    values = formal.em_step(HMM.random(FREE.states, FREE.words).subs({}), []).q
    values = {FREE.q[event]: values[event] for event in FREE.q}
    step = formal.em_step(FREE, corpus, prior=1)
    assert step.subs(values) == formal.em_step(FREE.subs(values), corpus, prior=1)


def test_symbolic_weights_priors_and_a_second_step():
    n, k = sympy.symbols("n k")
    step = formal.em_step(
        genetic_linkage.model, {"ab": n, "Ab": 1}, fixed=["branch"], prior={("heads", "coin"): k}
    )
    assert step.q["heads", "coin"] == (k + n) / (k + n + 1)
    twice = genetic_linkage.model
    for _ in range(2):
        twice = formal.em_step(twice, genetic_linkage.corpus, fixed=["branch"])
    once = (159 * p + 68) / (197 * p + 144)
    assert twice.q["heads", "coin"] == sympy.cancel(once.subs(p, once))


def test_entries_may_be_any_function():
    s = 1 / (1 + sympy.exp(-p))
    hmm = HMM({"#": {"a": 1}, "a": {"a": s, "#": 1 - s}}, {"a": {"x": 1}})
    assert formal.likelihood(hmm, "x x").subs(p, 0) == Rational(1, 4)


def test_a_linear_cycle_with_symbols():
    grammar = PCFG.from_string("S -> A [p] | 'a' [1 - p]\nA -> S [1/2] | 'b' [1/2]")
    assert sympy.cancel(formal.likelihood(grammar, "a") - (1 - p) / (1 - p / 2)) == 0


def test_a_quadratic_cycle_with_symbols():
    form = formal.likelihood(PCFG.from_string("S -> S S [p] | [1 - p]"), "")
    assert [form.subs(p, Rational(k, 4)) for k in range(4)] == [1, 1, 1, Rational(1, 3)]


def test_a_cubic_cycle_is_an_algebraic_number():
    root = formal.likelihood(PCFG.from_string("S -> S S S [1/4] | 'a' [1/2] | [1/4]"), "")
    assert sympy.minimal_polynomial(root, p) == p**3 - 4 * p + 1
    assert 0 < root < 1


def test_two_unknowns_are_refused():
    text = "S -> S A [1/4] | 'a' [1/2] | [1/4]\nA -> A S [1/3] | 'a' [1/3] | [1/3]"
    with pytest.raises(ValueError, match="single unknown"):
        formal.likelihood(PCFG.from_string(text), "")


def test_the_best_tree_needs_numbers():
    with pytest.raises(ModelError, match="depends on the symbols"):
        formal.viterbi(FREE, "Alice sees")


@pytest.mark.parametrize(
    ("H", "message"),
    [
        (lambda x: [], "must return a TreeGrammar"),
        (lambda x: TreeGrammar("s", [("s", ("a", "typo"))]), "no condition typo"),
        (lambda x: TreeGrammar("s", [("s", ("a", "b"), "child")]), "is not a rule"),
    ],
)
def test_mistakes_in_a_model_of_ones_own(H, message):
    with pytest.raises(ModelError, match=message):
        formal.likelihood(Model({("a", "b"): 1}, H), "x")
