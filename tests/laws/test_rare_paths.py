"""Inputs that send `numeric` down paths which generated models seldom reach."""

from contextlib import contextmanager
from fractions import Fraction

import numpy as np
import pytest

from emverify import (
    HMM,
    PCFG,
    Bernoulli,
    Gaussian,
    ImpossibleError,
    Mixture,
    Model,
    ModelError,
    Poisson,
    TreeGrammar,
    formal,
    laws,
    numeric,
)
from emverify.numeric import training
from tests.known import OPEN_ENDED

TINY = Fraction(1, 10**300)
U = [0.5, 0.5]


def test_a_state_that_is_often_last_but_hardly_ever_left():
    rare = [1 - TINY, TINY]
    hmm = HMM.from_arrays(rare, [U, U], [U, rare[::-1]])
    assert laws.numeric_is_formal(hmm, [[0, 1]])


def test_an_empty_sentence_among_others():
    hmm = HMM({"#": {0: "2/3", "#": "1/3"}, 0: {0: "1/2", "#": "1/2"}}, {0: {"a": 1}})
    assert laws.numeric_is_formal(hmm, ["a", "", "a a"])


def test_a_start_symbol_that_makes_others_empty():
    pcfg = PCFG.from_string("S -> A 'a' [1/2] | [1/2]\nA -> S [1]")
    assert laws.numeric_is_formal(pcfg, ["a a"])


def test_hundreds_of_rules_at_one_height_below_a_cycle():
    def H(x):
        wide = [(k, (a, "b"), ()) for k in range(150) for a in ["x", "y", "z"][k % 3 :]]
        above = [("s", ("x", "b"), [k]) for k in range(150)]
        return TreeGrammar("s", [("s", ("y", "b"), ["s"]), *above, *wide])

    model = Model({"b": {"x": "1/3", "y": "2/3", "z": 0}}, H)
    exact = {state: float(beta) for state, beta in formal.inside(model, "x").items()}
    assert numeric.inside(model, "x") == pytest.approx(exact, rel=1e-12, abs=0)


def test_rules_that_differ_only_in_a_later_child():
    leaves = [(a, (a, "b")) for a in "xy"]
    rules = [("s", ("x", "b"), ["x", a]) for a in "xyx"]
    model = Model({"b": {"x": "1/3", "y": "2/3"}}, lambda _: TreeGrammar("s", leaves + rules))
    assert numeric.likelihood(model, "x") == pytest.approx(1 / 9)


def test_counts_beyond_float64_are_refused():
    with pytest.raises(ValueError, match="counts are beyond float64: scale"):
        numeric.em_step(OPEN_ENDED, {(0,) * 9: 1e308})


def test_each_distribution_learns_from_its_own_points_unless_it_has_none():
    def H(x):
        choices = [("s", (a, "which"), [a]) for a in ("near", "far")]
        points = [("near", (x, "low"), ["up"]), ("up", (x + 10, "high")), ("far", (x, "remote"))]
        return TreeGrammar("s", choices + points)

    rows = {"low": 0, "high": 10, "remote": 60, "unused": 5}
    q = {"which": {"near": 0.5, "far": 0.5}} | {b: Gaussian(mean, 1) for b, mean in rows.items()}
    step = numeric.em_step(Model(q, H), [0, 1, 2])
    means = [float(row.mean) for row in step.distributions.values()]
    assert means == pytest.approx([1, 11, 2, 5])  # the point 2 outweighs the others by exp(58.5)


def test_sequences_of_points_on_both_paths():
    hmm = HMM.from_arrays(U, [[0.9, 0.1], U], [Gaussian(0, 1), Gaussian(3, 1)])
    laws.numeric_is_certified(hmm, {(0, 1, 3, 4): 1, (2, -1, 7): TINY})


def test_an_impossible_sequence_of_points_is_named():
    hmm = HMM.from_arrays([1, 0], [[1, 0], U], [Poisson(0), Poisson(1)])
    with pytest.raises(ImpossibleError, match=r"sequence 2.*row 2"):
        numeric.em_step(hmm, [[0], [0, 3]])


def test_no_best_tree_of_an_impossible_observation():
    with pytest.raises(ImpossibleError, match="the sentence '0 7'"):
        numeric.viterbi(OPEN_ENDED.generic(), [0, 7])


def test_the_state_that_traps_a_sample_is_named():
    hmm = HMM({"#": {"a": 1}, "a": {"#": 0.5, "b": 0.5}, "b": {"b": 1}}, {q: {0: 1} for q in "ab"})
    with pytest.raises(ModelError, match="the state b to #"):
        numeric.sample(hmm, 1, seed=0)


@pytest.mark.filterwarnings("error")
def test_the_objective_has_the_priors_of_tables_and_of_distributions():
    mixture = Mixture([0.25, 0.75], [Bernoulli(0.5), Bernoulli(0.125)])
    run = numeric.train(mixture, [0, 1], steps=0, prior={"weights": 2, "probs": 3})
    expected = 2 * np.log(0.25 * 0.75) + 3 * np.log(0.5 * 0.5 * 0.125 * 0.875)
    assert run.objectives[0] - run.log_likelihoods[0] == pytest.approx(expected)
    certain = Mixture([0, 1], mixture.components)
    assert numeric.train(certain, [0], steps=0, prior=1).objectives == (-np.inf,)


@pytest.mark.parametrize("options", [{"reg_covar": 0.5}, {"min_covar": 3}])
def test_training_takes_the_options_of_a_step(options):
    mixture, points = Mixture(U, [Gaussian(0, 1), Gaussian(3, 1)]), [0, 1, 3, 5]
    step = numeric.em_step(mixture, points, **options)
    assert numeric.train(mixture, points, steps=1, **options).model == step
    assert step != numeric.em_step(mixture, points)


def test_the_progress_bar_ends_full_when_runs_converge_early(monkeypatch):
    totals, advances = [], []

    @contextmanager
    def bar(title, total, shown):
        totals.append((total, shown))
        yield lambda amount, status: advances.append((amount, status))

    monkeypatch.setattr(training, "progress_bar", bar)
    assert numeric.train(OPEN_ENDED, [[0, 1, 2]], steps=50, restarts=1, tolerance=0.1).converged
    assert totals == [(sum(amount for amount, _ in advances), True)]
    assert advances[0][1].startswith("step 0")
    assert advances[-1][1].startswith("restart 1, step")
