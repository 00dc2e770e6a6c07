"""The generated inputs keep the contract, and the oracle is right on them."""

import flint
import numpy as np
import pytest

from emverify import check
from emverify.checker.balls import precisely
from emverify.checker.cases import REGIMES
from emverify.checker.conventions import Conventions
from emverify.checker.deck import Deck
from emverify.checker.hmm.case import HMMCase, Model
from emverify.checker.run import function_named
from emverify.checker.running.contents import PARAMETERS
from emverify.formal import hmm


def cases(name, seed, regimes=REGIMES, end=(), **conventions):
    function = function_named(name, (*PARAMETERS[name], *end), Conventions(**conventions))
    deck = Deck(seed, thorough=False)
    return [
        function.arguments(case) for regime in regimes for _, case in deck.cases(function, regime)
    ]


@pytest.mark.parametrize("end", [(), ("end",)])
@pytest.mark.parametrize(("seed", "dtype"), [(0, "float64"), (1, "float64"), (2, "float32")])
def test_hmm_inputs(seed, dtype, end):
    for case in cases("hmm_em_step", seed, end=end, dtype=dtype):
        sums = [
            case["start"].sum(),
            *case["trans"].sum(1) + case.get("end", 0),
            *case["emit"].sum(1),
        ]
        assert np.abs(np.array(sums) - 1).max() < 1e-12
        assert all(len(obs) and obs.dtype.kind == "i" for obs in case["sequences"])
        assert max(obs.max() for obs in case["sequences"]) < case["emit"].shape[1]


@pytest.mark.parametrize("seed", range(3))
def test_grammars_are_in_chomsky_normal_form(seed):
    for case in cases("pcfg_em_step", seed):
        lefts = {left for left, _ in case["rules"]}
        shapes = {tuple(symbol in lefts for symbol in right) for _, right in case["rules"]}
        assert shapes <= {(True, True), (False,)}
        assert case["start"] in lefts
        assert sum(case["rules"].values()) == pytest.approx(len(lefts))
        assert all(case["sentences"])


def test_the_oracle_is_rigorous_where_floats_lose_a_state():
    model = Model(np.ones(2), np.eye(2), np.array([[9.0, 1], [1, 9]]))
    case = HMMCase(model, ((0,) * 400 + (1,) * 800,))
    assert case.log_likelihood == pytest.approx(-1006.0155969044, abs=1e-10)
    assert case.depth > Conventions().precision.depth
    with precisely():
        assert case.trellises[0]._run(hmm.likelihood).rel_accuracy_bits() > 100


def test_arguments_are_fresh_and_the_caller_is_undisturbed(capsys):
    precision, errors = flint.ctx.prec, np.geterr()

    def perplexity(probs):
        print("noise")
        np.seterr(all="raise")
        value = np.exp(-np.log(np.concatenate(probs)).mean())
        for sentence in probs:
            sentence[:] = 7
        probs.clear()
        return value

    assert check(perplexity=perplexity, regimes="ordinary").ok
    assert capsys.readouterr() == ("", "")
    assert (flint.ctx.prec, np.geterr()) == (precision, errors)
