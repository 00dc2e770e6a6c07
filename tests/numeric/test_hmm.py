"""The HMM engine at its edges, against exact arithmetic."""

import math
import multiprocessing
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numba
import numpy as np
import pytest

from emverify import HMM, PCFG, Corpus, formal, numeric
from emverify.formal.models import ImpossibleError
from emverify.numeric import hmm as engine
from emverify.numeric.hmm import fast, shards, support, wide
from emverify.numeric.hmm.words import lattice_of

HALVES, IDENTITY, NOISY = [0.5, 0.5], np.eye(2), [[0.9, 0.1], [0.1, 0.9]]
APART = HMM.from_arrays(HALVES, IDENTITY, NOISY)
COUNTS = shards.Goal.COUNTS
TINY = [0, 0, 1e-320, 1e-300, 1e-200, 1e-100, 1e-30]


def floats(values):
    return np.array([float(Fraction(int(x.p), int(x.q))) for x in np.ravel(values)])


def assert_close(got, exact, rtol=1e-11):
    np.testing.assert_allclose(np.ravel(got), floats(exact), rtol=rtol, atol=1e-315)


def ln(p):
    return math.log(p.p) - math.log(p.q) if p else -math.inf


def exactly(hmm):
    """The very numbers that `numeric` computes with: a subnormal is far from its decimal."""
    return hmm.with_values(np.array([Fraction(p) for p in hmm.q.floats.tolist()]))


def assert_exact(hmm, corpus):
    exact = exactly(hmm)
    for x in corpus:
        log = ln(formal.likelihood(exact, x))
        assert numeric.log_likelihood(hmm, [x]) == pytest.approx(log, rel=1e-12, abs=1e-11)
    for verb, part in (("expected_counts", lambda t: t), ("em_step", lambda model: model.q)):
        got, right = getattr(numeric, verb)(hmm, corpus), getattr(formal, verb)(exact, corpus)
        assert_close(part(got).array, part(right).array)


def rough(random, n, words, end, share=0.4):
    """A model in which many entries are 0 or tiny."""

    def rows(count, size):
        x = random.random((count, size)) + 0.01
        small = (random.random(x.shape) < share) & (x < x.max(axis=1, keepdims=True))
        x = np.where(small, random.choice(TINY, x.shape), x)
        return x / x.sum(axis=1, keepdims=True)

    (start,), moves, emit = rows(1, n + end), rows(n, n + end), rows(n, words)
    ends = {"end": moves[:, n], "empty": start[n]} if end else {}
    return HMM.from_arrays(start[:n], moves[:, :n], emit, **ends)


def error_of(call, *arguments):
    with pytest.raises(ImpossibleError) as caught:
        call(*arguments)
    return str(caught.value)


def rough_case(seed):
    random = np.random.default_rng(seed)
    hmm = rough(random, random.integers(1, 4), 3, seed % 2, random.choice([0.3, 0.9]))
    weights = random.choice([1, 1, 1, 0.25, 1e-12, 1e-280, 1e200], 3).tolist()
    return hmm, {tuple(random.integers(0, 3, random.integers(0, 6)).tolist()): c for c in weights}


@pytest.mark.parametrize("seed", range(80))
@pytest.mark.usefixtures("each_kernel")
def test_every_verb_keeps_its_relative_accuracy_at_any_range(seed):
    hmm, corpus = rough_case(seed)
    exact = exactly(hmm)
    for x in list(corpus):
        for verb in ("forward", "backward"):
            got, right = getattr(numeric, verb)(hmm, x), getattr(formal, verb)(exact, x)
            assert_close(got.array, right.array)
            logs = list(map(ln, right.array.ravel()))
            np.testing.assert_allclose(got.log.array.ravel(), logs, rtol=1e-13, atol=1e-12)
        if formal.likelihood(exact, x) == 0:
            assert numeric.log_likelihood(hmm, [x]) == -math.inf
            for verb in (numeric.chi, numeric.posteriors, numeric.viterbi):
                assert error_of(verb, hmm, x) == error_of(formal.chi, exact, x)
            del corpus[x]
            continue
        assert_close(numeric.posteriors(hmm, x).array, formal.posteriors(exact, x).array)
        best = float(formal.viterbi(exact, x).log_probability.evalf(30))
        assert numeric.viterbi(hmm, x).log_probability == pytest.approx(best, rel=1e-12, abs=1e-12)
    assert_exact(hmm, corpus)


@pytest.mark.usefixtures("each_kernel")
def test_what_the_backward_pass_adds_is_not_counted():
    trans = [[0.5, 0.5, 0], [0.5, 0.5, 0], [0, 0, 1]]
    hmm = HMM.from_arrays([0.5, 0.25, 0.25], trans, [[0.5, 0.5], [0.5, 0.5], [1, 0]])
    expected = engine.expectation(hmm, Corpus({(0, 0, 1): 1e-200}))
    assert expected.fast
    assert not hmm.split(expected.counts)[2][2].any()


def test_a_corpus_of_unequal_sentences_is_split_between_the_kernels():
    random = np.random.default_rng(0)
    hmm = rough(random, 3, 4, True, 0)
    xs = [random.integers(0, 4, k) for k in [3000, 0, *random.integers(1, 20, 150), 0]]
    plan = shards.plan(lattice_of(hmm, Corpus(xs)), np.flatnonzero(list(map(len, xs))), COUNTS, 0)
    assert {shard.batched for shard in plan} == {True, False}
    one_by_one = sum(numeric.chi(hmm, x).array for x in xs)
    np.testing.assert_allclose(numeric.expected_counts(hmm, xs).array, one_by_one, rtol=1e-12)


def test_the_rough_cases_reach_both_paths_and_scaled_rows():
    seen = set()
    for hmm, corpus in map(rough_case, range(150)):
        if numeric.log_likelihood(hmm, corpus) > -math.inf:
            expected = engine.expectation(hmm, Corpus(corpus))
            seen.add((expected.fast, expected.log_scales is not None))
    assert seen == {(True, False), (True, True), (False, False), (False, True)}


def test_a_state_that_falls_far_behind_comes_back():
    x = [0] * 400 + [1] * 800
    assert numeric.log_likelihood(APART, [x]) == pytest.approx(-1006.0155969044, abs=1e-10)
    assert numeric.viterbi(APART, x).hidden == (1,) * 1200
    assert numeric.posteriors(APART, x)[0, 1] == pytest.approx(1)


@pytest.mark.parametrize("behind", [1, 3, 4, 5, 8])
@pytest.mark.parametrize("last", [0, 4, 8])
@pytest.mark.usefixtures("each_kernel")
def test_a_path_that_both_passes_would_lose_is_found(behind, last):
    hmm = HMM.from_arrays(HALVES, IDENTITY, [[1, 1e-100], [1e-100, 1]])
    assert_exact(hmm, [[0] * behind + [1] * (behind + last + 1) + [0] * last, [1, 0]])


@pytest.mark.parametrize("behind", [12, 16, 20, 21, 22, 40])
@pytest.mark.usefixtures("each_kernel")
def test_it_is_found_when_it_is_lost_by_small_steps(behind):
    hmm = HMM.from_arrays(HALVES, IDENTITY, [[1, 2.0**-66], [2.0**-66, 1]])
    assert_exact(hmm, [[0] * behind + [1] * (2 * behind + 1) + [0] * behind])


@pytest.mark.usefixtures("each_kernel")
def test_a_starved_state_learns_from_counts_below_float64():
    hmm = HMM.from_arrays(HALVES, IDENTITY, [[0.5, 0.5, 0], [1e-200, 1e-200, 1]])
    assert numeric.expected_counts(hmm, [[0, 0, 1]])[0, (1, "E")] == 0
    emit = numeric.em_step(hmm, [[0, 0, 1]]).to_arrays()[2]
    np.testing.assert_allclose(emit[1], [2 / 3, 1 / 3, 0], rtol=1e-14)
    many = Corpus([[0, 0, 1]] * 10_000)
    np.testing.assert_allclose(numeric.em_step(hmm, many).to_arrays()[2], emit, rtol=1e-11)


def test_rows_without_counts_stay_and_keep_the_fast_path():
    trans = [[0.5, 0.5, 0], [0.2, 0.3, 0.5], [0.1, 0.1, 0.8]]
    hmm = HMM.from_arrays([1, 0, 0], trans, [[1, 0], [0, 1], [0.5, 0.5]])
    run = numeric.train(hmm, [[0, 0, 1], [0, 1]], steps=1)
    assert run.slow_steps == 0
    assert run.model.to_arrays()[1][1:].tolist() == trans[1:]


@pytest.mark.parametrize("n", [3, 70])
def test_the_support_pass_finds_just_the_rows_with_a_count(n):
    for seed in range(6):
        random = np.random.default_rng(seed)
        hmm = rough(random, n, 4, seed % 2, 1)
        values = np.where(hmm.q.floats > 1e-40, 1.0, 0)
        hmm = hmm.with_values(values)
        length = None if hmm.has_end else 3
        short = (
            [[], [0], [1, 2], [3, 0, 1]]
            if length is None
            else numeric.sample(hmm, 2, seed=0, length=3)
        )
        for x in (x for x in short if numeric.likelihood(hmm, x) > 0):
            sums = np.add.reduceat(numeric.chi(hmm, x).array, hmm.q.events.offsets[:-1])
            lattice, rows = lattice_of(hmm, Corpus([x])), np.eye(len(sums), dtype=bool)
            marks = [(np.roll(row[: n + 1], -1), row[n + 1 :]) for row in rows]
            found = [support.users(lattice, np.arange(1), *mark)[0] for mark in marks]
            assert found == list(sums > 0)


@pytest.mark.parametrize("n", [1, 2, 3, 4, 5, 8, 17, 70])
@pytest.mark.usefixtures("each_kernel")
def test_the_paths_agree_at_every_width(n, monkeypatch):
    hmm, random = HMM.random(n, 6, seed=n, end=n % 2), np.random.default_rng(n)
    lengths = [*random.integers(1, 12, 100), 100]
    corpus = Corpus({tuple(random.integers(0, 6, k).tolist()): k / 4 for k in lengths})
    quick, x = engine.expectation(hmm, corpus), corpus.sentences[-1]
    np.testing.assert_allclose(engine.log_likelihoods(hmm, corpus), quick.log_likelihoods)
    posteriors = wide.Passes(lattice_of(hmm, Corpus([x])), 0).posteriors()
    np.testing.assert_allclose(numeric.posteriors(hmm, x).array, posteriors, rtol=1e-12)
    monkeypatch.setattr(fast, "INVISIBLE", 0.0)
    slow = engine.expectation(hmm, corpus)
    assert (quick.fast, slow.fast) == (True, False)
    np.testing.assert_allclose(quick.counts, slow.counts, rtol=1e-12)
    np.testing.assert_allclose(quick.log_likelihoods, slow.log_likelihoods, rtol=1e-13)


@pytest.mark.parametrize("n", [2, 9, 41])
def test_viterbi_finds_the_exact_best_path(n):
    hmm, x = HMM.random(n, 12, seed=n), list(range(12))
    assert numeric.viterbi(hmm, x).hidden == formal.viterbi(hmm, x).hidden


@pytest.mark.parametrize("n", [1, 2, 3, 4])
@pytest.mark.parametrize("end", [False, True])
def test_the_search_for_few_states_is_the_general_one(n, end, monkeypatch):
    random = np.random.default_rng(n)
    x, full = random.integers(0, 3, 700), HMM.random(n, 3, seed=n, end=end)
    ties = full.with_values(np.ceil(full.q.floats * 3))

    def outcomes():
        for hmm in (full, ties, *(rough(np.random.default_rng(k), n, 3, end) for k in range(20))):
            possible = numeric.log_likelihood(hmm, [x]) > -math.inf
            yield numeric.viterbi(hmm, x) if possible else error_of(numeric.viterbi, hmm, x)

    found = list(outcomes())
    monkeypatch.setattr(shards, "UNROLLED", 0)
    assert found == list(outcomes())


@pytest.mark.parametrize("x", [[4, 0, 4], (True, 2.0), np.array([3, 1], np.uint8), [-1], [900]])
def test_a_word_is_found_however_its_number_is_written(x):
    hmm = HMM.random(5, 900)
    alone = numeric.log_likelihood(hmm, Corpus([x]))
    assert alone == numeric.log_likelihood(hmm, Corpus([x, x])) / 2
    assert (alone > -math.inf) == (x[0] in hmm.words)


@pytest.mark.parametrize("n", [1, 3, 6])
@pytest.mark.usefixtures("each_kernel")
def test_a_corpus_is_decoded_like_its_sentences(n):
    random = np.random.default_rng(n)
    hmm = HMM.random(list("abcdef"[:n]), 4, end=False)
    corpus = Corpus([random.integers(0, 4, k) for k in [0, *random.integers(0, 9, 80), 0]])
    assert numeric.viterbi(hmm, corpus) == [numeric.viterbi(hmm, x) for x in corpus]
    for k, table in enumerate(numeric.posteriors(hmm, corpus)):
        right = wide.Passes(lattice_of(hmm, corpus), k).posteriors()
        np.testing.assert_allclose(table.array, right, rtol=1e-12)


@pytest.mark.parametrize("layer", [formal, numeric])
def test_both_layers_decode_a_corpus_whatever_its_weights(layer):
    corpus = Corpus({(0, 0, 1): 3, (0,) * 400 + (1,) * 401: 1e-300, (): 1})
    assert [best.hidden[:2] for best in layer.viterbi(APART, corpus)] == [(0, 0), (1, 1), ()]
    first, second, empty = layer.posteriors(APART, corpus)
    assert [float(first[0, 0]), float(second[0, 0]), len(empty)] == pytest.approx([0.9, 0.1, 0])
    assert layer.viterbi(APART, Corpus([])) == layer.posteriors(APART, Corpus([])) == []
    grammar = PCFG.from_trees(["(S a)", "(S a b)"])
    trees = layer.viterbi(grammar, Corpus(["a b", "a"]))
    assert trees == [layer.viterbi(grammar, "a b"), layer.viterbi(grammar, "a")]


def test_memory_has_no_term_of_length_times_states_squared():
    hmm, corpus = HMM.random(64, 5), Corpus([np.arange(10_000) % 5])
    numeric.em_step(hmm, corpus)
    tracemalloc.start()
    numeric.em_step(hmm, corpus)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 1 < peak / (10_000 * 64 * 8) < 1.5


def test_errors_name_the_first_impossible_sentence_and_its_word():
    corpus = [[0, 1], [0] * 400 + [1] * 800 + [7], [8]]
    assert numeric.log_likelihood(APART, corpus) == -math.inf
    message = error_of(numeric.em_step, APART, corpus)
    for verb in (numeric.viterbi, numeric.posteriors):
        assert error_of(verb, APART, Corpus(corpus)) == message
    assert message.startswith("sentence 2 ")
    assert message.endswith("the vocabulary does not have word 1201, 7")
    with pytest.raises(TypeError, match="must be an HMM"):
        numeric.forward("a model", [0])


def test_an_empty_corpus_changes_nothing():
    assert numeric.log_likelihood(APART, []) == 0
    assert numeric.em_step(APART, []) == APART


@pytest.mark.usefixtures("each_kernel")
def test_a_long_sentence_loses_no_digits():
    hmm = HMM.from_arrays([1], [[1]], [[1 / 3, 1 / 3, 1 / 3]])
    x, right = np.arange(300_000) % 3, pytest.approx(300_000 * math.log(1 / 3), rel=1e-13)
    assert numeric.log_likelihood(hmm, [x]) == right
    assert numeric.viterbi(hmm, x).log_probability == right


def test_parameters_decay_through_the_subnormals_on_the_fast_path():
    random = np.random.default_rng(0)
    corpus = Corpus([random.zipf(1.3, k) % 400 for k in random.integers(1, 30, 150)])
    subnormal = []

    def look(run):
        q = run.model.q.floats
        subnormal.append(((q > 0) & (q < 1e-308)).any())

    run = numeric.train(HMM.random(12, 400), corpus, steps=500, tolerance=0, on_step=look)
    assert any(subnormal)
    assert run.slow_steps == 0
    assert np.diff(run.log_likelihoods).min() > -1e-9
    assert np.float64(1e-300) * np.float64(1e-10) > 0  # flushing is off again


def large_step(_=None):
    random = np.random.default_rng(1)
    hmm = HMM.random(24, 50, seed=1)
    corpus = Corpus([random.integers(0, 50, k) for k in random.integers(1, 90, 500)])
    assert len(shards.plan(lattice_of(hmm, corpus), np.arange(500), COUNTS, hmm.q.floats.size)) > 1
    return numeric.em_step(hmm, corpus).q.floats.tobytes(), numeric.log_likelihood(hmm, corpus)


@pytest.mark.parametrize("threads", [1, 3, 16])
def test_no_bit_depends_on_the_number_of_threads(threads, monkeypatch):
    first = large_step()
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
    assert large_step() == first


def test_calls_from_several_threads_agree():
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(large_step, range(8))) == {large_step()}


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_computes_the_same():
    first = large_step()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(large_step).get(timeout=60) == first
