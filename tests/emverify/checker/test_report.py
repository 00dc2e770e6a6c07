import json
from fractions import Fraction

import numpy as np
import pytest

from emverify import HMM, formal
from emverify.checker import notation
from tests.emverify.checker.subjects import check, functions, module

pytest_plugins = ["pytester"]
SMALL = ["ordinary", "boundary"]
STUCK = "normalise(firsts, start)", "start"


def stuck(**options):
    return check(hmm_em_step=functions("scaled", *STUCK)["hmm_em_step"], **options)


def test_the_counterexample_is_small_and_its_exact_value_is_the_formal_one():
    example = stuck(regimes="ordinary").checks[0].counterexample.to_dict()
    *tables, sequences = example["input"].values()
    tables = [np.frompyfunc(Fraction, 1, 1)(np.array(table, object)) for table in tables]
    assert [table.shape for table in tables] == [(2,), (2, 2), (2, 2)]
    assert max(p.denominator for table in tables for p in table.flat) <= 4
    assert sum(map(len, sequences)) == 2
    new = formal.em_step(HMM.from_arrays(*tables), sequences)
    assert example["exact"]["start"] == [str(new.q[state, ("#", "T")]) for state in (0, 1)]
    assert example["difference"].startswith("start[0] is 0.5, not ")
    assert "forward[1]" in example["working"]


def test_a_size_threshold_is_shrunk_to():
    edit = "np.log(sentence)", "np.log(sentence[:1000])"
    (failed,) = check(
        perplexity=functions("metrics_plain", *edit)["perplexity"], regimes="large"
    ).checks
    assert [len(sentence) for sentence in failed.counterexample.arguments["probs"]] == [1001]


def test_one_cause_is_reported_once():
    report = check(module("scaled", "alpha[t - 1] @ trans", "trans @ alpha[t - 1]"), regimes=SMALL)
    assert str(report).count("Counterexample for hmm_log_likelihood") == 1
    text = str(report := stuck(regimes=SMALL))
    assert text.count("Counterexample") == 1
    assert "FAILED hmm_em_step (ordinary, boundary)" in text
    assert [c["same_cause_as"] for c in report.to_dict()["checks"]] == [None, "ordinary"]


def test_the_seed_decides_the_report():
    first, again, other = (stuck(regimes=SMALL, seed=seed).to_dict() for seed in (5, 5, 6))
    assert json.dumps(first) == json.dumps(again)
    assert first["checks"] != other["checks"]


def test_a_pass_states_its_coverage_and_error():
    nudged = functions("metrics_plain", "return np.exp(", "return (1 + 2e-14) * np.exp(")
    report = check(perplexity=nudged["perplexity"], regimes="ordinary")
    assert report.checks[0].largest_error == pytest.approx(2e-14, rel=0.1)
    assert "positive probabilities" in str(report)
    assert "largest relative error 2" in str(report)


def test_thorough_tries_more():
    right = functions("metrics_plain")["perplexity"]
    usual, more = (check(perplexity=right, regimes="ordinary", thorough=t) for t in (False, True))
    assert more.checks[0].cases > 5 * usual.checks[0].cases


def test_messages_stay_text():
    def perplexity(probs):
        raise RuntimeError("<script>\x1b[2J'''")

    report = check(perplexity=perplexity, regimes="ordinary")
    assert "\x1b" not in str(report)
    assert "<script>" not in report._repr_html_()
    assert "<td>FAILED</td>" in report._repr_html_()
    compile(report.tests, "tests", "exec")


@pytest.mark.parametrize(
    "value", [[0] * 400 + [1, 2] + [1] * 9, [[0.5] * 7] * 8, [1 / 3, 1e-30, 1.0], [[], ["'\n"]]]
)
def test_source_gives_the_value_back(value):
    assert eval(notation.source(value)) == value


def test_parametrize_with_checks(pytester):
    pytester.makepyfile(
        """
        import numpy as np
        from emverify import parametrize_with_checks

        def floored(probs):
            return np.exp(-np.log(np.maximum(np.concatenate(probs), 1e-12)).mean())

        @parametrize_with_checks(perplexity=floored, expected_failures={"perplexity:large": "old"})
        def test_it(check):
            check()
        """
    )
    result = pytester.runpytest_subprocess("-v")
    result.assert_outcomes(passed=1, failed=1, xfailed=2)
    result.stdout.fnmatch_lines(["*perplexity-boundary* FAILED*", "*floored at 1e-12*"])


def test_coverage_claims_impossible_data_only_where_it_was_asked_for():
    report = check(module("scaled"), regimes="boundary")
    claims = {c.name for c in report.checks if "impossible data" in c.kinds}
    assert claims == {"hmm_log_likelihood"}
