import numpy as np
import pytest

from emverify import Corpus, formal, numeric
from tests.known import OPEN_ENDED


def decoded(corpus):
    words, ids, offsets = corpus.encoded
    return [[words[i] for i in part] for part in np.split(ids, offsets[1:-1])]


@pytest.mark.parametrize("make", [list, tuple, iter, np.array, lambda x: np.array(x, np.uint8)])
def test_any_sequence_is_a_sentence(make):
    sentences = [[7, 0, 7], [200]]
    assert decoded(Corpus(make(x) for x in sentences)) == sentences


def test_large_and_negative_numbers_are_words():
    assert decoded(Corpus([np.array([-1, 2**40]), np.array([3])])) == [[-1, 2**40], [3]]


def test_a_corpus_keeps_its_own_copy():
    sentences = [np.array([0, 1]), [2]]
    corpus = Corpus(sentences)
    sentences[0][0] = sentences[1][0] = 9
    assert decoded(corpus) == [[0, 1], [2]]


@pytest.mark.parametrize("layer", [formal, numeric])
@pytest.mark.parametrize(
    ("corpus", "message"),
    [
        ("0 1", "a corpus is a list of sentences"),
        ([0, 1], "0 is not a sentence"),
        ([np.zeros((3, 1), int)], "flat sequence"),
        ([{0, 1}], "is not a sentence"),
        ({(0,): -1}, "weight of .* negative"),
        ({(0,): float("nan")}, "weight of .* NaN"),
    ],
)
def test_bad_corpora(layer, corpus, message):
    with pytest.raises(ValueError, match=message):
        layer.log_likelihood(OPEN_ENDED, corpus)


@pytest.mark.parametrize("layer", [formal, numeric])
def test_an_impossible_sentence_of_weight_zero_is_ignored(layer):
    assert layer.log_likelihood(OPEN_ENDED, {("unknown",): 0}) == 0
