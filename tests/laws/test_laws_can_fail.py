"""Each law rejects a planted fault."""

from dataclasses import replace
from fractions import Fraction

import pytest
import sympy

from emverify import PCFG, Bigram, Model, TreeGrammar, check_laws, formal, laws, numeric
from emverify.formal import hmm
from emverify.formal.models import Table
from tests.known import OPEN_ENDED

X = (0, 1, 0, 2)


def test_an_ambiguous_grammar():
    def twice(x):
        return TreeGrammar("s", [("s", None, ["t"]), ("s", (x, "b")), ("t", (x, "b"))])

    with pytest.raises(laws.LawError, match="2 times"):
        check_laws(Model({"b": {"a": "1/2", "c": "1/2"}}, twice), ["a"])


@pytest.mark.parametrize("law", [laws.formal_is_the_definition, laws.chi_is_a_derivative])
def test_a_transposed_backward_pass(monkeypatch, law):
    right = hmm.backward
    monkeypatch.setattr(hmm, "backward", lambda s, w, x: right(s, w._replace(trans=w.trans.T), x))
    with pytest.raises(laws.LawError, match="χ"):
        law(OPEN_ENDED, X)


LOOP = PCFG.from_string("S -> S [1/2] | 'a' [1/2]")
HALF, STRAY = sympy.S.Half, 1e-10


def lower(best):
    return replace(best, log_probability=best.log_probability + sympy.log(HALF))


def spoil(monkeypatch, layer, verb, change):
    right = getattr(layer, verb)
    monkeypatch.setattr(layer, verb, lambda *arguments: change(right(*arguments)))


@pytest.mark.parametrize(
    ("model", "x", "verb", "change", "message"),
    [
        (OPEN_ENDED, X, "likelihood", lambda p: p * HALF, r"^p\("),
        (OPEN_ENDED, X, "viterbi", lower, "the best"),
        (LOOP, "a", "likelihood", lambda p: p * HALF, "weigh too much"),
        (LOOP, "a", "viterbi", lower, "weigh too much"),
    ],
)
def test_each_comparison_with_the_definition(monkeypatch, model, x, verb, change, message):
    laws.formal_is_the_definition(model, x)
    spoil(monkeypatch, formal, verb, change)
    with pytest.raises(laws.LawError, match=message):
        laws.formal_is_the_definition(model, x)


@pytest.mark.parametrize(
    ("verb", "change", "message"),
    [
        ("viterbi", lambda b: replace(b, log_probability=b.log_probability - STRAY), "the best"),
        ("log_likelihood", lambda value: value - STRAY, r"^ln p\(c\)"),
        ("expected_counts", lambda table: Table(table.events, table.array + STRAY), "^count"),
    ],
)
def test_each_comparison_between_the_layers(monkeypatch, verb, change, message):
    spoil(monkeypatch, numeric, verb, change)
    with pytest.raises(laws.LawError, match=message):
        laws.numeric_is_formal(OPEN_ENDED, [X])


def test_a_tiny_pseudo_count(monkeypatch):
    right = numeric.em_step
    monkeypatch.setattr(numeric, "em_step", lambda model, corpus: right(model, corpus, prior=1e-10))
    with pytest.raises(laws.LawError, match="q'"):
        laws.numeric_is_formal(OPEN_ENDED, [X])


@pytest.mark.parametrize(
    ("layer", "law", "size"),
    [
        (formal, laws.exact_step_never_falls, Fraction(1, 10**40)),
        (numeric, laws.numeric_steps_never_fall, 1e-10),
    ],
)
def test_a_tiny_step_backwards(monkeypatch, layer, law, size):
    right = layer.em_step

    def backwards(model, corpus):
        old = model.q.exact if layer is formal else model.q.floats
        return model.with_values(old - size * (right(model, corpus).q.array - old))

    monkeypatch.setattr(layer, "em_step", backwards)
    with pytest.raises(laws.LawError, match="lowers"):
        law(OPEN_ENDED, [X])


def test_an_empty_corpus_is_no_pass():
    with pytest.raises(ValueError, match="nothing to check"):
        check_laws(OPEN_ENDED, [])


def test_a_step_with_nothing_to_choose_is_no_pass():
    with pytest.raises(ValueError, match="nothing to check about a step"):
        check_laws(OPEN_ENDED, [X], fixed=["start", "trans", "emit"])
    with pytest.raises(ValueError, match="nothing to check about a step"):
        check_laws(OPEN_ENDED, [()])
    with pytest.raises(ValueError, match="nothing to check about a step"):
        check_laws(Bigram.from_corpus(["a b"]), ["a b"])


ZERO = PCFG.from_string("S -> 'a' [1/2] | 'b' [1/2] | 'c' [0]")


@pytest.mark.parametrize(
    ("corpus", "prior", "silent"),
    [
        (["a"], None, set()),
        (["a"], 1, {"exact_step_never_falls"}),  # the objective starts at 0
    ],
)
def test_only_laws_that_could_have_failed_are_named(corpus, prior, silent):
    named = check_laws(ZERO, corpus, prior=prior)
    assert set(check_laws(OPEN_ENDED, [X])) - set(named) == {"trees_are_unambiguous", *silent}


@pytest.mark.parametrize("law", [laws.numeric_is_formal, laws.numeric_steps_never_fall])
def test_a_rounding_bound_that_excuses_anything_does_not_count(law):
    assert law(OPEN_ENDED, {X: 1, (0,): 2})
    assert not law(OPEN_ENDED, {X: 1, (0,): 1e-12})


@pytest.mark.parametrize(
    ("layer", "law"),
    [(formal, laws.exact_step_never_falls), (numeric, laws.numeric_steps_never_fall)],
)
def test_an_objective_that_stays_at_0(monkeypatch, layer, law):
    monkeypatch.setattr(layer, "em_step", lambda model, corpus, prior: model)
    with pytest.raises(laws.LawError, match="leaves the objective"):
        law(ZERO, ["a"], prior=1)
