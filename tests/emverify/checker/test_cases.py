"""The generated inputs keep the contract, and the oracle is right on them."""

import flint
import numpy as np
import pytest

from emverify import check
from emverify.checker.conventions import Conventions
from emverify.checker.families.hmm.tables import Tables
from emverify.checker.family import Function, load_family
from emverify.checker.search.deck import Deck
from emverify.checker.signatures import REGIMES, SIGNATURES


def contract(name, end=(), **conventions):
    signature = SIGNATURES[name]
    family = load_family(signature.family)
    return Function(name, signature, family, Conventions(**conventions), options=end)


def cases(name, seed, regimes=REGIMES, **options):
    function, deck = contract(name, **options), Deck(seed, thorough=False)
    with np.errstate(all="ignore"):
        drawn = [case for regime in regimes for _, case in deck.cases(function, regime)]
    return list(map(function.arguments, drawn))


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
    hmm = Tables(np.ones(2), np.eye(2), np.array([[9.0, 1], [1, 9]]))
    with np.errstate(all="ignore"):
        expected = contract("hmm_log_likelihood").expect(hmm.case([(0,) * 400 + (1,) * 800]))
    assert expected.values[0] == pytest.approx(-1006.0155969044, abs=1e-10)
    assert expected.regime == "extreme"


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
