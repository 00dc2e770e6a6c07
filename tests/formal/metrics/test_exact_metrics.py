import math
import random

import pytest
import sympy
from sympy import Rational, exp, log, sqrt

from emverify import HMM, formal
from emverify.formal.metric_data.options import BleuStatistics, bleu_options
from emverify.formal.metrics.bleu import score

p, c, r, w = sympy.symbols("p c r w", positive=True)
MLQE_PE = BleuStatistics((14065, 8588, 5498, 3531), (19662, 18662, 17662, 16662), 19662, 19161)


def test_bleu_is_exact():
    references = ["this is test", "this is a a"]
    result = formal.sentence_bleu("this is a test a", references, weights=(0.5, 0.5))
    assert (result.score, result.precisions) == (sqrt(2) / 2, (1, Rational(1, 2)))
    assert formal.sentence_bleu("a b c", ["a b c d"], max_order=2).score == exp(Rational(-1, 3))
    assert formal.sentence_bleu("a b", ["b a"], max_order=2).score is sympy.S.Zero


def test_real_statistics():
    assert float(score(MLQE_PE, bleu_options()).score) == pytest.approx(0.3838798659512972, 1e-15)


def test_float_weights_give_a_result_that_can_be_used():
    weights = (1 / 3, 1 / 7, 0.123456789, math.pi / 10)
    result = score(MLQE_PE, bleu_options(weights=weights))
    expected = math.prod(float(p) ** w for p, w in zip(result.precisions, weights, strict=True))
    assert float(100 * result.score) == pytest.approx(100 * expected, 1e-14)
    assert len(str(result.score)) < 2000


def test_symbolic_weights():
    result = formal.sentence_bleu("a b c", ["a b d"], weights=(w, 1 - w))
    assert result.score == Rational(2, 3) ** w * Rational(1, 2) ** (1 - w)


def test_the_formula_differentiates():
    formula = formal.bleu_formula(weights=(w, 1 - w))
    m1, m2, t1, t2 = sympy.symbols("m1 m2 t1 t2", positive=True)
    point = {m1: 3, t1: 4, m2: 1, t2: 3, c: 4, r: 6, w: Rational(1, 2)}
    value = formula.subs(point)
    assert value == exp(Rational(-1, 2)) / 2
    slopes = [sympy.simplify(formula.diff(x).subs(point) / value) for x in (m1, c, w)]
    assert slopes == [Rational(1, 6), Rational(3, 8), log(Rational(9, 4))]


def test_the_formula_takes_numbers():
    assert formal.bleu_formula(*MLQE_PE) == score(MLQE_PE, bleu_options()).score
    with pytest.raises(ValueError, match="differ in length"):
        formal.bleu_formula([1, 2], [3])


def test_perplexity_is_exact():
    assert formal.perplexity_of([[Rational(1, 7)] * 50_000]) is sympy.Integer(7)
    assert formal.perplexity_of([[1.0, 1]]) is sympy.S.One
    assert formal.perplexity_of([[0.0, p]]) is sympy.oo
    assert formal.perplexity_of([[0.5], [0.25]]) == 2 * sqrt(2)
    assert formal.perplexity_of([["2/3", "3/8"]]) == 2


def test_cross_entropy_is_exact():
    assert formal.cross_entropy_of([[1]]) == 0
    assert formal.cross_entropy_of([["1/7"]]) == log(7)
    assert formal.cross_entropy_of([[0.125]], base=4) == Rational(3, 2)
    assert formal.cross_entropy_of([[0.01]], base=10) == 2
    assert formal.cross_entropy_of([[0.02]], base=10) == (log(2) + 2 * log(5)) / log(10)


def test_symbolic_probabilities():
    assert formal.perplexity_of([[p, p], [p]]) == 1 / p
    entropy = formal.cross_entropy_of([[p, p, 1 - p]], base=w)
    assert sympy.solve(entropy.diff(p), p) == [Rational(2, 3)]


def test_a_symbolic_model():
    hmm = HMM(t={"#": {"q": 1}, "q": {"q": 1}}, e={"q": {"a": p, "b": 1 - p}})
    assert formal.perplexity(hmm, ["a a", "a"]) == 1 / p
    assert formal.perplexity(hmm, ["a b"]).subs(p, Rational(1, 5)) == Rational(5, 2)
    assert formal.cross_entropy(hmm, {"a": w}) == -log(p)


def test_a_long_product_stays_usable():
    probs = [random.Random(seed).random() for seed in range(300)]
    result = formal.perplexity_of([probs])
    expected = math.exp(-math.fsum(map(math.log, probs)) / 300)
    assert float(2 * result - 1) == pytest.approx(2 * expected - 1, 1e-14)
    entropy = formal.cross_entropy_of([probs]).evalf(60)
    assert abs(result.evalf(50) - exp(entropy)) < 1e-48
    assert result.is_positive
    assert len(result.atoms(log)) < 30
    assert str(result).startswith("exp(")
    assert sympy.latex(result).startswith(r"\exp")


def test_a_probability_of_5000_digits_prints():
    result = formal.perplexity_of([[Rational(10**5000 + 1, 3 * 10**5000), 1]])
    assert f"log(1{'0' * 4999}1)" in str(result)
    assert float(result) == pytest.approx(math.sqrt(3), 1e-14)
