"""The laws of models with distributions, and that each of them can fail."""

import numpy as np
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

from emverify import (
    HMM,
    CollapseError,
    Gaussian,
    Mixture,
    check_laws,
    formal,
    laws,
    numeric,
    strategies,
)
from emverify.formal.certified.enclosed import Enclosed
from emverify.formal.sentences import Choice
from examples import exponential

KINDS = {"mixture": strategies.mixtures(), "hmm": strategies.emitting_hmms()}
GAUSSIANS = st.sampled_from(
    [strategies.gaussians(d, form) for d in (1, 2) for form in ("full", "diag", "spherical")]
)


def holds(law, data, kinds, *, generic=False):
    model, corpus = data.draw(strategies.problems(kinds))
    options = data.draw(strategies.step_options(model))
    try:
        law(model.generic() if generic else model, corpus, **options)
    except CollapseError:
        reject()


@pytest.mark.parametrize("kind", KINDS)
@given(data=st.data())
def test_closed_forms_are_the_definition(kind, data):
    model = data.draw(KINDS[kind])
    laws.closed_forms_are_the_definition(
        model, data.draw(strategies.sentences(model, max_choices=2))
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("law", [laws.numeric_is_certified, laws.certified_steps_never_fall])
@given(data=st.data())
def test_laws_of_a_step(kind, law, data):
    holds(law, data, KINDS[kind])


@given(st.data())
def test_the_generic_algorithm(data):
    holds(laws.numeric_is_certified, data, st.one_of(*KINDS.values()), generic=True)


@given(st.data())
def test_shifting_scaling_and_rotating(data):
    rows = data.draw(GAUSSIANS)
    nested = strategies.mixtures(rows, max_components=2)
    kinds = (
        strategies.mixtures(rows)
        | strategies.emitting_hmms(rows)
        | strategies.emitting_hmms(nested)
    )
    holds(laws.moving_the_data_moves_the_step, data, kinds)


@given(st.data())
def test_a_mixture_is_an_hmm(data):
    holds(
        lambda model, corpus, **_: laws.a_mixture_is_an_hmm(model, corpus), data, KINDS["mixture"]
    )


def test_a_distribution_of_ones_own():
    model, corpus = exponential.model, exponential.corpus
    assert "own_steps_are_maxima" in check_laws(model, corpus)
    hmm = HMM.from_arrays([1, 0], [["1/2", "1/2"]] * 2, model.components)
    check_laws(hmm, [corpus[:3], corpus[3:]], fixed=[((0, "E"), "rate")])
    data = numeric.sample(model, 5000, seed=0)
    rates = [row.rate for row in numeric.train(model, data, restarts=1).model.components]
    assert sorted(rates) == pytest.approx([0.25, 1], rel=0.2)
    with pytest.raises(ValueError, match=r"row 2 .* not a time"):
        numeric.em_step(model, [1, -1])


class Biased(exponential.Exponential):
    def maximise(self, x, r, options, math):
        return {"rate": r.sum() / (r @ x) * 101 / 100}


class Inverted(exponential.Exponential):
    def maximise(self, x, r, options, math):
        return {"rate": r @ x / r.sum()}


@pytest.mark.parametrize(
    ("kind", "law"), [(Biased, check_laws), (Inverted, laws.certified_steps_never_fall)]
)
def test_a_wrong_m_step_is_found(kind, law):
    with pytest.raises(laws.LawError):
        law(Mixture(["1/2", "1/2"], [kind(1), kind("1/4")]), exponential.corpus)


PLANE = Mixture(["1/4", "3/4"], [Gaussian([0, 1], np.eye(2)), Gaussian([3, 2], np.eye(2))])
POINTS = [(0, 0), (1, 2), (2, 1), (4, 4)]


def with_a_ridge(step):
    return lambda *given, **options: step(*given, **options, reg_covar=1e-6)


@pytest.mark.parametrize(
    ("owner", "name", "spoil", "law"),
    [
        (numeric, "em_step", with_a_ridge, laws.numeric_is_certified),
        (Enclosed, "step", with_a_ridge, laws.moving_the_data_moves_the_step),
        (
            Choice,
            "shares",
            lambda f: lambda *a: (f(*a)[0], f(*a)[1][:, ::-1]),
            laws.a_mixture_is_an_hmm,
        ),
        (
            formal,
            "likelihood",
            lambda f: lambda *a: 2 * f(*a),
            lambda m, c: laws.closed_forms_are_the_definition(m, c[0]),
        ),
    ],
)
def test_each_law_can_fail(owner, name, spoil, law, monkeypatch):
    law(PLANE, POINTS)
    monkeypatch.setattr(owner, name, spoil(getattr(owner, name)))
    with pytest.raises(laws.LawError):
        law(PLANE, POINTS)
