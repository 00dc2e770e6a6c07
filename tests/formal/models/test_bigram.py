from fractions import Fraction

import pytest

from emverify import Bigram, ImpossibleError, Marker, ModelError, Word, check_laws, formal, numeric

TEXT = ["Alice sees Bob", "Alice likes cake"]


def test_the_word_hash_is_not_the_boundary():
    model = Bigram.from_corpus(["a # a", "#"])
    assert model.q[Word("#"), "#"] == model.q["#", Word("#")] == Fraction(1, 2)
    assert formal.likelihood(model, "") == 0
    assert formal.likelihood(model, "# a") == Fraction(1, 8)


def test_weights_and_the_empty_sentence():
    model = Bigram.from_corpus({"a": "1/2", "": 1, "b": 0})
    assert dict(model.q) == {("#", "#"): Fraction(2, 3), ("a", "#"): Fraction(1, 3), ("#", "a"): 1}


def test_add_k_is_sparse_and_scores_unknown_words():
    model = Bigram.from_corpus(TEXT, add_k="1/2")
    outcomes = [*model.words, "#", Marker.UNKNOWN]
    assert len(model.q) == 7 + len(outcomes)
    assert all(sum(model.q[a, b] for a in outcomes) == 1 for b in outcomes)
    assert model.q["sees", "Alice"] == Fraction(3, 11)
    p = Fraction(5, 11) * Fraction(1, 11) * Fraction(1, 7)
    assert formal.likelihood(model, "Alice zebra") == p
    assert numeric.likelihood(model, "Alice zebra") == pytest.approx(float(p), rel=1e-14)
    assert formal.is_tight(model)


def test_a_smoothed_model_obeys_the_laws():
    model = Bigram.from_corpus(TEXT, add_k=1)
    assert check_laws(model, ["Bob sees zebra gnu", "Alice Alice"], prior=2, fixed=["Bob"])


def test_a_prior_on_a_smoothed_model_is_add_k():
    stepped = formal.em_step(Bigram.from_corpus(TEXT, add_k=1), TEXT, prior=3)
    assert stepped == Bigram.from_corpus(TEXT, add_k=3)


@pytest.mark.parametrize("layer", [formal, numeric])
def test_an_unseen_bigram_is_named(layer):
    with pytest.raises(ImpossibleError, match=r"sentence 2 .* b\(cake\|sees\) is 0 at word 3"):
        layer.em_step(Bigram.from_corpus(TEXT), [TEXT[0], "Alice sees cake"])


def test_symbolic():
    assert str(formal.likelihood(Bigram.symbolic("a"), "a a a")) == "b(#|a)*b(a|#)*b(a|a)**2"


def test_bad_input():
    with pytest.raises(ModelError, match="empty"):
        Bigram.from_corpus([])
    with pytest.raises(ModelError, match="leads to a, which has no row"):
        Bigram({"#": {"a": 1}})
