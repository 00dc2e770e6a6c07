"""Mixtures and HMMs with distributions: right code passes, and each planted fault is named."""

from pathlib import Path

import numpy as np
import pytest

from emverify import check
from emverify.checker.conventions import Conventions
from emverify.checker.families.distributions import variants
from emverify.checker.families.distributions.case import PointCase
from emverify.checker.families.distributions.textbook import PointEM
from emverify.checker.signatures import DISTRIBUTED
from emverify.checker.textbook import Variant

SOURCE = Path(__file__).with_name("points_right.py").read_text()
EXAMPLES = Path(__file__).parents[3] / "examples"
SETTINGS = {"covariance": "FORM", "reg_covar": "RIDGE", "min_covar": "FLOOR", "prior": "PRIOR"}
SMALL = "ordinary", "boundary"
STEP, SCORE = "gaussian_mixture_em_step", "gaussian_mixture_log_likelihood"
CHOLESKY = SOURCE[SOURCE.index("    factor = np") : SOURCE.index("\n\ndef poisson")]
SCATTER = "(r[:, k] / n[k] * away.T) @ away"
RAW_SQUARES = SCATTER, "(r[:, k] / n[k] * X.T) @ X - np.outer(new[k], new[k])"
NO_LOGS = "logsumexp(joint, axis=1)", "np.log(np.exp(joint).sum(axis=1))"
OLD_MEAN = "X - new[k]", "X - q[name][k]"
INVERSE = """    distance = np.sum((X - mean) @ np.linalg.inv(cov) * (X - mean), axis=1)
    return -0.5 * (distance + np.linalg.slogdet(2 * np.pi * cov)[1])
"""
DETERMINANT = INVERSE.replace(
    "np.linalg.slogdet(2 * np.pi * cov)[1]", "np.log(np.linalg.det(2 * np.pi * cov))"
)
SCIPY = "    return np.atleast_1d(stats.multivariate_normal(mean, cov).logpdf(X))\n"
LOG_PASSES = SOURCE[SOURCE.index("    add, e, trans") : SOURCE.index("\n\ndef log_likelihood")]
SCALED = """    logs, trans = emissions(q, obs), q["trans"]
    top = np.nan_to_num(logs.max(axis=1), neginf=0)
    e = np.exp(logs - top[:, None])
    alpha, beta, c = np.zeros_like(e), np.ones_like(e), np.zeros_like(top)
    for t in range(len(e)):
        alpha[t] = (alpha[t - 1] @ trans if t else q["start"]) * e[t]
        c[t] = alpha[t].sum()
        alpha[t] /= c[t] or 1
    for t in range(len(e) - 1, 0, -1):
        beta[t - 1] = trans @ (e[t] * beta[t]) / c[t]
    moves = trans * (alpha[:-1].T @ (e * beta / c[:, None])[1:])
    return np.sum(np.log(c) + top), alpha * beta, moves
"""


def function(name, *edits, **conventions):
    source = SOURCE
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in source, old
        source = source.replace(old, new)
    exec(source, scope := {})
    scope |= {SETTINGS[key]: value for key, value in conventions.items() if key in SETTINGS}
    scope |= {"FIXED": conventions.get("fixed", ())}
    scope |= {"DTYPE": np.dtype(conventions.get("dtype", float)).type}
    return scope["FUNCTIONS"][name]


def checked(name, *edits, regimes=SMALL, seed=0, **conventions):
    code = {name: function(name, *edits, **conventions)}
    return check(**code, regimes=regimes, seed=seed, proof=False, **conventions)


def diagnoses(report):
    return list(dict.fromkeys(f.diagnosis for c in report.checks for f in c.findings))


def assert_passes(report):
    assert all(c.status == "passed" and c.cases >= 15 for c in report.checks), report


@pytest.mark.parametrize("family", DISTRIBUTED)
def test_right_code_passes(family):
    verbs = ["log_likelihood", "posteriors", "em_step", *(["viterbi"] if "hmm" in family else [])]
    code = {name: function(name) for name in (f"{family}_{verb}" for verb in verbs)}
    assert_passes(check(**code, regimes=SMALL, seed=len(family), proof=False))


@pytest.mark.parametrize(
    ("name", "edits", "options"),
    [
        (STEP, (CHOLESKY, SCIPY), {"seed": 1}),
        (STEP, (CHOLESKY, INVERSE), {"seed": 2, "covariance": "tied"}),
        (STEP, (), {"covariance": "diag", "dtype": "float32"}),
        (STEP, (), {"covariance": "spherical", "reg_covar": 1e-6, "prior": 0.5}),
        (STEP, (), {"min_covar": 0.1, "fixed": ["means"]}),
        (STEP, (*RAW_SQUARES, *NO_LOGS, CHOLESKY, DETERMINANT), {"regimes": "ordinary"}),
        ("gmm_hmm_em_step", (), {"covariance": "tied", "fixed": ["start"], "regimes": "ordinary"}),
        ("gaussian_hmm_em_step", (LOG_PASSES, SCALED), {"covariance": "diag", "seed": 3}),
        ("poisson_hmm_train", (), {"regimes": "ordinary"}),
        ("bernoulli_mixture_train", (), {}),
    ],
)
def test_other_right_styles_and_conventions_pass(name, edits, options):
    assert_passes(checked(name, *edits, **options))


FAULTS = [
    (STEP, "ordinary", "about the old mean", OLD_MEAN),
    (STEP, "ordinary", "Bessel", (SCATTER, f"{SCATTER} * n[k] / (n[k] - 1)")),
    (STEP, "ordinary", "squares of the resp", ("n[k] * away.T", "n[k] * r[:, k] * away.T")),
    (STEP, "ordinary", "ridge of 1e-06", ("+ RIDGE", "+ 1e-6")),
    (
        STEP,
        "ordinary",
        "hard assignment",
        ("np.exp(joint - total[:, None])", "1.0 * np.eye(joint.shape[1])[joint.argmax(1)]"),
    ),
    (STEP, "boundary", "floor of 1e-09", ("RIDGE, FLOOR)", "RIDGE, 1e-9)")),
    (STEP, "boundary", "cancellation", RAW_SQUARES),
    (STEP, "boundary", "without counts", ("n > 10 * np.finfo(DTYPE).tiny", "n >= 0")),
    (
        SCORE,
        "ordinary",
        "as if it were the standard deviation",
        ("cholesky(cov)", "cholesky(cov @ cov)"),
    ),
    (SCORE, "ordinary", "√(2π) once", ("len(mean) * float", "float")),
    (SCORE, "ordinary", "not its square root", ("logdet = 2", "logdet = 4")),
    (SCORE, "boundary", "log-sum-exp", NO_LOGS),
    (SCORE, "boundary", "the determinant", (CHOLESKY, DETERMINANT)),
    (SCORE, "boundary", "unlike scales", (CHOLESKY, INVERSE.replace("inv(", "pinv("))),
    (SCORE, "large", "first 4096 points", ("mix(q, X)[0].sum()", "mix(q, X[:4096])[0].sum()")),
    ("poisson_mixture_log_likelihood", "ordinary", "x! is missing", (" - gammaln(X + 1)", "")),
    ("poisson_mixture_posteriors", "boundary", "0 · ln 0", ("xlogy(X, rate)", "X * np.log(rate)")),
    (
        "bernoulli_mixture_posteriors",
        "boundary",
        "0 · ln 0",
        ("xlog1py(1 - X, -p)", "(1 - X) * np.log1p(-p)"),
    ),
    ("poisson_hmm_em_step", "ordinary", "start counts the last point", ("g[0] for", "g[-1] for")),
    (
        "gaussian_hmm_posteriors",
        "ordinary",
        "backward pass uses the transition matrix transposed",
        ("add(trans + e[-t]", "add(trans.T + e[-t]"),
    ),
    ("gaussian_hmm_viterbi", "ordinary", "returned backwards", ("path[::-1]", "path")),
    (
        "poisson_mixture_train",
        "ordinary",
        "one step too many",
        ("range(steps)", "range(steps + 1)"),
    ),
]


@pytest.mark.parametrize(
    ("name", "regime", "diagnosis", "edits"), FAULTS, ids=[f[2] for f in FAULTS]
)
def test_fault_is_named_and_its_test_fails_until_it_is_fixed(name, regime, diagnosis, edits):
    report = checked(name, *edits, regimes=regime)
    (found,) = diagnoses(report)
    assert diagnosis in found

    def pasted(code):
        test = report.checks[0].counterexample.test
        exec(test.replace("\nfrom ", "\n# "), scope := {name: code})
        with np.errstate(all="ignore"):
            scope[f"test_{name}_{regime}"]()

    with pytest.raises((AssertionError, ValueError)):
        pasted(function(name, *edits))
    pasted(function(name))


def test_several_faults_are_each_named():
    found = diagnoses(checked(STEP, *OLD_MEAN, *NO_LOGS, "+ RIDGE", "+ 1e-6"))
    for part in ("old mean", "ridge of 1e-06", "log-sum-exp"):
        assert any(part in diagnosis for diagnosis in found), found


def test_arithmetic_is_not_blamed_for_a_wrong_formula():
    report = checked(SCORE, "(distance +", "(1.37 * distance +", regimes="boundary")
    assert diagnoses(report) == [None]


def test_scaling_has_a_limit():
    report = checked("poisson_hmm_posteriors", LOG_PASSES, SCALED, regimes=("boundary", "extreme"))
    assert [c.status for c in report.checks] == ["passed", "limit"]


def test_a_mean_is_judged_against_the_spread_of_its_points():
    edits = "n[k] @ X", "n[k] @ X * (1 + 1e-12 * (abs(X).min() > 1e8))"
    report = checked(STEP, *edits, regimes="boundary", fixed=["covs"])
    assert "means" in report.checks[0].counterexample.difference


def test_the_wrong_example_shrinks_to_two_small_points():
    report = check(EXAMPLES / "gaussian_mixture_wrong.py", regimes="ordinary", proof=False)
    assert [c.status for c in report.checks] == ["passed", "passed", "failed"]
    example = report.checks[2].counterexample
    assert sorted(example.arguments["X"].tolist()) == [[0], [1]]
    assert "responsibility" in example.working


def test_the_right_example_is_verified():
    assert_passes(check(EXAMPLES / "gaussian_mixture.py", proof=False))


def test_scikit_learn_passes_ordinary_input_and_cancels_in_diag():
    pytest.importorskip("sklearn")
    skip = {STEP: "slow", "gaussian_mixture_posteriors": "slow"}
    report = check(library="scikit-learn", regimes=SMALL, skip=skip, proof=False)
    assert [c.status for c in report.checks[:2]] == ["passed", "failed"]
    (found,) = diagnoses(report)
    assert found.startswith("cancellation")
    assert found.endswith("(only with diag, spherical)")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariance": "diagonal"}, "Did you mean diag"),
        ({"reg_covar": -1}, "reg_covar must be a number at least 0"),
        ({"prior": {"means": 1}}, "means takes no pseudo-count"),
        ({"covariance": ["full", "diag"]}, "must take covariance_type"),
    ],
)
def test_a_bad_convention_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        check(**{STEP: function(STEP)}, **options)


def test_the_variant_for_q_combines_with_one_that_reads_the_mixed_density():
    parts = {
        "weights": np.array([0.25, 0.75]),
        "means": np.array([[0.0], [2.0]]),
        "covs": np.ones((2, 1, 1)),
    }
    case = PointCase(parts, (np.array([[0.5], [1.0], [3.0]]),), "full")
    catalogue = variants.catalogue(list(parts))
    (expectation,) = (v for v in catalogue if v.message.startswith("this is Q"))
    through_mixed = Variant("", {"memberships": lambda em, _: np.exp(em.joint - em.mixed[:, None])})
    alone = PointEM(case, Conventions(), (expectation,)).score
    assert PointEM(case, Conventions(), (expectation, through_mixed)).score == alone


def test_a_fault_that_no_variants_explain_is_still_reported():
    def log_likelihood(weights, means, covs, X):
        gaps = X[:, None] - means
        squares = np.einsum("nki,kij,nkj->nk", gaps, 1 / covs, gaps)
        densities = np.exp(-squares / 2) / np.sqrt(np.linalg.det(2 * np.pi * covs))
        return np.log(densities @ weights).mean()

    report = check(gaussian_mixture_log_likelihood=log_likelihood, regimes="ordinary")
    assert [c.status for c in report.checks] == ["failed"]
