"""A user's model, where weights leave float64's range."""

import math
from fractions import Fraction

import pytest

from emverify import ImpossibleError, Model, TreeGrammar, formal, numeric

TINY = Fraction(1, 10**120)
Q = {
    "pick": {"rare": TINY, "fair": Fraction(1, 2), "other": Fraction(1, 2) - TINY},
    "rare": {"a": TINY, "b": 1 - TINY},
    "fair": {"a": Fraction(1, 2), "b": Fraction(1, 2), "c": 0},
    "other": {"a": Fraction(1, 10), "b": Fraction(9, 10)},
}


def coins(tosses):
    rules = [("s", (c, "pick"), [(c, x) for x in tosses]) for c in Q["pick"]]
    rules += [((c, x), (x, c)) for c in Q["pick"] for x in sorted(set(tosses))]
    return TreeGrammar("s", rules)


def with_a_cycle(tosses):
    return TreeGrammar("s", [*coins(tosses).rules, ("s", ("c", "fair"), ["s"])])


@pytest.mark.parametrize("H", [coins, with_a_cycle])
@pytest.mark.parametrize("corpus", [["ab", "b"], ["aaaaab"], ["ab" * 10, "aaab"]])
def test_a_step_is_exact_whatever_the_range_of_the_weights(H, corpus):
    model = Model(Q, H)
    expected = float(formal.log_likelihood(model, corpus))
    assert numeric.log_likelihood(model, corpus) == pytest.approx(expected, rel=1e-12)
    exact, rounded = formal.em_step(model, corpus), numeric.em_step(model, corpus)
    expected_q = [float(p) for p in exact.q.exact]
    assert list(rounded.q.floats) == pytest.approx(expected_q, rel=1e-10, abs=1e-300)


def test_a_deep_grammar_needs_no_recursion():
    def chain(n):
        rules = [(k, (a, "fair"), [k + 1]) for k in range(n) for a in "ac"]
        return TreeGrammar(0, [*rules, (n, None)])

    model = Model(Q, chain)
    assert numeric.log_likelihood(model, [20_000]) == pytest.approx(-20_000 * math.log(2))
    assert numeric.chi(model, 20_000)["a", "fair"] == pytest.approx(20_000)


@pytest.mark.parametrize("H", [coins, with_a_cycle])
def test_the_first_impossible_sentence_is_named(H):
    with pytest.raises(ImpossibleError, match="sentence 2"):
        numeric.em_step(Model(Q, H), ["a", "c", "z"])


@pytest.mark.parametrize("layer", [formal, numeric])
def test_a_rule_that_is_given_twice_counts_once(layer):
    def twice(tosses):
        rules = [("s", None, ["a", "a"]), ("s", None, ["a", "b"]), ("s", None, ("a", "a"))]
        leaves = [(x, (x, "other")) for x in "aab"]
        return TreeGrammar("s", [*rules, *leaves, ("b", ["b", "other"], [])])

    model = Model(Q, twice)
    assert float(layer.likelihood(model, "x")) == pytest.approx(0.1 * 0.1 + 0.1 * 0.9)
    assert float(layer.chi(model, "x")["a", "other"]) == pytest.approx(1.1)
    assert float(layer.viterbi(model, "x").log_probability) == pytest.approx(math.log(0.09))


def test_a_slow_cycle_is_solved_beside_a_quick_one():
    q = {"slow": {"two": 0.6, "none": 0.4}, "quick": {"one": 0.5, "none": 0.5}}
    rules = [("s", None, ["slow", "quick"]), *[(b, ("none", b)) for b in q]]
    rules += [("slow", ("two", "slow"), ["slow"] * 2), ("quick", ("one", "quick"), ["quick"])]
    model = Model(q, lambda _: TreeGrammar("s", rules))
    assert numeric.likelihood(model, "x") == pytest.approx(2 / 3, rel=1e-13)  # y = 0.6 y² + 0.4


def test_outside_weights_under_a_rule_with_many_children():
    weights = {k: Fraction(k, 21) for k in range(1, 7)}
    rules = [("s", None, list(weights)), *[(k, (k, "die")) for k in weights]]
    alpha = numeric.outside(Model({"die": weights}, lambda _: TreeGrammar("s", rules)), "x")
    product = math.prod(weights.values())
    assert alpha == pytest.approx({"s": 1} | {k: float(product / p) for k, p in weights.items()})
