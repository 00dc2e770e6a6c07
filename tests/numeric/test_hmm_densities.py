"""The HMM engine on log emission weights, against a sum over all paths with 260 digits."""

import itertools
import math
from typing import NamedTuple

import mpmath
import numpy as np
import pytest

from emverify.numeric.hmm import baum_welch, trellis, viterbi
from emverify.numeric.hmm.densities import Densities
from emverify.numeric.hmm.lattice import moves_of

mp = mpmath.mp.clone()
mp.dps = 260
HALVES, EVEN = np.full(2, 0.5), np.full((2, 2), 0.5)


def lattice(moves, sentences):
    offsets = np.cumsum([0, *map(len, sentences)])
    logs = np.concatenate(sentences, dtype=float)
    return Densities(moves, logs, offsets, lambda k, position: LookupError(k, position))


def weight(moves, logs, visited, first=0):
    """Of the moves between the `visited` states, and the emissions of those from `first` on."""
    n = len(moves.table) - 1
    steps = mp.fprod(moves.table[i, j] for i, j in itertools.pairwise(visited))
    emitting = [j for j in visited[1:] if j < n]
    return steps * mp.exp(mp.fsum(logs[first + t, j] for t, j in enumerate(emitting)))


def paths(moves, logs):
    n = len(moves.table) - 1
    every = itertools.product(range(n), repeat=len(logs))
    return {path: weight(moves, logs, (n, *path, n)) for path in every}


class Exact(NamedTuple):
    log: float
    best: float
    moves: np.ndarray
    posteriors: np.ndarray


def exact(moves, logs):
    n, weights = len(moves.table) - 1, paths(moves, logs)
    total = mp.fsum(weights.values())
    counts, posteriors = np.full((n + 1, n + 1), mp.zero), np.full(logs.shape, mp.zero)
    for path, p in weights.items():
        for i, j in itertools.pairwise((n, *path, n)):
            counts[i, j] += p / total if p and (j < n or moves.has_end) else 0
        for t, j in enumerate(path):
            posteriors[t, j] += p / total if p else 0
    return Exact(float(mp.log(total)), float(mp.log(max(weights.values()))), counts, posteriors)


def assert_rows(got, scales, right, rtol, atol):
    """Each row has the right proportions and the right sum, however small that is."""
    for row, scale, true in zip(got, scales, right, strict=True):
        total = mp.fsum(true)
        assert row.any() == (total > 0)
        if total:
            np.testing.assert_allclose(row / row.sum(), (true / total).astype(float), rtol, atol)
            log = pytest.approx(float(mp.log(total)), rel=1e-14, abs=rtol)
            assert math.log(row.sum()) + scale == log


def assert_exact(moves, sentences, weights, rtol=1e-11, small=True):
    given, right = lattice(moves, sentences), [exact(moves, x) for x in sentences]
    given.small = small
    logs = pytest.approx([x.log for x in right], rel=1e-13, abs=rtol)
    assert baum_welch.log_likelihoods(given).tolist() == logs
    found = baum_welch.expectation(given, np.array(weights, dtype=float))
    assert found.log_likelihoods.tolist() == logs
    weighted = list(zip(right, weights, strict=True))
    counts = sum(x.moves * c for x, c in weighted)
    assert_rows(found.moves, found.move_scales, counts, rtol, 1e-300 if small else 1e-45)
    emit = np.concatenate([x.posteriors * c for x, c in weighted])
    assert_rows(found.emit.T, found.emit_scales, emit.T, rtol, 1e-45)
    posteriors = np.concatenate([x.posteriors for x in right]).astype(float)
    tiny = 1e-315 if small else 1e-270
    np.testing.assert_allclose(baum_welch.posteriors(given), posteriors, rtol, tiny)
    best = pytest.approx([x.best for x in right], rel=1e-13, abs=rtol)
    assert viterbi.best_paths(given)[1].tolist() == best
    return found


def rough_case(seed):
    random = np.random.default_rng(seed)
    n, end = int(random.integers(1, 4)), seed % 2
    table = random.random((n + 1, n + end)) + 0.01
    small = (random.random(table.shape) < random.choice([0, 0.5])) & (table.max(1) > table.T).T
    table = np.where(small, random.choice([0, 0, 1e-300, 1e-30], table.shape), table)
    table /= table.sum(axis=1, keepdims=True)
    ends = (table[:n, n], table[n, n]) if end else ()
    far = [0, 0, 0, 300, -300, -690, -720, -800, -1e4, -np.inf][: random.choice([3, 6, 10, 10])]
    shapes = [(length, n) for length in random.integers(0, 4, 3)]
    sentences = [random.normal(size=shape) + random.choice(far, shape) for shape in shapes]
    weights = random.choice([1, 1, 1, 3, 1e-12, 1e-280, 1e200], 3).tolist()
    return moves_of(table[n, :n], table[:n, :n], *ends), sentences, weights


@pytest.mark.parametrize("seed", range(60))
@pytest.mark.usefixtures("each_kernel")
def test_every_result_is_right_at_any_range(seed):
    moves, sentences, weights = rough_case(seed)
    possible = [any(paths(moves, x).values()) for x in sentences]
    if not all(possible):
        given = lattice(moves, sentences)
        assert (baum_welch.log_likelihoods(given) > -np.inf).tolist() == possible
        errors = set()
        for call in (baum_welch.posteriors, viterbi.best_paths, step):
            with pytest.raises(LookupError) as caught:
                call(given)
            errors.add(caught.value.args)
        assert [k for k, _ in errors] == [possible.index(False)]
        return
    for small in (True, False):
        assert_exact(moves, sentences, weights, small=small)


def step(given):
    return baum_welch.expectation(given, np.ones(len(given.lengths)))


@pytest.mark.parametrize("seed", range(20))
def test_the_tables_are_sums_over_the_beginnings_and_the_ends(seed):
    moves, (logs, *_), _ = rough_case(seed)
    n, given = len(moves.table) - 1, lattice(moves, [logs])
    (alpha, log_alpha), (_, log_beta) = trellis.forward_table(given), trellis.backward_table(given)
    for t, j in np.ndindex(logs.shape):
        before = itertools.product(range(n), repeat=t)
        after = itertools.product(range(n), repeat=len(logs) - t - 1)
        a = mp.fsum(weight(moves, logs, (n, *path, j)) for path in before)
        b = mp.fsum(weight(moves, logs, (j, *path, n), t + 1) for path in after)
        right = pytest.approx([float(mp.log(a)), float(mp.log(b))], rel=1e-13, abs=1e-11)
        assert [log_alpha[t, j], log_beta[t, j]] == right
        assert alpha[t, j] == pytest.approx(float(a), rel=1e-11, abs=1e-315)


@pytest.mark.parametrize("far", [1e3, 1e6, 5e17, 1e19, 1e200])
def test_a_starved_state_learns_from_its_nearest_point(far):
    moves = moves_of(HALVES, np.array([[0.9, 0.1], [0.3, 0.7]]))
    logs = np.array([[-1, -2 * far], [-2, -far], [-1, -3 * far]])
    found = assert_exact(moves, [logs], [1])
    assert found.emit[:, 1].argmax() == 1


@pytest.mark.parametrize("far", [1e3, 1e6, 5e17, 1e19, 1e200])
def test_a_path_that_must_pass_a_far_point_keeps_the_digits_of_the_rest(far):
    trans = np.array([[0.9, 0.1, 0], [0.3, 0.7, 0], [0, 0, 1]])
    moves = moves_of(np.array([0.4, 0.6, 0]), trans)
    logs = np.array([[-1, -1.5, 0], [-far, -2 * far, 0], [-9, -1, 0], [-1.2, -1, 0]])
    assert_exact(moves, [logs], [1])
    weights = paths(moves, logs)
    assert tuple(viterbi.best_paths(lattice(moves, [logs]))[0]) == max(weights, key=weights.get)


@pytest.mark.parametrize("far", [1e6, 1e200])
def test_a_state_that_falls_far_behind_comes_back(far):
    assert_exact(moves_of(HALVES, np.eye(2)), [np.array([[0, -far], [-2 * far, 0]])], [1])


@pytest.mark.usefixtures("each_kernel")
def test_distant_clusters_and_an_unreachable_state_stay_on_the_fast_path():
    states = np.random.default_rng(0).integers(0, 2, 30_000)
    logs = np.where(np.eye(3)[states], -1.0, -5e3)
    moves = moves_of(np.array([0.5, 0.5, 0]), np.tile([0.5, 0.5, 0], (3, 1)))
    found = step(lattice(moves, np.split(logs, 3)))
    assert found.fast
    assert found.log_likelihoods == pytest.approx(-10_000 * (1 + math.log(2)), rel=1e-13)
    np.testing.assert_allclose(found.emit, np.eye(3)[states], rtol=1e-11)


@pytest.mark.usefixtures("each_kernel")
def test_a_faint_state_keeps_the_posteriors_that_a_large_corpus_may_lose():
    moves = moves_of(np.full(3, 1 / 3), np.full((3, 3), 1 / 3))
    logs = np.array([[0, -580, -800], [0, -630, 0], [0, -580, 0]])
    assert_exact(moves, [logs], [1], small=False)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("call", [step, baum_welch.log_likelihoods, viterbi.best_paths])
def test_a_density_that_is_no_number_is_refused(bad, call):
    with pytest.raises(ValueError, match="NaN or infinite"):
        call(lattice(moves_of(HALVES, EVEN), [[[0, 0], [bad, 0]]]))
