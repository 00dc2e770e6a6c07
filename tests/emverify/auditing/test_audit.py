import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emverify import HMM, PCFG, Bigram, audit, formal, numeric
from tests.emverify.auditing.runs import case, in_logs, rows, run, scaled, step

DTYPES = st.sampled_from([np.float64, np.float32])
U = np.full((2, 2), 0.5)


def single(snapshots):
    return [tuple(array.astype(np.float32) for array in snapshot) for snapshot in snapshots]


def statuses(result):
    return [value.status for value in result.reported]


def with_step(wrong, before=2, **sizes):
    """A run whose step number `before` is `wrong(snapshot, corpus)`, and whose others are right."""
    first, corpus = case(**sizes)
    snapshots, _ = run(first, corpus, before)
    return snapshots + run(wrong(snapshots[-1], corpus), corpus, 1)[0], corpus


@given(st.integers(0, 10**6), DTYPES, st.sampled_from([scaled, in_logs]), st.booleans())
@settings(max_examples=25)
def test_an_honest_run_is_not_accused(seed, dtype, infer, end):
    first, corpus = case(seed, dtype=dtype, end=end, sentences=4)
    snapshots, scores = run(first, corpus, 12, infer=infer)
    result = audit(snapshots, corpus, log_likelihoods=scores)
    assert result.ok, result
    assert set(statuses(result)) == {"right"}


@pytest.mark.parametrize("store", [list, single])
@pytest.mark.parametrize("seed", range(3))
def test_a_run_that_converges_and_underflows_is_not_accused(store, seed):
    first, corpus = case(seed, states=4, sentences=2, length=7, end=True)
    snapshots, scores = run(first, corpus, 150)
    assert any((array == 0).any() for array in snapshots[-1][:2])
    result = audit(store(snapshots), corpus, log_likelihoods=scores)
    assert result.ok, result
    assert {verdict.dip for verdict in result.steps} <= {None, "rounding"}


def test_the_rare_words_of_a_long_sentence_may_carry_its_float32_error():
    rng = np.random.default_rng(1)
    first = single([HMM.random(3, 900, seed=0, end=False).to_arrays()])[0]
    corpus = [*rng.integers(800, size=(80, 25)), rng.integers(900, size=150)]
    snapshots, _ = run(first, corpus, 4, infer=in_logs)
    result = audit(snapshots, corpus)
    assert result.ok, result
    assert max(verdict.error for verdict in result.steps) > 5e-4
    snapshots[1][1][0] *= np.float32([1.001, 0.999, 1])  # a well-counted entry may not
    assert audit(snapshots[:2], corpus).first_fault == 0


def test_a_float32_run_has_dips_by_rounding():
    first, corpus = case(dtype=np.float32, states=2, sentences=3)
    result = audit(run(first, corpus, 120)[0], corpus)
    assert {verdict.dip for verdict in result.steps} == {None, "rounding"}


def test_a_parameter_stored_as_zero_may_grow_back():
    first = (np.array([1, 1e-46]), U, np.array([[0.999, 0.001], [0.001, 0.999]]))
    corpus = [np.array([1, 0, 0, 1])]
    snapshots = single(run(first, corpus, 3)[0])
    assert snapshots[0][0][1] == 0 < snapshots[1][0][1]
    assert audit(snapshots, corpus).ok


def test_an_end_computed_as_the_rest_and_a_flat_dirichlet_mode_are_honest():
    first, corpus = case(1, states=2, sentences=3, end=True)
    snapshots, _ = run(first, corpus, 80, normalise=lambda table, old: rows(table + 1 - 1, old))
    assert audit(snapshots, corpus).ok
    snapshots, _ = run(first, corpus, 80)
    assert audit([(s, t, e, 1 - t.sum(1)) for s, t, e, _ in snapshots], corpus).ok


@given(st.integers(0, 10**6), DTYPES, st.integers(0, 2), st.booleans(), st.sampled_from([1, -1]))
@settings(max_examples=20)
def test_one_entry_that_is_slightly_off_is_named(seed, dtype, part, end, sign):
    def nudged(snapshot, corpus):
        arrays = list(step(snapshot, corpus)[0])
        at = np.unravel_index(arrays[part].argmax(), arrays[part].shape)
        arrays[part][at] *= 1 + sign * (1e-4 if dtype is np.float32 else 1e-11)
        names.append(f"{('start', 'trans', 'emit')[part]}{list(map(int, at))}")
        return tuple(arrays)

    names = []
    result = audit(*with_step(nudged, seed=seed, dtype=dtype, end=end, sentences=3))
    assert [verdict.ok for verdict in result.steps] == [True, True, False, True]
    assert [entry.name for entry in result.steps[2].worst] == names
    assert result.first_fault == 2
    assert not result


def _kept_start(snapshot, corpus):
    return (snapshot[0], *step(snapshot, corpus)[0][1:])


def _hard(start, trans, emit, stop, x):
    marks = np.eye(len(start))[list(numeric.viterbi(HMM.from_arrays(start, trans, emit), x).hidden)]
    return marks, marks[:-1].T @ marks[1:], 0


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (_kept_start, "start distribution is never updated"),
        (lambda s, c: s, "unchanged"),
        (lambda s, c: step(s, c, prior=1e-6)[0], "pseudo-count of 1e-06"),
        (lambda s, c: step(s, c[1:])[0], "first sentence is left out"),
        (lambda s, c: step(s, [np.concatenate(c)])[0], "joined"),
        (lambda s, c: step(s, c, infer=_hard)[0], "Viterbi training"),
        (lambda s, c: run(s, c, 5)[0][-1], "5 EM steps"),
        (lambda s, c: [x.astype("f4").astype("f8") for x in step(s, c)[0]], "float32"),
    ],
)
def test_a_known_slip_is_diagnosed(wrong, cause):
    result = audit(*with_step(wrong))
    assert result.first_fault == 2
    assert cause in result.steps[2].diagnosis
    assert cause in repr(result)


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (_kept_start, "start distribution is never updated"),
        (lambda s, c: (*step(s, c)[0][:2], step(s, c, prior=0.5)[0][2]), "0.5 is added (in emit)"),
        (lambda s, c: step(s, c[:-1])[0], "last sentence is left out"),
        (lambda s, c: step(s, [np.concatenate(c)])[0], "joined"),
        (lambda s, c: [(x + 9 * y) / 10 for x, y in zip(s, step(s, c)[0], strict=True)], "damped"),
    ],
)
def test_a_large_run_is_diagnosed(wrong, cause):
    assert cause in audit(*with_step(wrong, 0, sentences=30, length=40)).steps[0].diagnosis


def test_a_zero_that_is_floored_is_wrong():
    first = (np.array([1.0, 0]), U, np.array([[0.9, 0.1], [0.2, 0.8]]))
    corpus = [np.array([0, 1, 1, 0])]
    start, *rest = step(first, corpus)[0]
    result = audit([first, (np.maximum(start, 1e-25), *rest)], corpus)
    assert [(e.name, e.got, e.exact) for e in result.steps[0].worst] == [("start[1]", 1e-25, 0)]


def test_a_state_lost_by_scaling_is_wrong():
    first = (U[0], np.eye(2), np.array([[0.9, 0.1], [0.1, 0.9]]))
    corpus = [np.repeat([0, 1], [400, 800])]
    lost = (np.array([1.0, 0]), np.eye(2), np.array([[1 / 3, 2 / 3], [0.1, 0.9]]))
    result = audit([first, lost], corpus, log_likelihoods=[-1884.905, math.nan])
    assert result.first_fault == 0
    assert float(result.log_likelihoods[0]) == pytest.approx(-1006.0155969044, abs=1e-9)
    assert statuses(result) == ["wrong", "missing"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ([0.3, 0.7], None),
        ([0, 0], "state 1 is never left, so row 1 of trans may be any distribution, but it sums"),
        ([-0.5, 1.5], "negative"),
        ([math.nan] * 2, "NaN appears in trans[1, 0]: state 1 is never left"),
    ],
)
def test_a_starved_row_may_be_any_distribution(row, cause):
    after = (np.array([1.0, 0]), np.array([[0, 1.0], row]), np.eye(2))
    result = audit([(U[0], U, np.eye(2)), after], [[0, 1]])
    assert result.ok if cause is None else cause in result.steps[0].diagnosis


def test_nan_is_traced_to_an_impossible_or_underflowing_sentence():
    first = (U[0], U, np.array([[0.5, 0.5, 0], [0.25, 0.75, 0]]))
    nan = tuple(array * np.nan for array in first)
    result = audit([first, nan, nan], [[0, 1], [1, 2]])
    assert [verdict.status for verdict in result.steps] == ["wrong", "unchecked"]
    assert "sentence 2 '1 2' has probability 0" in result.steps[0].diagnosis
    assert "word 2" in result.steps[0].diagnosis
    result = audit([first, nan], [[0, 1], [0, 1] * 600, [1]])
    assert "sentence 2" in result.steps[0].diagnosis
    assert "cannot hold" in result.steps[0].diagnosis


def test_the_gain_is_certified_and_a_real_dip_is_called_real():
    snapshots, corpus = with_step(lambda s, c: case(5)[0])
    result = audit(snapshots, corpus)
    assert [verdict.dip for verdict in result.steps] == [None, None, "real", None]
    assert [verdict.gain.sign for verdict in result.steps[1:3]] == ["positive", "negative"]
    exact = formal.certify(HMM.from_arrays(*snapshots[0]), corpus, steps=1).gains[0]
    assert float(result.steps[0].gain) == pytest.approx(float(exact), rel=1e-13)


def test_a_dip_due_to_a_declared_prior():
    first, corpus = case()
    snapshots, scores = run(run(first, corpus, 30)[0][-1], corpus, 2, prior=1.5)
    result = audit(snapshots, corpus, prior=1.5, log_likelihoods=scores)
    assert result.ok
    assert [verdict.dip for verdict in result.steps] == ["prior", "prior"]
    assert audit(snapshots, corpus, prior={"start": 1.5, "trans": 1.5, "emit": [1.5] * 5}).ok
    assert audit(snapshots, corpus, prior=1.4).first_fault == 0
    assert audit(snapshots, corpus).steps[0].dip == "real"
    objectives = scores + [1.5 * sum(np.log(part).sum() for part in one) for one in snapshots]
    assert audit(snapshots, corpus, prior=1.5, log_likelihoods=objectives).ok


def test_a_declared_fixed_part_must_not_move():
    first, corpus = case()
    assert audit([first, _kept_start(first, corpus)], corpus, fixed=["start"]).ok
    assert not audit([first, step(first, corpus)[0]], corpus, fixed="start").ok


@pytest.mark.parametrize("first_value", [math.nan, -math.inf, 0])
def test_likelihoods_that_lag_by_one_snapshot(first_value):
    first, corpus = case(states=2, sentences=3)
    snapshots, scores = run(first, corpus, 200)
    result = audit(snapshots, corpus, log_likelihoods=[first_value, *scores[:-1]])
    assert statuses(result) == ["missing"] + ["previous"] * 200
    assert result.ok


def test_a_lag_that_is_smaller_than_float32_rounding_is_still_seen():
    first, corpus = case(states=2, sentences=3)
    snapshots, scores = run(first, corpus, 200)
    k = np.argmax(np.diff(scores) < 1e-4)
    lagging = scores[k - 1 : k + 2]
    result = audit(snapshots[k : k + 3], corpus, log_likelihoods=lagging, tolerance=1e-4)
    assert statuses(result)[1:] == ["previous"] * 2


@pytest.mark.parametrize(
    ("order", "ok"),
    [
        ([0, 1, 1, 3, 4], False),
        ([0, 1, 2, 2, 3], False),
        ([0, 1, 2, 3, 3], True),
        ([0, 0, 1, 2, 4], True),
    ],
)
def test_a_lag_of_only_some_likelihoods_is_a_fault(order, ok):
    first, corpus = case()
    snapshots, scores = run(first, corpus, 4)
    result = audit(snapshots, corpus, log_likelihoods=scores[order])
    assert (result.ok, result.first_fault, "stale" in repr(result)) == (ok, None, not ok)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda x: x * (1 + 1e-11), None),
        (lambda x: x / math.log(2), "it is a logarithm to base 2"),
        (lambda x: -x / 8, "it is the negative of the mean over the sentences"),
        (lambda x: np.roll(x, -1), "it belongs to the next snapshot"),
        (lambda x: x * math.nan, None),
    ],
)
def test_a_wrongly_reported_likelihood_fails_the_audit(change, cause):
    first, corpus = case()
    snapshots, scores = run(first, corpus, 3)
    result = audit(snapshots, corpus, log_likelihoods=change(scores))
    assert (result.ok, result.first_fault) == (False, None)
    assert (result.reported[1].status, result.reported[1].diagnosis) == ("wrong", cause)


@pytest.mark.parametrize(
    ("model", "corpus"),
    [
        (HMM.random(["a", "b"], ["x", "#"]), {"x # x": 2, "# #": "1/1000000000000000000000"}),
        (PCFG.from_string("S -> S S [.2] | 'a' [.3] | 'b' [.3] | S [.1] | [.1]"), ["a b", "a"]),
        (Bigram.from_corpus(["a b", "b b"], add_k=1), ["a a b", "c"]),
    ],
)
def test_any_kind_of_model_can_be_audited(model, corpus):
    models = [model]
    for _ in range(2):
        models.append(numeric.em_step(models[-1], corpus, prior=0.25))
    assert audit(models, corpus, prior=0.25).ok
    assert "pseudo-count of 0.25" in audit(models, corpus).steps[0].diagnosis


def test_models_may_be_exact_list_their_words_in_another_order_or_come_from_float32():
    t = {"#": {"q": 1}, "q": {"q": 1}}
    before, after = HMM(t, {"q": {"a": 0.5, "b": 0.5}}), HMM(t, {"q": {"b": "2/3", "a": "1/3"}})
    assert audit([before, after], ["a b b"]).ok
    assert audit([before, after], ["a a b"]).steps[0].worst[0].name in ("e(a|q)", "e(b|q)")
    first, corpus = case()
    result = audit([HMM.from_arrays(*one) for one in single(run(first, corpus, 3)[0])], corpus)
    assert (result.ok, result.dtype) == (True, "float32")


def test_workers_give_the_same_verdicts():
    snapshots, corpus = with_step(_kept_start)
    here, abroad = (audit(snapshots, corpus, n_jobs=n) for n in (1, 2))
    assert [v.status for v in here.steps] == [v.status for v in abroad.steps]
    assert all(map(lambda a, b: a.overlaps(b), here.log_likelihoods, abroad.log_likelihoods))


@pytest.mark.parametrize(
    ("snapshots", "corpus", "options", "cause"),
    [
        ([(U[0], U, U)], [[0]], {}, "at least two"),
        ([(U[0], U, U)] * 2, [], {}, "no sentence"),
        ([(U[0], U, U)] * 2, [[]], {}, "all sentences are empty"),
        ([(U[0], U, U)] * 2, [[0], [1, 2]], {}, "sentence 2 .* has the word 2"),
        ([(U[0], U, U)] * 2, ["0 1"], {}, "has the word '0'"),
        ([(U[0], U, U), (U[0], U, U[:1])], [[0]], {}, "snapshot 1 has the shapes"),
        ([(U[0], np.array([[0.9, 0.3], [0.1, 0.7]]), U)] * 2, [[0]], {}, "snapshot 0.*transposed"),
        ([(U[0], U, U * math.nan)] * 2, [[0]], {}, "snapshot 0.*row 0 of emit.*NaN"),
        ([(U[0], U, U.astype("f2"))] * 2, [[0]], {}, "float16"),
        ([(U[0], U, U)] * 2, [[0]], {"log_likelihoods": [1.0]}, "2 snapshots"),
        ([(U[0], U, U)] * 2, [[0]], {"tolerance": math.nan}, "tolerance"),
        ([(U[0], U, U)] * 2, [[0]], {"fixed": ["emis"]}, "not a part"),
        ([(U[0], U, U)] * 2, [[0]], {"prior": -1}, "negative"),
        ([HMM.random(2, 2), HMM.random(3, 2)], [[0]], {}, "other rows"),
    ],
)
def test_bad_input_is_named(snapshots, corpus, options, cause):
    with pytest.raises(ValueError, match=cause):
        audit(snapshots, corpus, **options)
