"""Cycles, depth and errors, in both layers."""

import math
from fractions import Fraction

import pytest

from emverify import HMM, PCFG, ImpossibleError, Model, ModelError, TreeGrammar, formal, numeric
from tests.known import ASTRONOMERS, OPEN_ENDED, TAGGER

both = pytest.mark.parametrize("layer", [formal, numeric], ids=["formal", "numeric"])


@both
def test_a_repeated_child_is_counted_twice(layer):
    rules = [("S", None, ["X", "X"]), *[("X", (k, k)) for k in range(3)]]
    model = Model({k: {k: 1} for k in range(3)}, lambda _: TreeGrammar("S", rules))
    assert float(layer.inside(model, 0)["X"]) == pytest.approx(3)
    assert float(layer.outside(model, 0)["X"]) == pytest.approx(6)


@both
def test_deep_derivations(layer):
    def chain(n):
        rules = [(i, ("go", "b"), [i + 1]) for i in range(n)]
        return TreeGrammar(0, [*rules, (n, ("stop", "b"))])

    model = Model({"b": {"go": "1/2", "stop": "1/2"}}, chain)
    assert float(layer.log_likelihood(model, [4000])) == pytest.approx(-4001 * math.log(2))
    assert float(layer.chi(model, 4000)["go", "b"]) == pytest.approx(4000)
    tree = layer.viterbi(model, 4000).hidden
    assert {tree} == set(model.hidden_trees(4000))
    assert repr(tree).count("go") == len(tree.children[0].events) == 4000


@both
def test_a_dead_cycle_counts_for_nothing(layer):
    grammar = PCFG.from_string("S -> A [1/2] | 'a' [1/2]\nA -> A [1] | 'a' [0]")
    for model in (grammar, grammar.generic()):
        assert [float(c) for c in layer.chi(model, "a").values()] == [0, 1, 0, 0]


@both
def test_infinite_counts_are_an_error(layer):
    critical = PCFG.from_string("S -> S S [1/2] | [1/2]")
    for model in (critical, critical.generic()):
        assert float(layer.likelihood(model, "")) == pytest.approx(1, abs=1e-7)
        with pytest.raises(ValueError, match=r"diverges|infinite"):
            layer.chi(model, "")


@both
def test_a_sum_that_diverges_is_an_error(layer):
    with pytest.raises(ValueError, match="diverges"):
        layer.likelihood(Model(OPEN_ENDED.q, lambda _: OPEN_ENDED.K), ())  # 1 for each length


@pytest.mark.parametrize(
    ("text", "mass"),
    [
        ("S -> S S [1/3] | 'a' [2/3]", 1),
        ("S -> S S [1/2] | 'a' [1/2]", 1),
        ("S -> S S [2/3] | 'a' [1/3]", 0.5),
        ("S -> A [1/4] | 'a' [3/4]\nA -> A [1]", 0.75),
        ("S -> S A [1/2] | 'a' [1/2]\nA -> A S [1/2] | 'a' [1/2]", 1),
        ("S -> S A [2/3] | 'a' [1/3]\nA -> A S [2/3] | 'a' [1/3]", 0.5),
        ("S -> 'a' [1] | A [0]\nA -> A A [0.9] | 'a' [0.1]", 1),
    ],
)
def test_tightness(text, mass):
    grammar = PCFG.from_string(text)
    assert formal.is_tight(grammar) == (mass == 1)
    assert numeric.total_mass(grammar) == pytest.approx(mass, abs=1e-7)


def test_tightness_is_exact():
    more = Fraction(1, 2) + Fraction(1, 10**30)
    assert not formal.is_tight(PCFG({("S", ("S", "S")): more, ("S", ("a",)): 1 - more}))


def test_a_row_far_below_float64_still_gets_its_step():
    emit = [["1/2", "1/2"], ["1e-30", 1 - Fraction(1, 10**30)]]
    hmm = HMM.from_arrays(["1/2", "1/2"], [[1, 0], [0, 1]], emit)
    x = [0] * 15 + [1] * 5
    for model in (hmm, hmm.generic()):
        assert numeric.em_step(model, [x]).q[0, (1, "E")] == pytest.approx(0.75)


@both
@pytest.mark.parametrize(
    ("model", "corpus", "message"),
    [
        (
            TAGGER,
            ["Bob", "Bob sees zebras run"],
            "sentence 2 'Bob sees zebras run' .* word 3, 'zebras'",
        ),
        (
            HMM.from_arrays([1, 0], [[1, 0], [0, 1]], [[1, 0], [0, 1]]),
            [[0, 0, 1, 0]],
            "produce word 3, 1",
        ),
        (HMM.from_arrays([1], [[1]], [[1]], [0]), [[0]], "end after its last word"),
        (
            ASTRONOMERS,
            ["stars saw stars", "saw stars"],
            "sentence 2 'saw stars' .* no parse from S",
        ),
        (ASTRONOMERS, ["stars saw comets"], "no rule has word 3, 'comets'"),
    ],
)
def test_an_impossible_sentence_is_named(layer, model, corpus, message):
    assert layer.log_likelihood(model, corpus) == -math.inf
    with pytest.raises(ImpossibleError, match=message):
        layer.em_step(model, corpus)


@both
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fixed": ["noun"]}, r"noun is not a part and not a condition.*\('#', 'T'\)"),
        ({"prior": -1}, "prior: -1 is negative"),
        ({"prior": {("Eve", ("noun", "E")): 1}}, "prior: .*Eve.* is not an event"),
    ],
)
def test_bad_options(layer, options, message):
    with pytest.raises(ModelError, match=message):
        layer.em_step(TAGGER, ["Alice"], **options)


@both
def test_fixed_rows_starved_rows_and_the_prior(layer):
    prior = {("cake", ("noun", "E")): 3}
    q = layer.em_step(TAGGER, ["Alice"], fixed=[("#", "T")], prior=prior).q
    assert list(map(float, q.row(("#", "T")).values())) == [0.8, 0.1, 0.1]
    assert list(map(float, q.row(("verb", "T")).values())) == [0.6, 0.1, 0.3]
    assert list(map(float, q.row(("noun", "E")).values())) == [0.25, 0, 0.75, 0, 0]
