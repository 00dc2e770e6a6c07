"""The explainer against the libraries that it explains."""

import math

import pytest
import sacrebleu
from hypothesis import given
from nltk.translate.bleu_score import corpus_bleu

from emverify import explain_bleu
from tests.laws.metric_cases import (
    corpora,
    raw_lines,
    sacrebleu_options,
    sacrebleu_result,
    spaced_lines,
)

texts = corpora(spaced_lines) | corpora(raw_lines.map(lambda line: line.replace("\n", "")))


def predicted(library, corpus, options):
    return explain_bleu(*corpus, **options).libraries[library].score


def evaluate_score(hypotheses, references, order):
    """evaluate fetches its metric at run time, so this follows what its source does.

    metrics/bleu/bleu.py tokenises with 13a and calls tensorflow/nmt's scripts/bleu.py, which sums
    the shortest reference lengths and gives 0 if any precision is 0.
    """
    tokenize = sacrebleu.BLEU().tokenizer
    counts = sacrebleu_result(hypotheses, references, max_order=order)
    r = sum(min(len(tokenize(line).split()) for line in lines) for lines in references)
    if 0 in counts.counts:
        return 0
    mean = math.prod(m / t for m, t in zip(counts.counts, counts.totals, strict=True))
    return mean ** (1 / order) * min(1, math.exp(1 - r / counts.sys_len))


@given(texts, sacrebleu_options())
def test_sacrebleu(corpus, options):
    theirs = sacrebleu_result(*corpus, max_order=options["max_order"], smoothing="exp").score / 100
    assert predicted("sacrebleu", corpus, options) == pytest.approx(theirs, rel=1e-12, abs=0)


def test_sacrebleu_still_has_these_defaults():
    metric = sacrebleu.BLEU()
    metric.corpus_score(["a"], [["a"]])
    assert "case:mixed|eff:no|tok:13a|smooth:exp" in str(metric.get_signature())


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(texts, sacrebleu_options())
def test_nltk(corpus, options):
    hypotheses = [line.split() for line in corpus[0]]
    references = [[line.split() for line in lines] for lines in corpus[1]]
    theirs = corpus_bleu(references, hypotheses, (1 / options["max_order"],) * options["max_order"])
    assert predicted("nltk", corpus, options) == pytest.approx(theirs, rel=1e-11, abs=0)


@pytest.mark.heavy
@given(texts, sacrebleu_options())
def test_torchmetrics(corpus, options):
    from torchmetrics.functional.text import bleu_score

    theirs = bleu_score(*corpus, n_gram=options["max_order"]).item()
    assert predicted("torchmetrics", corpus, options) == pytest.approx(theirs, rel=1e-5, abs=0)


@given(texts, sacrebleu_options())
def test_evaluate(corpus, options):
    theirs = evaluate_score(*corpus, options["max_order"])
    assert predicted("evaluate", corpus, options) == pytest.approx(theirs, rel=1e-12, abs=0)


@given(texts, sacrebleu_options())
def test_the_causes_add_up(corpus, options):
    explanation = explain_bleu(*corpus, **options)
    for score, causes in explanation.libraries.values():
        total = float(explanation.exact.score) + sum(cause.change for cause in causes)
        assert total == pytest.approx(score, abs=1e-12)


@pytest.mark.parametrize(
    ("hypotheses", "references", "options", "library", "score", "cause"),
    [
        (["a b", "a"], [["a b"], ["a"]], {}, "nltk", 0.7071, "short sentences"),
        (["a b"], [["b a"]], {}, "nltk", 1.4917e-154, "zero precision"),
        (["a b"], [["a b c", "a"]], {}, "torchmetrics", 0.6065, "reference length"),
        (["a b."], [["a b ."]], {}, "torchmetrics", 0, "tokenisation"),
        (["a b c"], [["a", "a b c d"]], {}, "evaluate", 1, "reference length"),
        (["a b"], [["b a"]], {}, "sacrebleu", 0.7071, "smoothing"),
        (["A b"], [["a b"]], {"lowercase": True}, "evaluate", 0, "case"),
        (["a b"], [["b a"]], {"weights": (1, 0)}, "evaluate", 0, "weights"),
        (["a"], [["a"]], {"effective_order": True}, "evaluate", 0, "effective order"),
    ],
)
def test_each_cause_is_named(hypotheses, references, options, library, score, cause):
    found = explain_bleu(hypotheses, references, max_order=2, **options).libraries[library]
    assert found.score == pytest.approx(score, rel=1e-4, abs=0)
    assert [cause.convention for cause in found.causes] == [cause]
