"""Every planted fault is found and rightly named, and no right implementation is accused."""

import numpy as np
import pytest

from emverify.checker.signatures import REGIMES
from tests.emverify.checker.broken import FAULTS
from tests.emverify.checker.subjects import RIGHT, check, functions, module

UNSCALED = "pcfg_charts", "pcfg_general"  # right but for underflow, which `large` shows


@pytest.mark.parametrize("name", RIGHT)
def test_right_code_passes(name):
    report = check(module(name), regimes=REGIMES[:2] if name in UNSCALED else REGIMES)
    assert report.ok, report
    assert all(
        c.status == "passed" and c.cases >= 20 for c in report.checks if c.regime != "extreme"
    )


@pytest.mark.parametrize("fault", FAULTS, ids=lambda f: f"{f.name}-{f.edits[1][:50]}")
def test_fault_is_found_and_its_test_fails_until_it_is_fixed(fault):
    underflows = fault.base in UNSCALED and fault.regime == "large"
    marks = {fault.name: "probabilities underflow"} if underflows else {}
    report = check(**{fault.name: fault.function()}, regimes=fault.regime, expected_failures=marks)
    (failed,) = report.checks
    assert not report.ok
    assert failed.status == "failed"
    assert fault.diagnosis in failed.diagnosis if fault.diagnosis else failed.diagnosis is None

    def pasted(function):
        exec(failed.counterexample.test.replace("\nfrom ", "\n# "), scope := {fault.name: function})
        (test,) = (value for name, value in scope.items() if name.startswith("test_"))
        with np.errstate(all="ignore"):
            test()

    with pytest.raises((AssertionError, ArithmeticError, LookupError, ValueError)):
        pasted(fault.function())
    pasted(functions(fault.base)[fault.name])


def test_log_space_is_right_even_when_strict_and_scaling_has_a_limit():
    assert check(module("hmm_log"), regimes="extreme", strict=True).ok
    lenient, strict = (check(module("scaled"), regimes="extreme", strict=s) for s in (False, True))
    assert lenient.ok
    assert [c.status for c in lenient.checks] == ["limit", "limit", "passed", "limit"]
    assert [c.status for c in strict.checks] == ["failed", "failed", "passed", "failed"]


def test_unscaled_code_is_right_until_sentences_get_improbable():
    edits = "alpha[t] = weights / scale[t]", "alpha[t] = weights; scale[:t] = 1"
    report = check(hmm_log_likelihood=functions("scaled", *edits)["hmm_log_likelihood"])
    assert [c.status for c in report.checks] == ["passed", "passed", "failed", "limit"]
    assert "underflow" in report.checks[2].diagnosis


@pytest.mark.parametrize(
    ("name", "edits"),
    [
        ("hmm_viterbi", ("ways.argmax(axis=0)", "len(ways) - 1 - ways[::-1].argmax(axis=0)")),
        ("hmm_em_step", ("out=old.copy()", "out=np.eye(old.shape[-1])[0] + 0 * old")),
        ("hmm_log_likelihood", ("raise ValueError(", "return alpha, scale * 0  # (")),
    ],
)
def test_what_the_mathematics_leaves_open_passes(name, edits):
    assert check(**{name: functions("scaled", *edits)[name]}, regimes=REGIMES[:2]).ok


def test_a_value_error_on_possible_data_is_a_failure():
    refusing = functions("scaled", "scale[t] == 0", "scale[t] < 1e-20")["hmm_log_likelihood"]
    (failed,) = check(hmm_log_likelihood=refusing, regimes="boundary").checks
    assert "ValueError" in failed.counterexample.difference


def test_two_faults_in_one_function_are_both_named():
    edits = "normalise(firsts, start)", "start", "out=old.copy()", "out=0 * old"
    report = check(hmm_em_step=functions("scaled", *edits)["hmm_em_step"], regimes=REGIMES[:2])
    assert {finding.diagnosis for finding in report.checks[1].findings} == {
        "the start distribution is never updated",
        "a row without counts is left as zeros",
    }
