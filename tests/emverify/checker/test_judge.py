"""What the judge makes of tolerances and answers that are no ordinary numbers."""

import numpy as np
import pytest

from emverify.checker.judge import Numbers, Tolerance
from emverify.checker.layouts import Arrays, Keyed
from tests.emverify.checker.subjects import check

RIGHT = np.array([0.25, 0.75])


def symptom(got, tolerance, **more):
    expected = Numbers(layout=Arrays.of(x=(2,)), values=RIGHT, tolerance=tolerance, **more)
    with np.errstate(all="ignore"):
        return expected.judge(np.array(got)).symptom


@pytest.mark.parametrize("tolerance", [Tolerance(np.nan), Tolerance(1e-13, np.nan)])
def test_a_tolerance_that_is_nan_excuses_nothing(tolerance):
    assert symptom([0.5, 0.5], tolerance) == "wrong value"


def test_no_tolerance_excuses_nan():
    assert symptom([np.nan, 0.75], Tolerance(0, np.inf)) == "not finite"


def test_a_loss_that_could_not_be_measured_is_passed_over():
    unknown, wide = (lambda: Tolerance(np.nan)), (lambda: Tolerance(1e-6))
    got, least, worst = RIGHT * (1 + 1e-8), Tolerance(1e-13), Tolerance(1e-3)
    assert symptom(got, least, measured=[unknown], worst=worst) == "wrong value"
    assert symptom(got, least, measured=[unknown, wide], worst=worst) is None


def test_a_ragged_path_is_a_failure_of_the_code():
    report = check(hmm_viterbi=lambda *_: ([[0], [0, 0]], 0.0), regimes=["ordinary"])
    assert not report.ok


def test_a_test_reads_a_fixed_row_that_is_left_out_as_the_checker_does():
    layout = Keyed([("b", 0), ("b", 1), ("c", 0)], {}, {"b": {0: 0.25, 1: 0.75}})
    for new in ({"c": {0: 1.0}}, {"b": {0: 1.0}}):
        assert [eval(layout.entry(at), {"new": new}) for at in range(3)] == list(layout.read(new))
