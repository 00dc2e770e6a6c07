"""Faults that a tolerance for the worst case, or a model's constructor, would hide."""

import pickle

import numpy as np
import pytest

from emverify import HMM, Bigram, audit, numeric
from tests.emverify.auditing.runs import case, in_logs, run, scaled, step


def table(model):
    return {b: {a: float(p) for a, p in model.q.row(b).items()} for b in model.q.events.rows}


@pytest.fixture(scope="module")
def long_sequence():
    first = HMM.random(2, 4, seed=1, end=False).to_arrays()
    return first, [np.random.default_rng(0).integers(4, size=4000)]


@pytest.mark.parametrize("infer", [scaled, in_logs])
def test_a_right_step_on_a_long_sequence_passes(long_sequence, infer):
    first, corpus = long_sequence
    assert audit([first, step(first, corpus, infer=infer)[0]], corpus).ok


def test_a_tiny_fault_on_a_long_sequence_is_named(long_sequence):
    first, corpus = long_sequence
    cut = step(first, [corpus[0][:-1]])[0]
    assert "last word" in audit([first, cut], corpus).steps[0].diagnosis
    smoothed = step(first, corpus, prior=1e-3)[0]
    assert "pseudo-count of 0.001" in audit([first, smoothed], corpus).steps[0].diagnosis


def test_a_state_of_tiny_weight_has_its_own_emission_row():
    first = (np.array([1, 1e-40]), np.eye(2), np.array([[0.5, 0.5], [0.3, 0.7]]))
    corpus = [np.array([0, 1, 1])]
    start, trans, emit = step(first, corpus)[0]
    assert audit([first, (start, trans, emit)], corpus).ok
    emit[1] = [0.9, 0.1]
    worst = audit([first, (start, trans, emit)], corpus).steps[0].worst
    assert {entry.name for entry in worst} == {"emit[1, 0]", "emit[1, 1]"}


@pytest.mark.parametrize(
    ("model", "corpus"),
    [
        (HMM.random(["a", "b"], ["x", "y"]), ["x y x", "y y"]),
        (Bigram.from_corpus(["a b", "b a", "a a", "b b"]), ["a b", "b a"]),
    ],
)
def test_raw_tables_are_not_normalised(model, corpus):
    tables = [table(model), table(numeric.em_step(model, corpus))]
    assert audit(tables, corpus, model=model).ok
    b, row = next(iter(tables[1].items()))
    tables[1][b] = {a: p * (1 - 5e-7) for a, p in row.items()}
    result = audit(tables, corpus, model=model)
    assert "sums to 0.9999995" in result.steps[0].diagnosis
    with pytest.raises(ValueError, match="model="):
        audit(tables, corpus)


def test_a_word_is_named_by_the_vocabulary():
    first, corpus = case(words=3)
    words, snapshots = ["tea", "cake", "jam"], run(first, corpus, 1)[0]
    snapshots[1][2][0, 1] *= 1.01
    result = audit(snapshots, [[words[k] for k in x] for x in corpus], words=words)
    assert [entry.name for entry in result.steps[0].worst] == ["emit[0, 'cake']"]


def test_an_audit_pickles():
    first, corpus = case()
    snapshots, scores = run(first, corpus, 2, prior=0.5)
    result = audit(snapshots, corpus, log_likelihoods=scores)
    copy = pickle.loads(pickle.dumps(result))
    assert (repr(copy), copy.to_dict()) == (repr(result), result.to_dict())
