"""What users naturally write, and what it must mean."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
import sympy

from emverify import (
    HMM,
    PCFG,
    Bigram,
    Model,
    ModelError,
    TreeGrammar,
    Word,
    check_laws,
    formal,
    numeric,
)
from examples import genetic_linkage
from tests.known import OPEN_ENDED

CORPUS = [[0, 1, 0, 2]]
START = ("#", "T")


def one_step_of_training(model, corpus, **options):
    return numeric.train(model, corpus, steps=1, **options).model


STEPS = [formal.em_step, formal.definition.em_step, numeric.em_step, one_step_of_training]


@pytest.mark.parametrize("step", STEPS)
def test_fixed(step):
    kept = step(OPEN_ENDED, CORPUS, fixed=[START])
    for fixed in (START, [list(START)], {START}, iter([START])):
        assert step(OPEN_ENDED, CORPUS, fixed=fixed) == kept
    assert step(OPEN_ENDED, CORPUS, fixed=None) == step(OPEN_ENDED, CORPUS) != kept
    for wrong in (("#", "E"), 0, [{}]):
        with pytest.raises(ModelError, match="not a condition"):
            step(OPEN_ENDED, CORPUS, fixed=wrong)


@pytest.mark.parametrize("step", STEPS)
def test_a_prior_by_rows(step):
    by_rows = step(OPEN_ENDED, CORPUS, prior={START: {1: 2}})
    assert by_rows == step(OPEN_ENDED, CORPUS, prior={(1, START): 2}) != step(OPEN_ENDED, CORPUS)


def test_subs_takes_negative_values_floats_and_namesakes():
    theta = sympy.Symbol("theta", real=True)
    p = 1 / (1 + sympy.exp(theta))
    hmm = HMM.from_arrays([1], [[1]], [[p, 1 - p]])
    for key in (theta, "theta", sympy.Symbol("theta")):
        assert hmm.subs({key: -1}).q[0, (0, "E")] == p.subs(theta, -1)
    free = HMM.from_arrays([1], [[1]], [["a", "b"]])
    assert sum(free.subs({"a": 1 / 3, "b": 1 - 1 / 3}).q.row((0, "E")).values()) == 1
    with pytest.raises(ModelError, match="sums to"):
        free.subs({"a": "1/3", "b": "0.6666666"})
    with pytest.raises(ModelError, match="negative"):
        free.subs({"a": -1, "b": 2})
    with pytest.raises(ModelError, match="no symbol"):
        free.subs({(0, (0, "E")): 1})


def test_a_result_finds_its_symbols_by_name():
    form = formal.likelihood(HMM.symbolic("n", "x", end=False), "x x")
    assert str(form.subs({"t(n|#)": 1, sympy.Symbol("e(x|n)"): 2})) == "4*t(n|n)"


def test_lambda_and_the_caret():
    grammar = PCFG.from_string("S -> 'a' [lambda^2] | 'b' [1 - lambda^2]")
    assert formal.likelihood(grammar, "a") == sympy.Symbol("lambda") ** 2


@pytest.mark.parametrize("layer", [formal, numeric])
def test_a_smoothed_bigram_stays_itself_as_a_generic_model(layer):
    bigram = Bigram.from_corpus(["a b"], add_k=1)
    assert float(layer.likelihood(bigram.generic(), "b c a")) == pytest.approx(1 / 500)


def toss(x):
    def expand(n):
        return [((x, "coin"), (k for k in range(n)))]

    return TreeGrammar.unfold(1, expand)


def test_a_model_of_ones_own_pickles_and_may_generate_its_children():
    model = pickle.loads(pickle.dumps(Model({"coin": {"h": "1/3", "t": "2/3"}}, toss)))
    assert formal.likelihood(model, "h") == Fraction(1, 9)


def test_tables_of_weights_compare_by_value():
    alpha = formal.forward(OPEN_ENDED, [0, 1])
    assert alpha == formal.definition.forward(OPEN_ENDED, [0, 1])
    assert alpha != formal.forward(OPEN_ENDED, [0, 2])


def test_the_laws_refuse_powers_that_are_too_large():
    with pytest.raises(ValueError, match="small whole numbers"):
        check_laws(genetic_linkage.model.subs({"p": "1/2"}), {"AB": 0.123456789, "ab": 1})


@pytest.mark.parametrize("step", STEPS)
def test_a_prior_for_a_bigram_that_was_never_seen(step):
    bigram = step(Bigram.from_corpus(["a b"], add_k=1), ["a b"], prior={("a", "b"): 3})
    assert float(bigram.q["a", "b"]) == 0.75


@pytest.mark.parametrize("layer", [formal, numeric])
def test_errors_name_the_cause(layer):
    with pytest.raises(ModelError, match="open-ended"):
        layer.total_mass(OPEN_ENDED)
    with pytest.raises(TypeError, match="must be a model"):
        layer.inside([0], OPEN_ENDED)


@pytest.mark.parametrize("layer", [formal, numeric])
def test_a_nonterminal_may_be_named_like_the_end_of_a_rule(layer):
    pair = ("A", "A")
    rules = {("S", ("A", *pair)): 0.5, ("S", (pair,)): 0.5, ("A", ("a",)): 1, (pair, ("b",)): 1}
    assert float(layer.likelihood(PCFG(rules), "a a a")) == pytest.approx(0.5)


def test_a_rule_in_two_spellings_is_there_twice():
    with pytest.raises(ModelError, match="twice"):
        PCFG({("S", ("a",)): 1, ("S", (Word("a"),)): 0, ("S", ("b",)): 1})


def test_masked_padding_is_not_scored():
    with pytest.raises(ValueError, match="masked"):
        numeric.log_likelihood(OPEN_ENDED, np.ma.masked_equal([[0, 1], [1, 2]], 2))


def test_a_float_equals_the_decimal_that_it_prints_as():
    floats, exact = (HMM.from_arrays([1], [[1]], [row]) for row in ([0.1, 0.9], ["0.1", "0.9"]))
    assert floats == exact != HMM.from_arrays([1], [[1]], [[0.2, 0.8]])
    with pytest.raises(AttributeError, match="immutable"):
        del floats.q


@pytest.mark.parametrize("label", ["''", "#", "a b", 0])
def test_a_grammar_is_never_written_as_another(label):
    with pytest.raises(ModelError, match="cannot hold a label"):
        PCFG({("S", (label,)): 1, (label, ("a",)): 1}).to_string()
