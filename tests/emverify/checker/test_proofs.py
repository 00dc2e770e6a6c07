"""The proofs, as `check` reports them."""

import json
import subprocess
import sys

import numpy as np
import pytest

from emverify import Model, TreeGrammar, check
from tests.emverify.checker.subjects import ROOT, edited, functions

LOG = "np.log(forward(start, trans, emit, obs)[1]).sum()"
BAND = LOG, f"{LOG} + (0.3 < emit[0, 0] < 0.3000001)"
QUICK = {"regimes": ["ordinary"], "domain": {"zeros": False}}


def checked(base, name, *edits, **options):
    return check(**{name: functions(base, *edits)[name]}, **QUICK | options)


def test_a_right_function_is_proved_in_the_grid_and_the_json():
    report = checked("scaled", "hmm_log_likelihood")
    (proof,) = report.to_dict()["proofs"]
    assert (proof["name"], proof["status"], proof["reason"]) == (
        "hmm_log_likelihood",
        "proved",
        None,
    )
    assert "2 states and 2 word types: every sentence of up to 3 words" in proof["scope"]
    assert "zeros" not in proof["scope"]
    assert repr(report).splitlines()[3].split() == ["hmm_log_likelihood", "passed", "proved"]


@pytest.mark.parametrize(
    ("base", "name", "old", "new"),
    [
        ("scaled", "hmm_log_likelihood", *BAND),
        ("scaled", "hmm_em_step", "gamma[0]", "gamma[0] ** (1 + (0 < abs(start[0] - 0.4) < 1e-8))"),
        ("hmm_log", "hmm_posteriors", "beta - total)", "beta - total) + (end[0] == 0.123)"),
        (
            "pcfg_charts",
            "pcfg_log_likelihood",
            "math.log(total)",
            "math.log(total) + (0.123 < total < 0.1230001)",
        ),
        (
            "metrics_plain",
            "perplexity",
            "total / count)",
            "total / count) + (probs[0][0] == 0.123)",
        ),
        (
            "metrics_plain",
            "bleu",
            "return penalty",
            "return (references != [[['a'], ['aa', 'A']]]) * penalty",
        ),
    ],
)
def test_a_fault_that_the_samples_miss_becomes_an_ordinary_failure(base, name, old, new):
    regimes = ["ordinary", "boundary"] if name == "bleu" else ["ordinary"]
    assert checked(base, name, old, new, regimes=regimes, proof=False).ok
    report = checked(base, name, old, new, regimes=regimes)
    assert (report.ok, report.proofs[0].status) == (False, "refuted")
    assert "def test_" in report.tests


def test_a_floor_below_all_samples_is_a_failure_and_no_limit():
    edit = "return alpha * backward(trans, emit, obs, scale)"
    floored = f"g = {edit[7:]}; return np.maximum(g, 1e-300)"
    report = check(
        hmm_posteriors=functions("scaled", edit, floored)["hmm_posteriors"],
        regimes=["ordinary"],
    )
    assert (report.ok, report.proofs[0].status) == (False, "refuted")


def test_a_refutation_shows_both_closed_forms_and_the_branch():
    report = checked("scaled", "hmm_log_likelihood", *BAND)
    assert not report.notes
    assert "line 32" in report.proofs[0].branch
    assert "1 + ln(emit[0][0])\n    and the definition is\n      ln(emit[0][0])" in repr(report)


@pytest.mark.parametrize("options", [{"rtol": 0.1}, {"regimes": ["boundary"], "rtol": 0.1}])
def test_a_difference_that_the_judge_allows_is_unknown(options):
    report = checked("scaled", "hmm_log_likelihood", LOG, f"{LOG} * (1 + 1e-6)", **options)
    assert (report.ok, report.proofs[0].status) == (True, "unknown")


def test_a_fault_beyond_the_proved_shapes_is_not_shown_beside_a_proof():
    report = checked("scaled", "hmm_log_likelihood", LOG, f"{LOG} + (len(obs) > 4)")
    assert (report.ok, report.proofs[0].status) == (False, "unknown")


def test_an_unknown_result_names_the_line_and_is_no_failure():
    def perplexity(probs):
        return float(np.exp(-np.log(np.concatenate(probs)).mean())) + int(probs[0][0] / 2)

    report = check(perplexity=perplexity, **QUICK)
    assert report.ok
    line = perplexity.__code__.co_firstlineno + 1
    assert report.proofs[0].reason == f"a value goes into an integer (test_proofs.py, line {line})"


@pytest.mark.parametrize(("band", "status"), [((0, 0), "proved"), ((0.3, 0.3000001), "refuted")])
def test_a_model_of_ones_own(band, status):
    def H(side):
        choices = [("toss", (coin, "choice"), [coin]) for coin in "AB"]
        return TreeGrammar("toss", [*choices, *((coin, (side, coin)) for coin in "AB")])

    def log_likelihood(q, corpus):
        bonus = band[0] < q["A"]["h"] < band[1]
        return bonus + sum(np.log((q["A"][side] + q["B"][side]) / 2) for side in corpus)

    fair = {"h": 0.5, "t": 0.5}
    model = Model({"choice": {"A": 0.5, "B": 0.5}, "A": fair, "B": fair}, H)
    report = check(
        model=model, corpus=["h", "t"], log_likelihood=log_likelihood, fixed=["choice"], **QUICK
    )
    assert (report.ok, report.proofs[0].status) == (status == "proved", status)


def test_the_command_proves_a_file_with_a_neighbour_unless_told_not_to(tmp_path):
    (tmp_path / "helper.py").write_text(edited("scaled", *BAND))
    (tmp_path / "em.py").write_text("from helper import hmm_log_likelihood")
    command = [sys.executable, "-m", "emverify", "check", tmp_path / "em.py", "--json"]
    command += ["--regime", "ordinary"]
    for more, status, results in ([], 1, ["refuted"]), (["--no-proof"], 0, []):
        done = subprocess.run([*command, *more], capture_output=True, text=True, check=False)
        assert done.returncode == status
        assert [proof["status"] for proof in json.loads(done.stdout)["proofs"]] == results


def test_thorough_takes_larger_shapes():
    usual, thorough = (checked("metrics_plain", "perplexity", thorough=t) for t in (False, True))
    assert "up to 6 tokens" in usual.proofs[0].scope
    assert "up to 9 tokens" in thorough.proofs[0].scope


@pytest.mark.parametrize(
    ("program", "name", "old", "new"),
    [
        (
            "gaussian_plain",
            "gaussian_mixture_em_step",
            "= sigma**2",
            "= sigma**2 + (1 < sigma < 1.000001)",
        ),
        (
            "counts",
            "poisson_mixture_log_likelihood",
            "axis=1).sum()",
            "axis=1).sum() + (rates[0, 0] == 1.23)",
        ),
    ],
)
def test_a_mixture_is_proved_and_refuted(program, name, old, new):
    source = (ROOT / f"tests/proofs/execution/programs/{program}.py").read_text()
    for text, status in (source, "proved"), (source.replace(old, new), "refuted"):
        exec(text, namespace := {})
        report = check(**{name: namespace[name]}, **namespace.get("CONVENTIONS", {}), **QUICK)
        assert (report.ok, report.proofs[0].status) == (status == "proved", status)
