"""A declared convention changes the exact answer, and so does not excuse the usual one."""

import numpy as np
import pytest

from tests.emverify.checker.subjects import check, functions, module

SMALL = ["ordinary", "boundary"]
SUM = "totals = counts.sum(axis=-1, keepdims=True)"
CLOSEST = "min((abs(len(ref) - len(hypothesis)), len(ref)) for ref in own)[1]"
DECLARED = [
    ("scaled", "hmm_log_likelihood", {"log_base": 2}, "np.log(forward", "np.log2(forward"),
    ("pcfg_charts", "pcfg_log_likelihood", {"log_base": 10}, "math.log(", "math.log10("),
    ("scaled", "hmm_em_step", {"prior": 0.5}, SUM, f"counts = counts + 0.5; {SUM}"),
    ("scaled", "hmm_em_step", {"prior": {"emit": 2}}, "normalise(says,", "normalise(says + 2,"),
    ("scaled", "hmm_em_step", {"prior": 1, "keep_zeros": True}, SUM, f"counts += old > 0; {SUM}"),
    ("scaled", "hmm_em_step", {"fixed": "start"}, "normalise(firsts, start)", "start"),
    ("pcfg_charts", "pcfg_em_step", {"prior": 0.25}, "(rules, 0.0)", "(rules, 0.25)"),
    ("metrics_plain", "bleu", {"bleu_scale": 100}, "return penalty", "return 100 * penalty"),
    ("metrics_plain", "bleu", {"bleu_reference": "shortest"}, CLOSEST, "min(map(len, own))"),
    ("metrics_plain", "bleu", {"bleu_lowercase": True}, "tuple(tokens[i : i + n])",
     "tuple(map(str.lower, tokens[i : i + n]))"),
]  # fmt: skip


@pytest.mark.parametrize(("base", "name", "conventions", "old", "new"), DECLARED)
def test_convention(base, name, conventions, old, new):
    declared = check(**{name: functions(base, old, new)[name]}, regimes=SMALL, **conventions)
    assert declared.ok, declared
    assert not check(**{name: functions(base)[name]}, regimes=SMALL, **conventions).ok


def single(base, *edits):
    """The implementation with all its arithmetic in float32."""

    def narrowed(function):
        def call(start, trans, emit, words, **end):
            tables = (x.astype(np.float32) for x in (start, trans, emit, *end.values()))
            return function(*[next(tables) for _ in range(3)], words, *tables)

        call.__wrapped__ = function
        return call

    return {k: narrowed(f) for k, f in functions(base, *edits).items() if k.startswith("hmm_")}


SCALED = ("len(start))), np.zeros(len(obs))", "len(start)), 'f'), np.zeros(len(obs), 'f')")
SCALED += ("len(trans)))", "len(trans)), 'f')")
LOG = "np.full(x.shape, -np.inf)", "np.full(x.shape, -np.inf, 'f')"


@pytest.mark.parametrize(("base", "edits"), [("scaled", SCALED), ("hmm_log", LOG)])
def test_float32_passes_only_when_declared(base, edits):
    report = check(**single(base, *edits), dtype=np.float32)
    assert report.ok, report
    undeclared = check(**single(base, *edits), regimes="ordinary").checks
    assert "float32" in undeclared[0].diagnosis


def test_float32_still_finds_a_small_fault():
    wrong = single("scaled", *SCALED, SUM, f"counts = counts + 1e-3; {SUM}")["hmm_em_step"]
    (failed,) = check(hmm_em_step=wrong, dtype="float32", regimes="ordinary").checks
    assert "pseudo-count of 0.001" in failed.diagnosis


@pytest.mark.parametrize("grammars", ["acyclic", "general"])
def test_general_grammars_are_opt_in(grammars):
    assert check(module("pcfg_general"), grammars=grammars, regimes=SMALL).ok
    cnf_only = functions("pcfg_charts")["pcfg_log_likelihood"]
    assert not check(pcfg_log_likelihood=cnf_only, grammars=grammars, regimes="ordinary").ok


def test_a_cycle_that_is_cut_short_is_found():
    assert not check(module("pcfg_general", "<= 1e-13", "<= 1e-6"), regimes="boundary").ok


def test_an_expected_failure_excuses_only_its_own_check():
    step = functions("scaled", "out=old.copy()", "out=0 * old")["hmm_em_step"]
    marks = {"hmm_em_step:boundary": "known", "hmm_em_step:ordinary": "stale"}
    report = check(hmm_em_step=step, regimes=SMALL, expected_failures=marks)
    assert report.ok
    assert [(c.status, c.reason) for c in report.checks] == [
        ("passed", None),
        ("expected", "known"),
    ]
    assert "hmm_em_step:ordinary is marked as expected to fail, but passed" in report.notes[0]
    elsewhere = {"hmm_em_step:large": "known"}
    assert not check(hmm_em_step=step, regimes=SMALL, expected_failures=elsewhere).ok


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dtype": "float16"}, "dtype must be one of float64, float32"),
        ({"prior": -1}, "prior must be a number at least 0"),
        ({"prior": {"emission": 1}}, "a part of prior"),
        ({"log_base": 1}, "log_base must be a number above 1"),
        ({"fixed": ["strat"]}, "Did you mean start"),
        ({"regimes": ["boundry"]}, "Did you mean boundary"),
        ({"regimes": []}, "a regime must be"),
        ({"hmm_emstep": len}, "Did you mean hmm_em_step"),
        ({"bleu": 3}, "bleu must be a function"),
        ({"bleu": lambda text: 0}, r"bleu must take \(hypotheses, references, max_order\)"),
        ({"expected_failures": {"perplexity": ""}}, "needs a reason"),
        ({"expected_failures": {"perplexity:big": "x"}}, "a regime must be"),
        ({"skip": {"perplexity": "slow"}}, "nothing was checked"),
        ({"library": "nltk"}, "give one thing to check"),
        ({"seed": -1}, "seed"),
    ],
)
def test_a_wrong_call_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        check(perplexity=lambda probs: 1, **options)
