"""Samples have the model's distribution, or the call fails with the reason."""

import math
from collections import Counter

import pytest

from emverify import HMM, PCFG, Bigram, Model, TreeGrammar, numeric
from emverify.formal.models import Marker, ModelError, TooLargeError
from emverify.numeric import derivations
from emverify.numeric.hmm import walks

ENDING = HMM(
    t={"#": {"n": 0.6, "v": 0.3, "#": 0.1}, "n": {"v": 0.5, "#": 0.5}, "v": {"n": 0.7, "#": 0.3}},
    e={"n": {"a": 0.8, "#": 0.2}, "v": {"#": 0.4, "c": 0.6}},
)
OPEN = HMM.from_arrays([0.6, 0.4], [[0.7, 0.3], [0, 1]], [[0, 0.4, 0.6], [0.7, 0.3, 0]])
GRAMMAR = PCFG.from_string("S -> S A [0.3] | 'a' [0.5] | [0.2]\nA -> 'b' S [0.4] | 'c' [0.6]")
COIN = {"coin": {"heads": 0.25, "tails": 0.75}}


def toss(K):
    """A coin of one's own, with the given grammar of all trees."""
    return Model(
        COIN,
        lambda x: TreeGrammar("s", [("s", (x, "coin"))]),
        K=TreeGrammar("s", K),
        pi1=lambda tree: tree.event[0],
    )


HEADS, TAILS = ("heads", "coin"), ("tails", "coin")
CASES = {
    "ending": (ENDING, None),
    "open": (OPEN, 3),
    "grammar": (GRAMMAR, None),
    "bigram": (Bigram.from_corpus(["a b", "a # a", ""]), None),
    "smoothed": (Bigram.from_corpus(["a b", "a # a"], add_k="1/2"), None),
    "no direct end": (
        Bigram({"#": {"#": 0, Marker.UNSEEN: 1}, "a": {"#": 1}, "b": {"a": 1}}),
        None,
    ),
    "own": (toss([("s", HEADS), ("s", TAILS)]), None),
    "choice": (
        toss([("s", None, ["h"]), ("s", None, ["t"]), ("h", HEADS), ("t", TAILS)]),
        None,
    ),
}


@pytest.mark.parametrize(("model", "length"), CASES.values(), ids=CASES)
def test_frequencies_follow_the_likelihood(model, length):
    count = 20_000
    seen = Counter(numeric.sample(model, count, seed=1, length=length))
    assert seen.total() == count
    for x, times in seen.most_common(25):
        p = numeric.likelihood(model, x)
        assert abs(times - count * p) <= 5 * math.sqrt(count * p * (1 - p))
    assert numeric.log_likelihood(model, [x for x in seen if len(x) < 6]) > -math.inf


@pytest.mark.parametrize(("model", "length"), CASES.values(), ids=CASES)
def test_a_seed_fixes_the_sample(model, length):
    first = numeric.sample(model, 50, seed=3, length=length)
    pairs = numeric.sample(model, 50, seed=3, length=length, hidden=True)
    assert [pair.observed for pair in pairs] == first
    assert numeric.sample(model, 50, seed=4, length=length) != first
    assert numeric.sample(model, 0, length=length) == []


def test_paths_follow_the_posterior():
    pairs = numeric.sample(OPEN, 30_000, seed=0, length=2, hidden=True)
    firsts = [path[0] for x, path in pairs if x == (1, 1)]
    assert firsts.count(0) / len(firsts) == pytest.approx(
        numeric.posteriors(OPEN, [1, 1])[0, 0], abs=0.04
    )


def test_a_deep_tree_needs_no_recursion():
    deep = PCFG.from_string("S -> 'a' S [0.9999] | 'b' [0.0001]")
    x, tree = max(numeric.sample(deep, 5, seed=0, hidden=True), key=lambda pair: len(pair.observed))
    assert len(x) > 3000
    assert tree.words == x


@pytest.mark.parametrize(
    "model",
    [
        HMM(
            t={"#": {"a": 1}, "a": {"#": 0.999, "b": 0.001}, "b": {"b": 1}},
            e={"a": {0: 1}, "b": {0: 1}},
        ),
        PCFG.from_string("S -> S S [0.5001] | 'a' [0.4999]"),
        PCFG.from_string("S -> A [1e-12] | 'a' [0.999999999999]\nA -> A A [0.9] | 'a' [0.1]"),
        PCFG.from_string("S -> A [0.001] | 'a' [0.999]\nA -> A [1]"),
        PCFG.from_string("S -> S [1]"),
        Bigram({"#": {"a": 0.001, "#": 0.999}, "a": {"a": 1}}),
    ],
)
def test_infinite_trees_are_refused_even_if_rare(model):
    with pytest.raises(ModelError, match="may never end"):
        numeric.sample(model, 1, seed=0)


def test_a_trap_that_nothing_reaches_is_harmless():
    hmm = HMM(t={"#": {"a": 1}, "a": {"#": 1}, "b": {"b": 1}}, e={"a": {0: 1}, "b": {0: 1}})
    grammar = PCFG.from_string("S -> 'a' [1] | A [0]\nA -> A A [1]")
    assert numeric.sample(hmm, 1) + numeric.sample(grammar, 1) == [(0,), ("a",)]


def test_a_critical_grammar_is_sampled_until_a_tree_is_too_large(monkeypatch):
    critical = PCFG.from_string("S -> S S [0.5] | 'a' [0.5]")
    assert len(numeric.sample(critical, 5, seed=0)) == 5
    monkeypatch.setattr(derivations, "MAX_NODES", 1000)
    with pytest.raises(TooLargeError, match="would bias"):
        numeric.sample(critical, 1000, seed=0)


def test_too_many_words_are_refused(monkeypatch):
    for model, length in ((OPEN, 10**6), (ENDING, None), (GRAMMAR, None)):
        with pytest.raises(TooLargeError):
            numeric.sample(model, 10**9, length=length)
    monkeypatch.setattr(walks, "MAX_WORDS", 1000)
    with pytest.raises(TooLargeError):
        numeric.sample(HMM.from_arrays([1], [[1]], [[1]], [1e-30]), 1)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (OPEN, {}, "give length="),
        (OPEN, {"length": -1}, "length must be a whole number"),
        (ENDING, {"length": 3}, "draws its own lengths"),
        (toss([("s", HEADS)]), {}, "total probability 0.25"),
        (Model(COIN, print), {}, "this needs K"),
        (HMM.symbolic(2, 2), {}, "has no value"),
    ],
)
def test_bad_requests_name_their_cause(model, options, message):
    with pytest.raises(ValueError, match=message):
        numeric.sample(model, 1, **options)
