"""What is plainly no sentence is an error in every verb; an unknown word has probability 0."""

from functools import partial

import numpy as np
import pytest
import sympy

from emverify import HMM, PCFG, Bigram, Corpus, formal, numeric
from emverify.formal import definition

TEXT = ["Alice sees Bob", "Alice likes cake"]
WORDS = "Alice sees Bob likes cake"
TAGGER = HMM.from_arrays([1], [["1/2"]], [["1/5"] * 5], ["1/2"], words=WORDS)
GRAMMAR = PCFG.from_trees(f"(S {x})" for x in TEXT)
MODELS = [TAGGER, GRAMMAR, Bigram.from_corpus(TEXT), Bigram.from_corpus(TEXT, add_k=1)]
NUMBERED = HMM.random(2, 4)
LAYERS = [formal, numeric, definition]
VERBS = ["likelihood", "chi", "viterbi", "inside", "outside", "trees"]
HMM_VERBS = ["forward", "backward", "posteriors", "paths"]


def verbs(model):
    names = VERBS + HMM_VERBS if isinstance(model, HMM) else VERBS
    return [getattr(layer, name) for layer in LAYERS for name in names if hasattr(layer, name)]


@pytest.mark.parametrize(
    ("model", "given", "cause"),
    [
        *((model, TEXT, "is several words") for model in MODELS),
        *((model, [tuple(x.split()) for x in TEXT], "in place of a word") for model in MODELS),
        *((model, np.array([3, 1]), "holds numbers, but") for model in MODELS),
        (TAGGER, ["Alice", "Alice sees"], "is several words"),
        (TAGGER, ["Alice sees Zed"], "is several words"),
        (NUMBERED, "3 1 3", "holds text, but the model's words are numbers, such as 0"),
        (NUMBERED, ["3", "1"], "holds text"),
        (NUMBERED, np.array([1, 0.5]), "whole numbers, unlike 0.5"),
        (HMM.random(2, "A C G T"), "GATTACA", r"list\(text\)"),
    ],
)
def test_every_verb_refuses_what_is_no_sentence(model, given, cause):
    for verb in verbs(model):
        with pytest.raises(ValueError, match=cause):
            verb(model, given)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_corpus_of_the_wrong_kind_has_no_log_likelihood(layer):
    with pytest.raises(ValueError, match="holds text"):
        layer.log_likelihood(NUMBERED, [[3, 1], "3 1 3"])


@pytest.mark.parametrize(
    ("known", "corpus", "cause"),
    [
        (TEXT, ["Alice sees Zed", [3, 1]], "holds numbers"),
        (TEXT, [TEXT], "is several words"),
        ([[3, 1]], ["3 1"], "holds text"),
        ([list("ACGT")], ["GATTACA"], "letters"),
    ],
)
def test_smoothing_does_not_hide_a_corpus_of_the_wrong_kind(known, corpus, cause):
    model = Bigram.from_corpus(known, add_k=1)
    verbs = [numeric.perplexity, numeric.train, partial(formal.certify, steps=1)]
    for name in ("log_likelihood", "expected_counts", "em_step"):
        verbs += [getattr(formal, name), getattr(numeric, name)]
    for verb in verbs:
        with pytest.raises(ValueError, match=cause):
            verb(model, corpus)


@pytest.mark.parametrize("layer", LAYERS)
def test_an_unknown_word_has_probability_0(layer):
    for model in MODELS[:3]:
        for sentence in ("Alice sees Zed", "Zed", ["Alice", "sees", "New York"]):
            assert layer.likelihood(model, sentence) == 0
    assert layer.likelihood(NUMBERED, [3, 9]) == layer.likelihood(NUMBERED, [9]) == 0


def test_words_may_be_phrases_and_tuples():
    hmm = HMM.from_arrays([1], [[1]], [["1/4"] * 4], words=["New York", "New", "York", ("a", 1)])
    assert formal.likelihood(hmm, ["New York", ("a", 1)]) == sympy.Rational(1, 16)
    assert formal.likelihood(hmm, ["New", "York New", ("b", 2)]) == 0


@pytest.mark.parametrize("layer", LAYERS)
def test_the_likelihood_of_a_corpus_is_the_product(layer):
    assert layer.likelihood(GRAMMAR, Corpus(TEXT)) == pytest.approx(1 / 4)
    weighted = Corpus({TEXT[0]: 3, TEXT[1]: "1/2"})
    assert float(layer.likelihood(GRAMMAR, weighted)) == pytest.approx(2**-3.5)
    assert layer.likelihood(GRAMMAR, Corpus([])) == 1


def test_the_other_verbs_refuse_a_corpus():
    for verb in verbs(TAGGER):
        if verb.__name__ not in ("likelihood", "viterbi", "posteriors"):
            with pytest.raises(ValueError, match="takes one sentence"):
                verb(TAGGER, Corpus(TEXT))


def test_a_data_frame_is_never_its_column_names():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"text": TEXT})
    with pytest.raises(ValueError, match="columns are 'text'"):
        Bigram.from_corpus(frame)
    assert Bigram.from_corpus(frame["text"]) == MODELS[2]
    rows = Corpus(pandas.DataFrame({"a": [1, 2], "b": [3, 4]}))
    assert [row.tolist() for row in rows] == [[1, 3], [2, 4]]
