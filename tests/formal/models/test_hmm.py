import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
import sympy

from emverify import HMM, ModelError, TooLargeError, formal, numeric
from tests.known import TAGGER

U, SKEW = [0.5, 0.5], np.array([[0.9, 0.1], [0.3, 0.7]])
E = {"a": {"x": 1}}


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (([0.5, 0.4], SKEW, SKEW), "start sums to 0.9, not 1"),
        ((U, [U, [0.6, 0.6]], SKEW), "row 1 of trans sums to 1.2"),
        ((U, [U, [1.5, -0.5]], SKEW), "row 1 of trans, entry 1: -0.5 is negative"),
        ((U, SKEW, [U, [math.nan, 1]]), "row 1 of emit, entry 0: it is NaN"),
        ((U, SKEW, [U, [math.inf, 1]]), "infinite"),
        ((U, SKEW.T, SKEW), "row 0 of trans .* looks transposed"),
        ((U, SKEW, SKEW.T), "row 0 of emit .* looks transposed"),
        ((U, SKEW, np.full((3, 2), 1 / 3)), r"emit has the shape \(3, 2\).* looks transposed"),
        ((U, np.eye(3), SKEW), r"trans has the shape \(3, 3\).*\(2, 2\)"),
        ((U, [U, [1]], SKEW), "trans has the wrong shape"),
        (([U], SKEW, SKEW), "start has the shape"),
        ((U, SKEW, SKEW, U), r"row 0 of trans sums to 1.5.*end\[i\]"),
        ((U, SKEW, SKEW, [0]), "end has the shape"),
        ((["1/3", "0.6666667"], SKEW, SKEW), "start sums to"),
        (([None, 1], SKEW, SKEW), "None is not a number"),
        (([], np.empty((0, 0)), np.empty((0, 1))), "at least one state"),
        ((U, SKEW, np.empty((2, 0))), "at least one word"),
    ],
)
def test_bad_arrays_are_named(arrays, message):
    with pytest.raises(ModelError, match=message):
        HMM.from_arrays(*arrays)


@pytest.mark.parametrize(
    ("t", "e", "message"),
    [
        ({"a": {"a": 1}}, E, 'no row "#"'),
        ({"#": {"a": 1}, "a": {"a": "9/10"}}, E, "row a of t sums to 9/10"),
        ({"#": {"a": 1}, "a": {"b": 1}}, E, "row a of t leads to b, which has no row"),
        ({"#": {"a": 1}, "a": {"a": 1}}, {}, "state a needs a row in both"),
        ({"#": {"a": 1}, "a": {"a": 1}}, {"x": {"a": 1}}, "looks transposed"),
        ({"#": {"a": 1}, "a": {"a": "p", "#": "2 - p"}}, E, "row a of t sums to 2"),
        ({"#": {"a": 1}, "a": [1]}, E, "row a of t must map"),
        ({"#": {"a": "1/0"}, "a": {"a": 1}}, E, "divides by zero"),
        ({"#": {"a": "nan"}, "a": {"a": 1}}, E, "NaN"),
        ({"#": {"a": "1e999999999999999999999"}, "a": {"a": 1}}, E, "exponent"),
        ({"#": {"a": "9**9**9"}, "a": {"a": 1}}, E, "cannot read"),
        ({"#": {"a": "((9**999)**999)**999"}, "a": {"a": 1}}, E, "cannot read"),
    ],
)
def test_bad_tables_are_named(t, e, message):
    with pytest.raises(ModelError, match=message):
        HMM(t, e)


def test_text_is_never_evaluated(tmp_path):
    code = f"open({str(tmp_path / 'mark')!r}, 'w')"
    with pytest.raises(ModelError, match="cannot read"):
        HMM({"#": {"a": code}, "a": {"a": 1}}, E)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_float_is_the_decimal_that_it_prints_as(dtype):
    hmm = HMM.from_arrays([1], [[1]], np.array([[0.1, 0.9]], dtype))
    assert formal.likelihood(hmm, [0]) == sympy.Rational(1, 10)


def test_a_row_of_floats_is_divided_by_its_sum():
    row = [0.2, 0.7999999]
    labelled = HMM({"#": {0: 1}, 0: {0: 1}}, {0: dict(enumerate(row))})
    for hmm in (labelled, HMM.from_arrays([1], [[1]], [row])):
        assert formal.likelihood(hmm, [0]) == sympy.Rational(2000000, 9999999)
        assert numeric.likelihood(hmm, [0]) == pytest.approx(2000000 / 9999999, rel=1e-15)


@pytest.mark.parametrize("end", [False, True])
def test_arrays_come_back_and_are_not_shared(end):
    hmm = HMM.random(3, 5, seed=1, end=end)
    arrays = hmm.to_arrays()
    again = HMM.from_arrays(*arrays)
    assert len(arrays) == 3 + end
    arrays[0][:] = 0
    assert again == hmm == HMM.random(3, 5, seed=1, end=end) != HMM.random(3, 5, seed=2, end=end)


def test_the_empty_sentence_through_arrays():
    start, *others = TAGGER.to_arrays()
    assert len(others) == 3
    assert (type(start.sum()), type(start * 2)) == (np.float64, np.ndarray)
    with pytest.raises(ModelError, match="pass it as `empty`"):
        HMM.from_arrays(start.tolist(), *others)
    start /= start.sum()
    assert formal.likelihood(HMM.from_arrays(start, *others), []) == 0
    hmm = HMM.from_arrays(*TAGGER.to_arrays(), states=TAGGER.states, words=TAGGER.words)
    assert [*hmm.q.exact] == [*TAGGER.q.exact]


def test_models_are_immutable_values():
    with pytest.raises(AttributeError, match="immutable"):
        TAGGER.states = ()
    with pytest.raises(ValueError, match="read-only"):
        TAGGER.q.array[0] = 0
    free = HMM.symbolic(2, 2)
    assert {pickle.loads(pickle.dumps(m)) for m in (TAGGER, free)} == {TAGGER, free}


def test_partly_symbolic():
    p = sympy.Symbol("p")
    hmm = HMM({"#": {"a": 1}, "a": {"a": p, "#": "1 - p"}}, E)
    assert sympy.factor(formal.likelihood(hmm, "x x x")) == -(p**2) * (p - 1)
    assert hmm.subs({p: 0.25}).q["#", ("a", "T")] == Fraction(3, 4)
    with pytest.raises(ModelError, match="negative"):
        hmm.subs({"p": 2})
    with pytest.raises(ModelError, match="no symbol 'r'"):
        hmm.subs({"r": 1})
    with pytest.raises(ModelError, match="p has no value"):
        numeric.likelihood(hmm, "x")


def test_a_probability_below_float64_is_not_taken_for_zero():
    tiny = Fraction(1, 10**400)
    hmm = HMM({"#": {"a": 1}, "a": {"a": 1}}, {"a": {"x": tiny, "y": 1 - tiny}})
    with pytest.raises(ModelError, match="outside the range of float64"):
        numeric.log_likelihood(hmm, ["x"])


def test_a_huge_model_is_refused():
    with pytest.raises(TooLargeError, match="parameters"):
        HMM.random(10**6, 10)
