"""Code as people write it: for a part of the input, with several faults, or called otherwise."""
# ruff: noqa: E501

import numpy as np
import pytest

from emverify.checker.domain import Domain, read_option
from tests.emverify.checker.subjects import check, functions

SMALL = ["ordinary", "boundary"]
RIGHT = functions("scaled")
step, log_likelihood = RIGHT["hmm_em_step"], RIGHT["hmm_log_likelihood"]
LOOP, DIVIDE = "in sequences:", "np.divide(counts, totals, out=old.copy(), where=totals > 0)"
EDITS = {
    "only the first sentence": (LOOP, "in sequences[:1]:"),
    "last word's emission": ("says.T, obs, gamma", "says.T, obs[:-1], gamma[:-1]"),
    "pseudo-count of 0.1": ("totals = counts.sum(", "counts = counts + 0.1; totals = counts.sum("),
    "padding": (LOOP, "in [np.pad(s, (0, max(map(len, sequences)) - len(s))) for s in sequences]:"),
    "floored at 1e-15": (DIVIDE, f"np.maximum({DIVIDE}, 1e-15)"),
    "start counts every word": ("gamma[0]", "gamma.sum(0)"),
    "before the first word": ("else start)", "else start @ trans)"),
}


def diagnoses(report):
    return list(dict.fromkeys(f.diagnosis for c in report.checks for f in c.findings))


@pytest.mark.parametrize(
    "faults",
    [
        ["only the first sentence", "last word's emission"],
        ["pseudo-count of 0.1", "last word's emission"],
        ["pseudo-count of 0.1", "only the first sentence", "start counts every word"],
        ["before the first word", "last word's emission"],
        ["padding", "floored at 1e-15"],
    ],
)
def test_several_faults_are_all_named_and_no_other(faults):
    wrong = functions("scaled", *(text for fault in faults for text in EDITS[fault]))["hmm_em_step"]
    found = diagnoses(check(hmm_em_step=wrong, regimes=SMALL))
    assert len(found) == len(faults), found
    assert all(any(fault in diagnosis for diagnosis in found) for fault in faults), found


def test_the_gross_fault_is_listed_first_and_stays_gross():
    wrong = functions("scaled", *EDITS["floored at 1e-15"], *EDITS["padding"])["hmm_em_step"]
    gross, slight = check(hmm_em_step=wrong, regimes="boundary").checks[0].findings
    assert "padding" in gross.diagnosis
    assert gross.size > 0.01 > 1e-12 > slight.size
    assert float(gross.counterexample.difference.split("off by ")[1].split(",")[0]) > 0.01


def _each_in_turn(start, trans, emit, sequences):
    for obs in sequences:
        start, trans, emit = step(start, trans, emit, [obs])
    return start, trans, emit


def test_a_step_for_each_sequence_is_named():
    assert "each sequence in turn" in " ".join(
        filter(None, diagnoses(check(hmm_em_step=_each_in_turn, regimes=SMALL)))
    )


@pytest.mark.parametrize(
    ("name", "function", "wish"),
    [
        ("hmm_log_likelihood", lambda s, t, e, x: log_likelihood(s, t, e.T, x), "`emit` is taken transposed"),
        ("hmm_log_likelihood", lambda s, e, t, x: log_likelihood(s, t, e, x), "swapped"),
        ("hmm_log_likelihood", lambda x, s, t, e: log_likelihood(s, t, e, x), "(obs, start, trans, emit)"),
        ("hmm_log_likelihood", lambda s, t, e, x: log_likelihood(s, t, e, x - 1), "numbered from 1"),
        ("hmm_em_step", lambda s, t, e, x: step(*map(np.exp, (s, t, e)), x), "taken as logarithms"),
        ("hmm_em_step", lambda *x: (*step(*x)[1:], step(*x)[0]), "order (trans, emit, start)"),
        ("hmm_em_step", lambda *x: tuple(map(np.log, step(*x))), "returned as logarithms"),
        ("hmm_posteriors", lambda *x: RIGHT["hmm_posteriors"](*x).T, "returned transposed"),
        ("hmm_viterbi", lambda *x: np.add(RIGHT["hmm_viterbi"](*x), 1), "numbered from 1"),
        ("bleu", lambda r, h, n: functions("metrics_plain")["bleu"](h, r, n), "swapped"),
    ],
)  # fmt: skip
def test_an_adapter_mistake_is_not_blamed_on_the_code(name, function, wish):
    report = check(**{name: function}, regimes="ordinary")
    assert wish in report.checks[0].diagnosis
    assert not report.ok
    assert "The call does not fit" in str(report)


def test_an_ignored_parameter_is_noticed():
    def ignoring(start, trans, emit, obs):
        return log_likelihood(start, np.eye(len(start)) / 2 + 0.5 / len(start), emit, obs)

    assert (
        "`trans` is ignored"
        in check(hmm_log_likelihood=ignoring, regimes="ordinary").checks[0].diagnosis
    )


def _two_states(start, trans, emit, obs):
    return log_likelihood(start[:2], trans[:2, :2], emit[:2], obs)


@pytest.mark.parametrize(
    ("name", "function", "domain"),
    [
        ("hmm_em_step", lambda *x: step(*x[:3], x[3][:1]), {"sequences": 1}),
        ("hmm_em_step", lambda *x: step(*x[:3], np.array(x[3])), {"equal_lengths": True}),
        ("hmm_log_likelihood", _two_states, {"states": 2}),
        ("pcfg_log_likelihood", functions("pcfg_charts", "[1][start, 0", "[1]['S', 0")["pcfg_log_likelihood"], {"start_symbol": "S"}),
        ("bleu", lambda h, r, _: functions("metrics_plain")["bleu"](h, r, 4), {"max_order": 4}),
    ],
)  # fmt: skip
def test_the_report_prints_the_domain_in_which_the_code_is_right(name, function, domain):
    assert f"DOMAIN = {domain}".replace("'", '"') in str(
        check(**{name: function}, regimes="ordinary")
    )
    report = check(**{name: function}, regimes=SMALL, domain=domain)
    assert [c.status for c in report.checks] == ["passed"] * 2
    assert min(c.cases for c in report.checks) >= 20
    assert str(domain) in str(report).splitlines()[-1]


def test_declined_input_is_left_out_and_a_function_that_is_never_tried_is_no_pass():
    def one_only(start, trans, emit, sequences):
        if len(sequences) > 1:
            raise NotImplementedError("one sequence only")
        return step(start, trans, emit, sequences)

    def never(start, trans, emit, obs):
        raise NotImplementedError

    report = check(hmm_em_step=one_only, regimes=SMALL)
    assert report.ok
    assert "declined (one sequence only)" in str(report).splitlines()[-1]
    report = check(hmm_em_step=step, hmm_viterbi=never, regimes="ordinary")
    assert "Verified" not in str(report)
    assert "Never tried: hmm_viterbi" in str(report)
    with pytest.raises(ValueError, match="nothing was checked"):
        check(hmm_viterbi=never, regimes="ordinary")


@pytest.mark.parametrize(
    "text",
    [
        "sequences=1,states=2..,zeros=false",
        "sequences=1, states=(2, None), zeros=False",
        '{"sequences": 1, "states": [2, null], "zeros": false}',
    ],
)
def test_the_domain_on_the_command_line(text):
    assert Domain.of(read_option(text)).declared() == {
        "sequences": 1,
        "states": (2, None),
        "zeros": False,
    }


@pytest.mark.parametrize("domain", [{"state": 2}, {"states": 0}, {"states": (3, 2)}, {"zeros": 0}])
def test_a_wrong_domain_is_refused(domain):
    with pytest.raises(ValueError, match="domain"):
        check(hmm_em_step=step, domain=domain)


def train(start, trans, emit, sequences, steps, *, least=0):
    for _ in range(steps):
        old, (start, trans, emit) = emit, step(start, trans, emit, sequences)
        if abs(emit - old).max() < least:
            break
    return start, trans, emit


def batch(start, trans, emit, padded, lengths):
    return [log_likelihood(start, trans, emit, x[:n]) for x, n in zip(padded, lengths, strict=True)]


def pairs(start, trans, emit, obs, shift=1):
    alpha, scale = RIGHT["forward"](start, trans, emit, obs)
    beta = RIGHT["backward"](trans, emit, obs, scale)
    ahead = emit.T[obs[shift : len(obs) - 1 + shift]] * beta[1:]
    xi = alpha[:-1, :, None] * trans * ahead[:, None]
    return xi / xi.sum(axis=(1, 2), keepdims=True)


def scored(start, trans, emit, obs):
    q = np.array(RIGHT["hmm_viterbi"](start, trans, emit, obs))
    return q, np.log([start[q[0]], *trans[q[:-1], q[1:]], *emit[q, obs]]).sum()


@pytest.mark.parametrize(
    ("name", "right", "wrong", "cause"),
    [
        ("hmm_train", train, lambda *x: train(*x[:4], x[4] - 1), "one step too few"),
        ("hmm_batch_log_likelihood", batch, lambda *x: batch(*x[:4], x[4] + 9), "padding is scored"),
        ("hmm_pair_posteriors", pairs, lambda *x: pairs(*x, 0), "emission of word t, not"),
        ("hmm_viterbi", scored, lambda *x: (scored(*x)[0], log_likelihood(*x)), "is the likelihood"),
    ],
)  # fmt: skip
def test_further_contracts(name, right, wrong, cause):
    assert check(**{name: lambda *x: right(*x)}, regimes=SMALL).ok
    assert cause in check(**{name: wrong}, regimes="ordinary").checks[0].diagnosis


def test_a_loop_that_stops_early_is_named_and_a_long_right_one_passes():
    assert check(hmm_train=train, regimes="large").ok
    (failed,) = check(hmm_train=lambda *x: train(*x, least=1e-4), regimes="large").checks
    assert "stops early" in failed.diagnosis
