"""No false "Verified", and no false alarm: tolerances, limits, excuses, edges and time."""

import numpy as np
import pytest

from tests.emverify.checker.subjects import check, edited, functions, module

SMALL = ["ordinary", "boundary"]
RIGHT = functions("scaled")
LOOP, DIVIDE = "in sequences:", "np.divide(counts, totals, out=old.copy(), where=totals > 0)"
PADDED = LOOP, "in [np.pad(s, (0, max(map(len, sequences)) - len(s))) for s in sequences]:"
NAN = DIVIDE, "counts / totals"


def last_line(report):
    return str(report).splitlines()[-1]


@pytest.mark.parametrize(
    ("name", "wrong"),
    [
        ("hmm_posteriors", lambda f, *x: f(*x) * (len(x[3]) <= 2000)),
        ("hmm_posteriors", lambda f, *x: f(*x) * (1 if len(x[3]) <= 1000 else 0.9)),
        ("hmm_em_step", lambda f, *x: f(*x[:3], [obs[:1024] for obs in x[3]])),
        ("hmm_log_likelihood", lambda f, *x: f(*x[:3], x[3][:5000])),
    ],
)
def test_float32_excuses_no_gross_error_on_long_input(name, wrong):
    def function(*arguments):
        return wrong(RIGHT[name], *arguments)

    domain = {"length": (1, 6000), "states": 2, "sequences": 1}
    assert not check(**{name: function}, dtype="float32", regimes="large", domain=domain).ok


def test_a_limit_must_be_earned_and_is_stated():
    def raises(start, trans, emit, obs):
        raise RuntimeError

    assert not check(hmm_log_likelihood=raises, regimes="extreme").ok
    report = check(hmm_posteriors=RIGHT["hmm_posteriors"], regimes=["ordinary", "extreme"])
    assert [c.status for c in report.checks] == ["passed", "limit"]
    assert "less than 1e250 apart" in last_line(report)


def test_an_unscaled_inside_pass_fails_on_a_long_sentence():
    unscaled = functions("pcfg_charts")["pcfg_log_likelihood"]
    (failed,) = check(
        pcfg_log_likelihood=unscaled, regimes="large", domain={"length": (80, 90)}
    ).checks
    assert failed.status == "failed"
    assert failed.counterexample.got == {"log_likelihood": -np.inf}


@pytest.mark.parametrize("regimes", [SMALL, ["boundary"]])
def test_an_expected_failure_excuses_its_cause_alone(regimes):
    marks = {"hmm_em_step:boundary": "a state without counts gives NaN"}

    def run(*edits):
        step = functions("scaled", *edits)["hmm_em_step"]
        return check(hmm_em_step=step, regimes=regimes, expected_failures=marks).checks[-1]

    assert run(*NAN).status == "expected"
    for edits in ((*NAN, *PADDED), PADDED):
        assert (run(*edits).status, run(*edits).diagnosis) == (
            "failed",
            "padding is scored as word 0",
        )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("edge", ["not any(hypotheses)", "sum(map(len, hypotheses)) == 1"])
def test_basic_edges_are_tried_under_every_seed(edge, seed):
    start = "    matches, totals, c, r ="
    wrong = functions("metrics_plain", start, f"    if {edge}:\n        return 0.5\n{start}")
    assert not check(bleu=wrong["bleu"], regimes="boundary", seed=seed).ok


def test_ngrams_hashed_into_a_million_buckets_are_found():
    hashed = "zlib.crc32(repr(tokens[i : i + n]).encode()) % 2**20"
    wrong = functions(
        "metrics_plain", "import math", "import math, zlib", "tuple(tokens[i : i + n])", hashed
    )
    assert not check(bleu=wrong["bleu"], regimes="large", domain={"sequences": 1}).ok


@pytest.mark.parametrize("seed", range(3))
def test_unscaled_code_passes_the_small_regimes(seed):
    def hmm_em_step(start, trans, emit, sequences):
        firsts, moves, says = map(np.zeros_like, (start, trans, emit))
        for obs in sequences:
            alpha, beta = [start * emit[:, obs[0]]], [np.ones_like(start)]
            for word, later in zip(obs[1:], obs[:0:-1], strict=True):
                alpha.append(alpha[-1] @ trans * emit[:, word])
                beta.insert(0, trans @ (emit[:, later] * beta[0]))
            alpha, beta, p = np.array(alpha), np.array(beta), alpha[-1].sum()
            firsts += alpha[0] * beta[0] / p
            moves += trans * (alpha[:-1].T @ (emit.T[obs[1:]] * beta[1:])) / p
            np.add.at(says.T, obs, alpha * beta / p)
        return map(RIGHT["normalise"], (firsts, moves, says), (start, trans, emit))

    assert check(hmm_em_step=hmm_em_step, regimes=SMALL, seed=seed).ok


@pytest.mark.parametrize(
    "declared",
    [{"bleu_lowercase": True}, {"bleu_effective_order": True}, {"bleu_smoothing": "add-k"}],
)
def test_a_declared_convention_that_is_not_followed_is_its_own_cause(declared):
    report = check(bleu=functions("metrics_plain")["bleu"], regimes=SMALL, **declared)
    found = {finding.diagnosis for c in report.checks for finding in c.findings}
    assert found == {f"the declared convention {next(iter(declared))} is not followed"}


@pytest.mark.parametrize("in_a_file", [True, False])
def test_right_but_slow_code_is_not_accused(tmp_path, in_a_file):
    edit = "    total = ", "    while len(probs) > 100: pass\n    total = "
    edit = tuple(text.replace("total = ", "total, count = ") for text in edit)
    (path := tmp_path / "slow.py").write_text(edited("metrics_plain", *edit))
    source = path if in_a_file else module("metrics_plain", *edit)
    report = check(source, regimes=["ordinary", "large"], timeout=0.5, skip={"bleu": "not slow"})
    assert report.ok
    assert "not checked: too slow" in report.checks[-1].reason
    assert last_line(report).startswith("No fault found")
    assert "perplexity (large) not checked: too slow" in last_line(report)


def test_rtol_sets_small_errors_aside_and_says_so():
    floor = DIVIDE, f"np.maximum({DIVIDE}, 1e-15)"
    report = check(hmm_em_step=functions("scaled", *floor)["hmm_em_step"], regimes=SMALL, rtol=1e-9)
    assert report.ok
    assert "rtol=1e-09" in last_line(report)
    both = functions("scaled", *floor, *PADDED)["hmm_em_step"]
    assert not check(hmm_em_step=both, regimes="ordinary", rtol=1e-9).ok


def test_an_expected_crash_says_that_later_inputs_were_left_out(tmp_path):
    (path := tmp_path / "crash.py").write_text("import os\ndef perplexity(probs): os._exit(3)\n")
    report = check(path, regimes=["ordinary"], expected_failures={"perplexity": "it crashes"})
    assert "Left out: the inputs that were due after a crash" in last_line(report)
