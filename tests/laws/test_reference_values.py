"""Published values, in both layers."""

import math

import numpy as np
import pytest
import sympy
from sympy import Rational, sqrt

from emverify import PCFG, Bigram, check_laws, formal, numeric
from examples import genetic_linkage, ibm_model_1, two_coins
from tests.known import ASTRONOMERS, OPEN_ENDED, TAGGER

pytestmark = pytest.mark.parametrize("layer", [formal, numeric], ids=["formal", "numeric"])


def exactly(layer, value):
    return value if layer is formal else pytest.approx(float(value), rel=1e-13, abs=0)


def test_bigram(layer):
    corpus = ["Alice sees Bob", "Alice likes cake"]
    model = Bigram.from_corpus(corpus)
    for q in (model.q, layer.em_step(Bigram.from_corpus(corpus, add_k=1), corpus).q):
        after_alice = [float(q[w, "Alice"]) for w in ("sees", "likes", "Bob", "Alice", "#")]
        assert after_alice == [0.5, 0.5, 0, 0, 0]
    assert layer.likelihood(model, corpus[0]) == exactly(layer, Rational(1, 2))


def test_hmm(layer):
    assert layer.likelihood(TAGGER, "Alice sees Bob") == exactly(layer, Rational(3, 500))
    assert layer.likelihood(TAGGER, "") == exactly(layer, Rational(1, 10))


def test_open_ended_hmm(layer):
    x = [0, 1, 0, 2]
    assert layer.likelihood(OPEN_ENDED, x) == exactly(layer, Rational(12037, 1250000))
    assert layer.viterbi(OPEN_ENDED, x).hidden == (1, 1, 1, 0)
    first = np.asarray(layer.posteriors(OPEN_ENDED, x), dtype=float)[:, 0]
    assert first == pytest.approx(
        [0.1881698098, 0.5194317521, 0.2288776273, 0.8039793969], abs=6e-11
    )


def test_pcfg(layer):
    x = "astronomers saw stars with ears"
    assert layer.likelihood(ASTRONOMERS, x) == exactly(layer, Rational("0.0015876"))
    assert layer.chi(ASTRONOMERS, x)[ASTRONOMERS.rule("NP -> NP PP")] == exactly(
        layer, Rational(4, 7)
    )
    best = layer.viterbi(ASTRONOMERS, x)
    assert best.log_probability == exactly(layer, sympy.log(Rational("0.0009072")))
    assert str(best.hidden) == (
        "(S (NP astronomers) (VP (V saw) (NP (NP stars) (PP (P with) (NP ears)))))"
    )


@pytest.mark.parametrize(
    ("text", "x", "p", "chi"),
    [
        ("S -> S [1/2] | 'a' [1/2]", "a", 1, [1, 1]),
        ("S -> 'a' S [1/2] | [1/2]", "a", Rational(1, 4), [1, 1]),
        ("S -> S S [1/4] | 'a' [1/2] | [1/4]", "", 2 - sqrt(3), None),
        (
            "S -> S S [1/4] | 'a' [1/2] | [1/4]",
            "a",
            sqrt(3) / 3,
            [Rational(1, 6), 1, Rational(1, 6)],
        ),
    ],
)
def test_cycles(layer, text, x, p, chi):
    grammar = PCFG.from_string(text)
    for model in (grammar, grammar.generic()):
        assert layer.likelihood(model, x) == exactly(layer, p)
        assert chi is None or [*layer.chi(model, x).values()] == [exactly(layer, c) for c in chi]


def test_genetic_linkage(layer):
    model, corpus, p = genetic_linkage.model, genetic_linkage.corpus, sympy.Symbol("p")
    step = formal.em_step(model, corpus, fixed=["branch"]).q["heads", "coin"]
    assert step == (159 * p + 68) / (197 * p + 144)
    assert max(sympy.solve(step - p)) == (15 + sqrt(53809)) / 394
    half = model.subs({"p": "1/2"})
    stepped = layer.em_step(half, corpus, fixed=["branch"])
    assert stepped.q["heads", "coin"] == exactly(layer, Rational(59, 97))
    assert len(check_laws(half, corpus, fixed=["branch"])) == 6


def test_two_coins(layer):
    model, corpus = two_coins.model, two_coins.corpus
    model = layer.em_step(model, corpus, fixed=["choice"])
    assert model.q.floats[[2, 4]] == pytest.approx([0.7130122354, 0.5813393083], abs=6e-11)
    for _ in range(9):
        model = numeric.em_step(model, corpus, fixed=["choice"])
    assert model.q.floats[[2, 4]] == pytest.approx([0.7967441495, 0.5196586622], abs=6e-11)
    assert check_laws(two_coins.model, corpus, fixed=["choice"])


def test_ibm_model_1(layer):
    model, corpus, fixed = ibm_model_1.model, ibm_model_1.corpus, ibm_model_1.fixed
    assert float(layer.log_likelihood(model, corpus)) == pytest.approx(6 * math.log(1 / 4))
    for expected in (Rational(1, 2), Rational(7, 11), Rational(29435, 39357)):
        model = layer.em_step(model, corpus, fixed=fixed)
        assert model.q["the", "das"] == exactly(layer, expected)
    assert check_laws(ibm_model_1.model, corpus, fixed=fixed)
