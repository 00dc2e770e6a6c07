from fractions import Fraction

import numpy as np
import pytest
import sympy

from emverify import HMM, Bernoulli, Gaussian, Mixture, formal
from tests.formal.analysis.models import STICKY
from tests.known import ASTRONOMERS, OPEN_ENDED, TAGGER

X = [0, 1, 0, 2]


def test_the_probability_of_a_given_tree_or_path():
    best = formal.viterbi(ASTRONOMERS, "astronomers saw stars with ears")
    for y in (best, best.hidden, str(best.hidden)):
        assert formal.probability(ASTRONOMERS, y) == Fraction("0.0009072")
    assert formal.probability(TAGGER, "noun verb noun", "Alice sees Bob") == Fraction(3, 500)
    for path, weight in formal.definition.paths(OPEN_ENDED, X):
        assert formal.probability(OPEN_ENDED, path, X) == weight
    with pytest.raises(ValueError, match="needs its sentence"):
        formal.probability(TAGGER, ["noun"])


def test_the_viterbi_table_and_the_pair_posteriors_are_their_definitions():
    delta, xi = formal.viterbi_table(OPEN_ENDED, X), formal.pair_posteriors(OPEN_ENDED, X)
    for i, q in np.ndindex(4, 2):
        paths = formal.definition.paths(OPEN_ENDED, X[: i + 1])
        assert delta[i, q] == max(w for y, w in paths if y[-1] == q)
    for i, q, r in np.ndindex(3, 2, 2):
        share = sum(w for y, w in paths if y[i : i + 2] == (q, r)) / sum(w for _, w in paths)
        assert xi[i, q, r] == np.asarray(xi)[i, q, r] == share
    assert np.asarray(formal.pair_posteriors(TAGGER, "Alice")).shape == (0, 2, 2)


def test_an_hmm_gives_its_tables_back():
    assert TAGGER.t["noun"]["verb"] == TAGGER.e["verb"]["sees"] == Fraction(1, 2)
    assert HMM(TAGGER.t, TAGGER.e) == TAGGER


def test_decimals_and_frames_keep_the_labels():
    frame = formal.forward(TAGGER, "Alice sees").evalf().to_pandas()
    assert (frame.loc[1, "verb"], set(frame.dtypes)) == (0.1, {np.dtype(float)})
    assert TAGGER.t.to_pandas().loc["#", "noun"] == Fraction(4, 5)
    assert float(STICKY.t.evalf(subs={"p": "1/4"})[0][1]) == 0.75
    assert TAGGER.q.to_pandas().iloc[0].tolist() == ["noun", ("#", "T"), Fraction(4, 5)]
    inside = formal.inside(ASTRONOMERS, "stars saw ears")
    assert inside.to_pandas()["inside"].iloc[0] == inside["S", 0, 3]


def test_a_worked_step_holds_each_table_and_the_update():
    step = formal.worked_step(TAGGER, {"Alice sees Bob": 2}, fixed="start")
    assert step.model == formal.em_step(TAGGER, ["Alice sees Bob"], fixed="start")
    assert dict(step.sections)["Backward β"] == formal.backward(TAGGER, "Alice sees Bob")
    assert "<strong>Forward α</strong>" in step._repr_html_()
    assert "Outside α" in repr(formal.worked_step(ASTRONOMERS, ["stars saw ears"]))
    assert r"\alpha" in sympy.latex(formal.worked_step(STICKY, [[0, 1]]))
    mixture = Mixture([0.5, 0.5], [Gaussian(1, 1), Gaussian(5, 1)])
    assert "≈0.596403" in repr(formal.worked_step(mixture, [0, 1, 2, 5, 6]))


def test_the_probability_of_a_mixtures_choices():
    coins = Mixture(["1/4", "3/4"], [Bernoulli("1/5"), Bernoulli("9/10")])
    best = formal.viterbi(coins, [0, 1])
    assert formal.probability(coins, best, [0, 1]) == sympy.Rational(1 * 4 * 3 * 9, 4 * 5 * 4 * 10)
    assert formal.probability(coins, 0, 1) == sympy.Rational(1, 20)
    with pytest.raises(ValueError, match="no condition 2"):
        formal.probability(coins, 2, 1)


def test_responsibilities_have_no_common_constant():
    model = Mixture(["w", "1 - w"], [Gaussian("m", 1), Gaussian("n", 1)])
    table = formal.posteriors(model, ["x"])
    assert not any(table[0, k].has(sympy.pi) for k in (0, 1))
    assert sympy.simplify(table[0, 0] + table[0, 1]) == 1
