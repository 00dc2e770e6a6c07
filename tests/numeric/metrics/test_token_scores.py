import math

import numpy as np
import pytest
from scipy.special import log_softmax

from emverify import numeric
from emverify.numeric.metrics import token_scores

rng = np.random.default_rng(0)
LOGITS, TARGETS = 5 * rng.normal(size=(6, 7, 11)), rng.integers(11, size=(6, 7))
MASK = np.arange(7) < np.array([7, 1, 0, 3, 5, 2])[:, None]


def log_probs(logits):
    logs = log_softmax(logits.astype(np.float64), axis=-1)
    return np.take_along_axis(logs, TARGETS[..., None], -1)[..., 0]


def close(logs):
    return pytest.approx(math.exp(-logs.mean(dtype=np.float64)), rel=1e-12)


def test_float16_logits_do_not_underflow():
    logits = np.float16([[[0, -18], [0, -18]]])
    assert numeric.perplexity_of(logits=logits, targets=[[1, 0]]) == pytest.approx(8103.08, 1e-6)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("shift", [0, 1000, -1000])
def test_logits_of_any_precision_and_size(dtype, shift):
    logits = (LOGITS + shift).astype(dtype)
    assert numeric.perplexity_of(logits=logits, targets=TARGETS) == close(log_probs(logits))


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_many_narrow_floats_are_summed_in_float64(dtype):
    third = dtype(1 / 3)
    assert numeric.perplexity_of(np.full(200_000, third)) == close(np.log([float(third)]))
    assert numeric.perplexity_of(log_probs=np.full(200_000, -third)) == close(-np.float64([third]))


def test_padding_may_hold_anything():
    logs = np.where(MASK, log_probs(LOGITS), np.nan)
    logits, targets = np.where(MASK[..., None], LOGITS, np.nan), np.where(MASK, TARGETS, -100)
    expected = close(logs[MASK])
    assert numeric.perplexity_of(logits=logits, targets=targets, mask=MASK.astype(int)) == expected
    assert numeric.perplexity_of(logits=logits, targets=targets, ignore_index=-100) == expected
    assert numeric.perplexity_of(log_probs=logs, mask=MASK) == expected
    assert numeric.perplexity_of(np.exp(logs).tolist(), mask=MASK.tolist()) == expected


@pytest.mark.parametrize("cuts", [[1], [2, 3], [0, 1, 2, 3, 4, 5]])
def test_any_batching(cuts):
    logits, targets, mask = (np.split(array, cuts) for array in (LOGITS, TARGETS, MASK))
    expected = close(log_probs(LOGITS)[MASK])
    assert numeric.perplexity_of(logits=logits, targets=targets, mask=mask) == expected
    batches = zip(logits, targets, mask, strict=True)
    total = sum(numeric.loss_of(logits=x, targets=y, mask=m) for x, y, m in batches)
    assert (total.perplexity(), total.tokens) == (expected, MASK.sum())


def test_ragged_sentences():
    logits, targets = (
        [row[keep].tolist() for row, keep in zip(a, MASK, strict=True)] for a in (LOGITS, TARGETS)
    )
    assert numeric.perplexity_of(logits=logits, targets=targets) == close(log_probs(LOGITS)[MASK])


def test_blocks_and_threads_change_nothing(monkeypatch):
    expected = numeric.loss_of(logits=LOGITS, targets=TARGETS, mask=MASK)
    monkeypatch.setattr(token_scores, "BLOCK", 30)
    monkeypatch.setattr(token_scores, "SHARD", 90)
    assert numeric.loss_of(logits=LOGITS, targets=TARGETS, mask=MASK) == expected


@pytest.mark.parametrize("spread", [1e-3, 1, 30, 300, 1e4, 1e30])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_each_token_is_right_however_far_apart_its_logits_are(spread, dtype):
    rows = (spread * rng.normal(size=(40, 203))).astype(dtype)
    ours = [numeric.loss_of(logits=row, targets=0).nats for row in rows]
    assert ours == pytest.approx(
        -log_softmax(rows.astype(float), axis=1)[:, 0], rel=2e-15, abs=1e-15
    )


def test_logits_in_any_layout():
    expected = close(log_probs(LOGITS))
    for logits in np.asfortranarray(LOGITS), LOGITS.astype(">f8"), LOGITS.repeat(2, 2)[..., ::2]:
        assert numeric.perplexity_of(logits=logits, targets=TARGETS.astype("u1")) == expected
    assert numeric.loss_of(logits=LOGITS, targets=TARGETS, mask=MASK & False).tokens == 0


def test_infinite_logits():
    assert numeric.perplexity_of(logits=[[0, -math.inf]], targets=[0]) == 1
    assert numeric.perplexity_of(logits=[[0, -math.inf]], targets=[1]) == math.inf
    assert numeric.perplexity_of(log_probs=[[-1000.0]]) == math.inf
    assert numeric.cross_entropy_of(log_probs=[[-1000.0]]) == 1000


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "exactly one"),
        ({"probs": [1], "log_probs": [0]}, "exactly one"),
        ({"logits": LOGITS}, "need targets"),
        ({"log_probs": [0.5]}, "at most 0"),
        ({"probs": {0: 0.5}}, "not a dict"),
        ({"logits": LOGITS, "targets": TARGETS.T}, "do not fit"),
        ({"logits": LOGITS, "targets": TARGETS - 1}, "target -1 is outside"),
        ({"logits": LOGITS, "targets": TARGETS / 2}, "must be integers"),
        ({"logits": LOGITS, "targets": TARGETS, "mask": MASK[0]}, "mask has shape"),
        ({"logits": LOGITS, "targets": TARGETS, "mask": MASK / 2}, "must be 1 or True"),
        ({"logits": [LOGITS], "targets": [TARGETS, TARGETS]}, "2 and 1"),
        ({"logits": [[0, math.nan]], "targets": [0]}, "NaN"),
        ({"logits": [[0] * 99 + [math.nan]], "targets": [0]}, "NaN"),
        ({"logits": [[0, math.inf]], "targets": [0]}, "NaN or"),
        ({"logits": [[0, math.inf]], "targets": [1]}, "NaN or"),
        ({"logits": [[0, 1j]], "targets": [0]}, "real numbers"),
        ({"probs": [[10**400]]}, "from 0 to 1"),
        ({"probs": [np.ma.array([0.5, 0.1], mask=[0, 1])]}, "masked array"),
        ({"logits": [[-math.inf] * 2], "targets": [0]}, "all −∞"),
    ],
)
def test_wrong_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        numeric.perplexity_of(**arguments)


@pytest.mark.heavy
@pytest.mark.parametrize("spread", [1e-3, 1, 30, 300, 1e30])
def test_float32_tensors_are_scored_in_float64_and_left_as_they_are(spread):
    import torch

    rows = (spread * rng.normal(size=(40, 203))).astype(np.float32)
    rows[:, 100:150] = -np.inf
    expected = -log_softmax(rows.astype(float), axis=1)[:, 0]
    for tensor in torch.tensor(rows), torch.tensor(rows).double():
        ours = [numeric.loss_of(logits=row, targets=0).nats for row in tensor]
        assert ours == pytest.approx(expected, rel=2e-15, abs=1e-15)
        assert (tensor.numpy() == rows).all()
    assert numeric.perplexity_of(logits=[torch.tensor([[0.3, -math.inf]])], targets=[[0]]) == 1


@pytest.mark.heavy
def test_torch_tensors():
    import torch
    from torchmetrics.functional.text import perplexity

    logits, targets = torch.tensor(LOGITS, requires_grad=True), torch.tensor(TARGETS)
    ours = numeric.perplexity_of(logits=logits, targets=targets, ignore_index=3)
    assert ours == pytest.approx(perplexity(logits, targets, ignore_index=3).item(), rel=1e-12)
    narrow = logits.bfloat16()
    expected = close(log_probs(narrow.detach().double().numpy()))
    assert numeric.perplexity_of(logits=narrow, targets=targets) == expected
    words = torch.tensor([1, 2, 3, 4])
    assert numeric.sentence_bleu(words, [words.clone()]).score == 1
    assert numeric.sentence_bleu(list(words), [list(words.clone())]).score == 1
