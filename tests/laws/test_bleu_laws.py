"""What BLEU must satisfy in both layers."""

import math
import random
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emverify import TooLargeError, formal, numeric
from tests.laws.metric_cases import (
    WORDS,
    corpora,
    raw_lines,
    sacrebleu_options,
    sacrebleu_result,
    spaced_lines,
    token_lists,
)

HALVES = {"weights": (0.5, 0.5)}

pytestmark = pytest.mark.parametrize("layer", [formal, numeric], ids=["formal", "numeric"])


def close(value):
    return pytest.approx(value, rel=1e-12, abs=0)


@given(corpora(spaced_lines) | corpora(raw_lines), sacrebleu_options(), st.data())
def test_equals_sacrebleu(layer, corpus, options, data):
    options["tokenize"] = data.draw(st.sampled_from(["13a", "none", "intl", "char", "zh"]))
    ours, theirs = layer.bleu(*corpus, **options), sacrebleu_result(*corpus, **options)
    assert float(ours.score) == close(theirs.score / 100)
    assert [100 * float(p) for p in ours.precisions] == close(theirs.precisions)
    assert float(ours.brevity_penalty) == close(theirs.bp)
    assert ours.statistics[2:] == (theirs.sys_len, theirs.ref_len)


@given(corpora(token_lists), sacrebleu_options(), st.randoms(use_true_random=True))
def test_order_of_sentences_and_references_does_not_matter(layer, corpus, options, rng):
    pairs = [(h, rng.sample(r, len(r))) for h, r in zip(*corpus, strict=True)]
    rng.shuffle(pairs)
    assert layer.bleu(*zip(*pairs, strict=True), **options) == layer.bleu(*corpus, **options)


@given(corpora(token_lists), st.permutations([0, -1, -2, "0", "", "a b", "a", "b", (0,), None]))
def test_names_of_words_do_not_matter(layer, corpus, names):
    def rename(tokens):
        return [names[WORDS.index(word)] for word in tokens]

    renamed = [*map(rename, corpus[0])], [[*map(rename, r)] for r in corpus[1]]
    assert layer.bleu(*renamed, max_order=2) == layer.bleu(*corpus, max_order=2)


@pytest.mark.parametrize(
    ("hypotheses", "references", "options", "score"),
    [
        (["this is a test a"], [["this is test", "this is a a"]], HALVES, 0.5**0.5),
        (["this is a test"], [["this is a test", "this is test"]], {"weights": (1,)}, 1),
        (["a b", "a"], [["a b"], ["a"]], {"max_order": 2}, 1),
        (["a b"], [["a b c", "a"]], {"max_order": 2}, 1),
        (["a b"], [["a b c", "a"]], {**HALVES, "reference_length": "closest-first"}, math.e**-0.5),
        (["a b c"], [["a", "a b c d"]], {"max_order": 2}, math.exp(-1 / 3)),
        (["a b c"], [["a", "a b c d"]], {"max_order": 2, "reference_length": "shortest"}, 1),
        (["a b"], [["b a"]], {"max_order": 2}, 0),
        (["a b"], [["b a"]], {"max_order": 2, "smoothing": "exp"}, 0.5**0.5),
        (["a b c"], [["c b a"]], {"max_order": 3, "smoothing": "exp"}, (1 / 16) ** (1 / 3)),
        (["a b c"], [["c b a"]], {"max_order": 3, "smoothing": "floor"}, (1 / 200) ** (1 / 3)),
        (["a b c"], [["c b a"]], {"max_order": 4, "smoothing": "add-k"}, (1 / 6) ** (1 / 4)),
        (["a b"], [["b a"]], {"weights": (1, 0)}, 1),
        (["a b"], [["a b"]], {}, 0),
        (["a c"], [["a b"]], {"weights": (2,)}, 0.25),
        (["a c"], [["a b"]], {"weights": ("1/4", 0, "3/4"), "effective_order": True}, 0.5),
        (["a b"], [["a b"]], {"weights": (0, 0, 1), "effective_order": True}, 0),
        ([""], [["a"]], {"smoothing": "add-k"}, 0),
        ([""], [[""]], {}, 0),
        ([["a,b"]], [[["a", ",", "b"]]], {"max_order": 1}, 0),
        ([["A"]], [[["a"]]], {"max_order": 1, "lowercase": True}, 1),
        (["a|b"], ["b|a"], {"max_order": 1, "tokenize": lambda line: line.split("|")}, 1),
        ([["a", "b"]], [["a b"]], {"max_order": 2}, 1),
        (np.array([[1, 2]]), np.array([[[1, 2]]]), {"max_order": 2}, 1),
    ],
)  # fmt: skip
def test_known_scores(layer, hypotheses, references, options, score):
    assert float(layer.bleu(hypotheses, references, **options).score) == close(score)


@pytest.mark.parametrize(
    ("hypothesis", "reference", "n", "lowercase", "plain", "modified"),
    [
        ("This this this", "This is a test", 1, True, 1, 1 / 3),
        ("This this this", "This is a test", 1, False, 1 / 3, 1 / 3),
        ("The the cat", "The cat is on the mat", 2, True, 1 / 2, 1 / 2),
        ("The the cat", "The cat is on the mat", 2, False, 0, 0),
        ("The the", "The cat is on the mat", 1, False, 1, 1),
        ("a", "a", 2, False, 0, 0),
    ],
)
def test_known_precisions(layer, hypothesis, reference, n, lowercase, plain, modified):
    arguments = [hypothesis], [[reference]], n
    assert float(layer.plain_precision(*arguments, lowercase=lowercase)) == close(plain)
    assert float(layer.modified_precision(*arguments, lowercase=lowercase)) == close(modified)


def test_brevity_penalty(layer):
    values = [float(layer.brevity_penalty(c, 4)) for c in (0, 2, 4, 5)]
    assert values == close([0, math.exp(-1), 1, 1])
    with pytest.raises(ValueError, match="negative"):
        layer.brevity_penalty(-1, 4)


def test_the_signature_records_each_convention(layer):
    result = layer.bleu(
        ["a", "b"], [["a"], ["a", "b"]], weights=(Fraction(1, 3), 0.5), smoothing="floor",
        effective_order=True, reference_length="shortest", tokenize="intl", lowercase=True,
    )  # fmt: skip
    assert result.signature == (
        "nrefs:var|case:lc|tok:intl|order:2|weights:1/3,0.5|smooth:floor[0.1]|eff:yes"
        "|reflen:shortest"
    )
    assert "|tok:given|" in layer.sentence_bleu(["a"], [["a"]]).signature


def test_one_line_of_100_000_words(layer):
    rng = random.Random(0)
    hypothesis, reference = (" ".join(rng.choices("abcdefghijklmnop", k=100_000)) for _ in "hr")
    theirs = sacrebleu_result([hypothesis], [[reference]], tokenize="none")
    ours = layer.sentence_bleu(hypothesis, [reference], tokenize="none")
    assert list(ours.statistics.matches) == theirs.counts


@pytest.mark.parametrize(
    ("hypotheses", "references", "message"),
    [
        (["a", "b", "c"], [["a", "b", "c"], ["a", "b", "c"]], "3 hypotheses but 2 .* per stream"),
        (["a"], [["a"], ["b"]], "1 hypotheses but 2"),
        ([], [], "no hypotheses"),
        ("ab", [["a"], ["b"]], "hypotheses must be a list"),
        (["a"], [[]], r"references\[0\] is empty"),
        (["a"], [["a", None]], r"references\[0\]\[1\]"),
        ([b"a"], [["a"]], r"hypotheses\[0\]"),
        ([["a", "b"]], [["a", "b"]], "wrap it in another list"),
        ([[["a"], ["b"]]], [[["a", "b"]]], "must be hashable"),
    ],
)
def test_input_of_the_wrong_shape(layer, hypotheses, references, message):
    with pytest.raises(ValueError, match=message):
        layer.bleu(hypotheses, references)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_order": 0}, "whole number from 1"),
        ({"max_order": 2.5}, "whole number from 1"),
        ({"max_order": 3, "weights": (1, 1)}, "3, but there are 2"),
        ({"weights": (1, -1)}, "from 0 to"),
        ({"weights": (math.nan,)}, "from 0 to"),
        ({"weights": (0, 0)}, "at least one"),
        ({"weights": ("x",)}, "must be a number"),
        ({"smoothing": "laplace"}, "floor, add-k, exp"),
        ({"smoothing": "exp", "smoothing_value": 1}, "goes with"),
        ({"smoothing": "floor", "smoothing_value": 2}, "from 0 to 1"),
        ({"reference_length": "longest"}, "closest, shortest"),
        ({"tokenize": "flores200"}, "13a, none"),
    ],
)
def test_wrong_options(layer, options, message):
    with pytest.raises(ValueError, match=message):
        layer.bleu(["a"], [["a"]], **options)


def test_the_order_is_limited(layer):
    with pytest.raises(TooLargeError, match="limit is 100"):
        layer.bleu(["a"], [["a"]], max_order=10**9)
