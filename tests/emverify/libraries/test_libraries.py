"""Generation alone finds the released libraries' known faults, and passes their ordinary work."""

import sys

import pytest

from emverify import check
from emverify.checker.signatures import SIGNATURES
from tests.emverify.checker.subjects import edited

SMALL = ["ordinary", "boundary"]
heavy = pytest.mark.heavy


def only(*prefixes):
    """What to skip, so that only these functions are checked."""
    return {name: "not this test's" for name in SIGNATURES if not name.startswith(prefixes)}


def findings(library, **options):
    """Each function's diagnoses and differences, as one text for each regime."""
    return {
        (c.name, c.regime): " ".join(
            f"{f.diagnosis} {f.counterexample.difference}" for f in c.findings
        )
        for c in check(library=library, **options).checks
        if c.findings
    }


def test_hmmlearn():
    found = findings("hmmlearn", regimes=SMALL, skip=only("hmm"))
    assert list(found) == [("hmm_em_step", "boundary")]
    assert "left as zeros" in found["hmm_em_step", "boundary"]


def test_hmmlearn_with_distributions():
    skip, domain = only("gaussian_hmm_em", "poisson_hmm_em", "gmm_hmm_em"), {"states": 2}
    found = findings("hmmlearn", regimes="ordinary", skip=skip, domain=domain, covariance="diag")
    assert list(found) == [("gmm_hmm_em_step", "ordinary")]
    assert "about the old mean" in found["gmm_hmm_em_step", "ordinary"]


def test_hmmlearn_scaling_loses_a_state_only_in_the_extreme():
    found = findings("hmmlearn-scaling", skip=only("hmm"))
    assert "further apart than floats can hold" in found["hmm_log_likelihood", "extreme"]
    assert {name for name, regime in found if regime != "extreme"} == {"hmm_em_step"}


def test_nltk():
    found = findings("nltk", regimes=SMALL, timeout=10)
    assert [name for name, regime in found if regime == "ordinary"] == ["hmm_em_step"]
    assert "start distribution is never updated" in found["hmm_em_step", "ordinary"]
    assert not {"hmm_log_likelihood", "hmm_viterbi"} & {name for name, _ in found}
    assert "timed out" in found["pcfg_log_likelihood", "boundary"]
    if sys.version_info < (3, 12):  # on 3.13 the smallest cycle gets its right answer
        assert "RecursionError" in found["pcfg_log_likelihood", "boundary"]
    assert "IndexError" in found["pcfg_log_likelihood", "boundary"]
    assert "at least 1" in found["bleu", "boundary"]


def test_sacrebleu_is_right_under_its_documented_smoothing():
    assert not findings("sacrebleu")
    assert (
        "method exp"
        in findings("sacrebleu", bleu_smoothing=None, regimes=SMALL)["bleu", "boundary"]
    )


@heavy
def test_torchmetrics():
    found = findings("torchmetrics", regimes=SMALL)
    assert list(found) == [("bleu", "boundary")]
    assert "tie goes to the first" in found["bleu", "boundary"]


@heavy
def test_pomegranate():
    found = findings("pomegranate", regimes=SMALL, skip=only("hmm"))
    assert {regime for _, regime in found} == {"boundary"}
    assert "impossible data gets NaN" in found["hmm_log_likelihood", "boundary"]
    assert "only one word" in found["hmm_em_step", "boundary"]
    assert "becomes NaN" in found["hmm_em_step", "boundary"]
    drift = findings("pomegranate-float32", regimes="extreme")["hmm_log_likelihood", "extreme"]
    assert "rounding errors build up" in drift


@heavy
def test_dynamax():
    found = findings(
        "dynamax", regimes=SMALL, skip=only("hmm_log", "hmm_posteriors", "hmm_viterbi")
    )
    assert "ordinary" not in {regime for _, regime in found}
    assert "impossible data gets NaN" in found["hmm_log_likelihood", "boundary"]
    assert "floored at 1e-15" in found["hmm_log_likelihood", "boundary"]


@heavy
@pytest.mark.parametrize(
    "convert",
    [
        "import torch; convert = lambda x: torch.tensor(x, requires_grad=True)",
        "import jax; jax.config.update('jax_enable_x64', True); convert = jax.numpy.asarray",
    ],
)
def test_tensors_are_accepted_as_results(tmp_path, convert):
    source = edited(
        "scaled", "return np.divide(", "return convert(np.divide(", "totals > 0)", "totals > 0))"
    )
    (path := tmp_path / "tensors.py").write_text(f"{source}\n{convert}")
    assert check(path, regimes="ordinary").ok
