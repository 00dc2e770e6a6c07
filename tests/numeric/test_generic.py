"""A user's model, where weights leave float64's range."""

import math
from fractions import Fraction

import pytest

from emverify import Gaussian, ImpossibleError, Model, TreeGrammar, formal, numeric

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


def mixed_points(points):
    rules = [(t, (k, "mix"), [(t, k), t + 1]) for t in range(len(points)) for k in (0, 1)]
    rules += [((t, k), (x, k)) for t, x in enumerate(points) for k in (0, 1)]
    return TreeGrammar(0, [*rules, (len(points), ("end", "stop"))])


MIXED = {"mix": {0: 0.25, 1: 0.75}, "stop": {"end": 1}, 0: Gaussian(0, 1), 1: Gaussian(1, 2)}


@pytest.mark.parametrize("far", [1e8, 1e10, 1e12, 1e15, 1e100])
def test_far_points_spoil_no_count(far):
    model, near = Model(MIXED, mixed_points), (0.5, -0.25, 1.5)
    points = (near[0], far, 1.37 * far, near[1], 2.11 * far, 0.77 * far, near[2])
    counts, without = (numeric.expected_counts(model, [x]) for x in (points, near))
    assert counts[0, "mix"] == pytest.approx(without[0, "mix"], rel=1e-14)
    assert counts[1, "mix"] == pytest.approx(without[1, "mix"] + 4, rel=1e-14)


def test_far_points_in_a_cycle_are_counted_or_refused():
    def H(points):
        return TreeGrammar(0, [*mixed_points(points).rules, (0, (0, "mix"), [0])])

    model = Model(MIXED, H)
    assert numeric.expected_counts(model, [(1e3,)])[0, "mix"] == pytest.approx(1 / 3)
    with pytest.raises(ValueError, match="too far from 0"):
        numeric.expected_counts(model, [(1e9,)])
