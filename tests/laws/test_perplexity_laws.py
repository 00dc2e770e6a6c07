"""What perplexity and cross-entropy must satisfy in both layers."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emverify import HMM, PCFG, Bigram, Model, TreeGrammar, formal, numeric

both = pytest.mark.parametrize("layer", [formal, numeric], ids=["formal", "numeric"])
probabilities = st.fractions(0, 1, max_denominator=12) | st.floats(1e-300, 1)
corpora = st.lists(st.lists(probabilities, max_size=5), min_size=1, max_size=4).filter(any)

COIN = Model({"coin": {"h": "1/4", "t": "3/4"}}, lambda x: TreeGrammar("s", [("s", (x, "coin"))]))
ENDING = HMM(t={"#": {"q": 1}, "q": {"q": "1/3", "#": "2/3"}}, e={"q": {"a": "1/4", "b": "3/4"}})
OPEN = HMM(t={"#": {"q": 1}, "q": {"q": 1}}, e={"q": {"a": "1/4", "b": "3/4"}})


def close(value):
    return pytest.approx(value, rel=1e-12, abs=1e-15)


@given(corpora, st.sampled_from([2, 10, math.e, "1/2"]))
def test_the_layers_agree(probs, base):
    assert numeric.perplexity_of(probs) == close(float(formal.perplexity_of(probs)))
    exact = formal.cross_entropy_of(probs, base=base)
    assert numeric.cross_entropy_of(probs, base=base) == close(float(exact))


@both
@given(corpora, st.randoms(use_true_random=True))
def test_order_and_batching_do_not_matter(layer, probs, rng):
    flat = [p for sentence in probs for p in sentence]
    rng.shuffle(flat)
    assert float(layer.perplexity_of([[p] for p in flat])) == close(
        float(layer.perplexity_of(probs))
    )


@both
@pytest.mark.parametrize(
    ("probs", "perplexity", "bits"),
    [
        ([[1, 1], [1]], 1, 0),
        ([["1/7"] * 3, ["1/7"]], 7, math.log2(7)),
        ([[0.5, 0]], math.inf, math.inf),
        ([[0.5], [], [0.125]], 4, 2),  # the mean of 1/p, or of the sentences' perplexities, is 5
        ([0.5, 0.125], 4, 2),
        ([np.float16([0.5]), np.float32([0.125])], 4, 2),
        ([[Fraction(1, 2**2000), 1]], 2.0**1000, 1000),
    ],
)
def test_known_values(layer, probs, perplexity, bits):
    assert float(layer.perplexity_of(probs)) == close(perplexity)
    assert float(layer.cross_entropy_of(probs, base=2)) == close(bits)


@both
@pytest.mark.parametrize(
    ("model", "corpus", "p", "events"),
    [
        (ENDING, ["a b", "a"], 1 / 24 * 1 / 6, 5),
        (ENDING, {"a b": 2, "a": "1/2"}, (1 / 24) ** 2 * (1 / 6) ** 0.5, 7),
        (OPEN, ["a b", "a"], 3 / 64, 3),
        (Bigram.from_corpus(["a b", "a c"]), ["a b"], 1 / 2, 3),
        (PCFG.from_string("S -> 'a' S [1/2] | 'a' [1/2]"), ["a a"], 1 / 4, 3),
        (COIN, ["h", "t", "t"], 9 / 64, 3),
    ],
)
def test_models(layer, model, corpus, p, events):
    assert float(layer.perplexity(model, corpus)) == close(p ** (-1 / events))
    assert float(layer.cross_entropy(model, corpus)) == close(-math.log(p) / events)
    assert float(layer.cross_entropy(model, corpus, base=2)) == close(-math.log2(p) / events)


@both
def test_an_impossible_corpus(layer):
    assert float(layer.perplexity(OPEN, ["a", "a z"])) == math.inf


@both
def test_nothing_to_average(layer):
    for empty in ([], [[]]):
        with pytest.raises(ValueError, match="no tokens"):
            layer.perplexity_of(empty)
        with pytest.raises(ValueError, match="no tokens"):
            layer.perplexity(OPEN, empty)


@both
@pytest.mark.parametrize("p", [1.5, -0.1, math.nan, math.inf, "3/2"])
def test_not_a_probability(layer, p):
    with pytest.raises(ValueError, match="from 0 to 1"):
        layer.perplexity_of([[0.5, p]])


@both
@pytest.mark.parametrize("base", [1, 0, -2, math.inf, math.nan])
def test_not_a_base(layer, base):
    with pytest.raises(ValueError, match="base"):
        layer.cross_entropy_of([[0.5]], base=base)
