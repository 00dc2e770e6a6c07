"""Generation alone finds the released libraries' known faults, and passes their ordinary work."""

import sys

import pytest

from emverify import check
from tests.emverify.checker.subjects import edited

SMALL = ["ordinary", "boundary"]
heavy = pytest.mark.heavy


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
    found = findings("hmmlearn", regimes=SMALL)
    assert list(found) == [("hmm_em_step", "boundary")]
    assert "left as zeros" in found["hmm_em_step", "boundary"]


def test_hmmlearn_scaling_loses_a_state_only_in_the_extreme():
    found = findings("hmmlearn-scaling")
    assert "further apart than floats can hold" in found["hmm_log_likelihood", "extreme"]
    assert {name for name, regime in found if regime != "extreme"} == {"hmm_em_step"}


def test_nltk():
    found = findings("nltk", regimes=SMALL, timeout=10)
    assert [name for name, regime in found if regime == "ordinary"] == ["hmm_em_step"]
    assert "start distribution is never updated" in found["hmm_em_step", "ordinary"]
    assert "-1e+300, not -inf" in found["hmm_log_likelihood", "boundary"]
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
    found = findings("pomegranate", regimes=SMALL)
    assert {regime for _, regime in found} == {"boundary"}
    assert "impossible data gets NaN" in found["hmm_log_likelihood", "boundary"]
    assert "only one word" in found["hmm_em_step", "boundary"]
    assert "becomes NaN" in found["hmm_em_step", "boundary"]
    drift = findings("pomegranate-float32", regimes="extreme")["hmm_log_likelihood", "extreme"]
    assert "rounding errors build up" in drift


@heavy
def test_dynamax():
    found = findings("dynamax", skip={"hmm_em_step": "slow to compile"})
    assert "ordinary" not in {regime for _, regime in found}
    assert "impossible data gets a finite value" in found["hmm_log_likelihood", "boundary"]
    floor = "log_likelihood is -35.23"  # ln(1e-15 / 2): one cause, shown on its smallest input
    assert all(floor in found["hmm_log_likelihood", regime] for regime in ("boundary", "large"))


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
