"""The faults that lie between token ids and their probabilities are found and named."""

import json
import math

import numpy as np
import pytest

from emverify import check, numeric
from emverify.checker.conventions import Conventions
from emverify.checker.families.lm.model import LanguageModel
from emverify.checker.families.lm.textbook import Evaluation, TokenScoring
from tests.emverify.checker.subjects import edited, functions

MEAN = "np.concatenate(parts).mean()"
EACH = "len(sequences), 4)", "len(sequences))", "first + 4", "first + 1"
FAULTS = [
    ("ordinary", "labels are not shifted", "window[:, 1:, None]", "window[:, :-1, None]"),
    ("ordinary", "padding is scored", "[real[:, 1:]]", ".ravel()"),
    ("ordinary", "mask is not shifted", "real[:, 1:]", "real[:, :-1]"),
    ("ordinary", "token 0 is taken for padding", "real[:, 1:]", "window[:, 1:] != 0"),
    ("large", "batches of 4", MEAN, "np.mean([part.mean() for part in parts])"),
    ("boundary", "not scored at all between windows", "- 1, width)", "- 1, width + 1)"),
    ("boundary", "scored twice", "- 1, width)", "- 1, width // 2)"),
    ("boundary", "past the first window", "ids.shape[1] - 1, width", "1, width"),
    ("boundary", "longer than the context", "model.context, []", "10**6, []"),
    (
        "boundary",
        "windows' cross-entropies are averaged",
        *EACH,
        *("parts.append(np.concatenate(losses))", "parts += [[x.mean()] for x in losses]"),
    ),
]
TORCH = """
import torch


def lm_perplexity(model, sequences):
    total, count = 0.0, 0
    for ids in map(torch.tensor, sequences):
        for at in range(0, len(ids) - 1, model.context):
            window = ids[at : at + model.context + 1]
            logits = model.eval()(window[None, :-1])[0]
            total += torch.nn.functional.cross_entropy(logits, window[1:], reduction="sum")
            count += len(window) - 1
    return torch.exp(total / count)
"""


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault[1])
def test_a_fault_is_named_and_its_test_fails_until_it_is_fixed(fault):
    regime, diagnosis, *edits = fault
    wrong = functions("lm_batched", *edits)["lm_perplexity"]
    (failed,) = check(lm_perplexity=wrong, regimes=regime, proof=False).checks
    assert [diagnosis in finding.diagnosis for finding in failed.findings] == [True]

    def pasted(function):
        exec(failed.counterexample.test.replace("\nfrom ", "\n# "), scope := {})
        scope["lm_perplexity"] = function
        scope[f"test_lm_perplexity_{regime}"]()

    with pytest.raises((AssertionError, IndexError)):
        pasted(wrong)
    pasted(functions("lm_batched")["lm_perplexity"])


def test_the_model_reaches_a_file_and_is_written_out(tmp_path):
    (path := tmp_path / "lm.py").write_text(edited("lm_batched", *FAULTS[0][2:]))
    report = check(path, regimes="ordinary")
    assert "class LanguageModel" in report.tests
    assert "LanguageModel(context=" in json.dumps(report.to_dict())


def test_the_exact_value_agrees_with_the_numeric_layer():
    logits, ids = np.array([[0.0, 1, -2], [3, 0.5, 0], [1, 1, -40]]), [0, 2, 2, 1, 0, 1]
    exact = TokenScoring(Evaluation(logits, 4, (tuple(ids),)), Conventions()).exact
    assert math.isclose(exact, numeric.perplexity_of(logits=logits[ids[:-1]], targets=ids[1:]))


def test_the_model_refuses_more_than_its_context():
    model = LanguageModel(np.eye(3), context=4)
    assert model([[0, 1, 2, 0]] * 5).shape == (5, 4, 3)
    with pytest.raises(IndexError, match="5 positions"):
        model([0] * 5)


@pytest.mark.heavy
def test_code_in_torch_gets_tensors(tmp_path):
    (path := tmp_path / "lm.py").write_text(TORCH)
    assert {one.status for one in check(path).checks} == {"passed"}
