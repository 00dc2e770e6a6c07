"""Each container gives the value of the plain list, or an error that names the cause."""

import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy

import emverify
from emverify import formal, numeric

layers = pytest.mark.parametrize("layer", [formal, numeric])
TEXTS = pd.DataFrame(
    {"mt": ["a b c d", "b c"], "one": ["a b c e", "b c"], "two": ["b c d", "c"]}, index=[7, 3]
)
ROWS = np.array([[[0.5, 0.25, 0.25], [0.125, 0.125, 0.75]], [[0.25, 0.5, 0.25], [0, 0, 1]]])
TARGETS = np.array([[0, 1], [2, 0]])
MASK = np.array([[1, 1], [1, 0]])  # leaves 1/2, 1/8 and 1/4, whose perplexity is 4


@layers
def test_bleu_of_columns_and_iterators(layer):
    references = TEXTS[["one", "two"]].to_numpy()
    expected = layer.bleu(list(TEXTS.mt), references.tolist(), max_order=2)
    assert expected.statistics == ((6, 4), (6, 4), 6, 6)
    for hypotheses, given in [
        (TEXTS.mt, references),
        (TEXTS.mt.astype("string"), zip(TEXTS.one, TEXTS.two, strict=True)),
        (TEXTS.mt.to_dict().values(), pd.Series(references.tolist())),
        (iter(TEXTS.mt), [set(row) for row in references]),
    ]:
        assert layer.bleu(hypotheses, given, max_order=2) == expected


@pytest.mark.parametrize(
    "score",
    [
        formal.bleu,
        numeric.bleu,
        emverify.explain_bleu,
        lambda *texts: formal.modified_precision(*texts, 1),
        lambda *texts: numeric.plain_precision(*texts, 1),
    ],
)
@pytest.mark.parametrize(
    ("hypotheses", "references", "message"),
    [
        (TEXTS[["mt", "one"]], [["a"], ["b"]], "hypotheses .* DataFrame"),
        (TEXTS.mt, TEXTS[["one", "two"]], "references .* DataFrame"),
        (["a"], [TEXTS], r"references\[0\] .* DataFrame"),
        ([TEXTS], [["a"]], r"hypotheses\[0\] .* DataFrame"),
        ({"a": 1}, [["a"]], "dict"),
        ({"a"}, [["a"]], "set"),
        (["a"], [{"text": "a"}], "dict"),
        ([b"a"], [["a"]], "decode"),
        (pd.Series(["a", None]), [["a"], ["b"]], r"hypotheses\[1\] is missing"),
        (["a"], [["a", pd.NA]], r"references\[0\]\[1\] is missing"),
        ([["a", math.nan]], [[["a"]]], "missing token"),
        ([np.ma.array([1, 2], mask=[0, 1])], [[[1]]], "masked array"),
    ],
)
def test_bleu_refuses_what_it_would_misread(score, hypotheses, references, message):
    with pytest.raises(ValueError, match=message):
        score(hypotheses, references)


@layers
@pytest.mark.parametrize("weights", [{1: 0.5, 2: 0.5}, {0.25, 0.75}, pd.DataFrame([[0.5, 0.5]])])
def test_weights_must_be_in_order(layer, weights):
    with pytest.raises(ValueError, match=f"weights .* {type(weights).__name__}"):
        layer.sentence_bleu("a b", ["a b"], weights=weights)


def test_the_formula_takes_the_names_of_its_symbols():
    formula = formal.bleu_formula(pd.Series([1], index=[5]), [2], c=3, r=4)
    assert formula == sympy.exp(sympy.Rational(-1, 3)) / 2
    with pytest.raises(ValueError, match=r"matches .* dict"):
        formal.bleu_formula({1: 3}, [4])


@layers
@pytest.mark.parametrize(
    "probs",
    [
        pd.DataFrame([[0.5, 0.125], [0.25, 0.25]]),
        pd.DataFrame({"p": [0.5, Fraction(1, 8)], "q": [Fraction(1, 4), 0.25]}),
        pd.Series([0.5, 0.125, 0.25], index=["compressed", "detach", "columns"]),
        pd.Series([[0.5], [0.125, 0.25]]),
        [pd.DataFrame([[0.5, 0.125]]), pd.Series([0.25])],
        {"a": [0.5], "b": [0.125, 0.25]}.values(),
    ],
)
def test_perplexity_reads_the_values_of_a_table(layer, probs):
    assert float(layer.perplexity_of(probs)) == pytest.approx(4)


@layers
@pytest.mark.parametrize(
    "probs", [{1: 0.5}, {0.5}, [[0.5], {0.25}], [{1: 0.5}], b"\1", "0.5", TEXTS, [[0.5], None]]
)
def test_perplexity_refuses_what_it_would_misread(layer, probs):
    with pytest.raises(ValueError, match=r"probs .*(dict|set|bytes|string|DataFrame|None)"):
        layer.cross_entropy_of(probs)


@layers
def test_a_table_as_the_mask_of_a_list(layer):
    value = layer.perplexity_of([[0.5, 0.125], [0.25, 0]], mask=pd.DataFrame(MASK))
    assert float(value) == pytest.approx(4)


@layers
@pytest.mark.parametrize("as_given", [np.asarray, np.ndarray.tolist, list])
@pytest.mark.parametrize(
    "targets", [TARGETS, TARGETS[..., None], TARGETS.astype("f4"), np.eye(3)[TARGETS]]
)
def test_rows_of_probabilities_with_targets(layer, as_given, targets):
    rows, targets, mask = map(as_given, (ROWS, targets, MASK))
    assert float(layer.perplexity_of(rows, targets=targets, mask=mask)) == pytest.approx(4)
    assert float(layer.cross_entropy_of(rows, 2, targets=targets, mask=mask)) == pytest.approx(2)
    assert float(layer.perplexity_of(rows, targets=targets)) == math.inf
    rest = layer.perplexity_of(rows, targets=targets, ignore_index=0)
    assert float(rest) == pytest.approx(math.sqrt(32))


def test_rows_of_fractions_and_symbols():
    rows = [[["p", "1 - p"], ["1/4", "3/4"]], [[Fraction(1, 2), 0.5]]]
    value = formal.perplexity_of(rows, targets=[[0, 0], [1]])
    (p,) = value.free_symbols
    assert value == 2 / sympy.cbrt(p)


def test_rows_of_log_probabilities():
    with np.errstate(divide="ignore"):
        logs = np.log(ROWS)
    assert numeric.perplexity_of(log_probs=logs, targets=TARGETS, mask=MASK) == pytest.approx(4)
    with pytest.raises(ValueError, match=r"sums to 0\.367879"):
        numeric.perplexity_of(log_probs=logs - 1, targets=TARGETS)


@layers
@pytest.mark.parametrize(
    ("rows", "keywords", "message"),
    [
        (ROWS / 2, {"targets": TARGETS}, "sums to 0.5"),
        ([["1/2", "1/4"]], {"targets": [0]}, "sums to 0.75"),
        ([[0.5, 2, -1.5]], {"targets": [0]}, "holds -1.5.*logits"),
        ([[0.5, math.nan]], {"targets": [0]}, "sums to nan"),
        (ROWS, {"targets": ROWS}, "one-hot"),
        (ROWS, {"targets": TARGETS + 1}, "target 3 is outside"),
        (ROWS, {"targets": [0, 1]}, "do not fit"),
        (ROWS, {"ignore_index": 0}, "needs targets"),
    ],
)
def test_wrong_rows_or_targets(layer, rows, keywords, message):
    with pytest.raises(ValueError, match=message):
        layer.perplexity_of(rows, **keywords)
