"""Hidden Markov models in float64"""

import logging
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from hmmlearn.hmm import CategoricalHMM, GaussianHMM

from benchmarks.timing import Row, race
from emverify import HMM, Corpus, Gaussian, numeric

PEER = "hmmlearn, scaling"


class Case:
    """One random open-ended model and some sentences, in our form and in hmmlearn's."""

    def __init__(self, states, sentences, model=None):
        self.flat = np.concatenate(sentences)[:, None]
        self.sentences, self.lengths = sentences, list(map(len, sentences))
        self.model = model or HMM.random(states, int(self.flat.max()) + 1, end=False)
        self.arrays, self.corpus = self.model.to_arrays(), Corpus(sentences)

    def peer(self, implementation="scaling"):
        states, words = self.arrays[2].shape
        options = {"init_params": "", "n_iter": 1}
        peer = CategoricalHMM(states, n_features=words, implementation=implementation, **options)
        peer.startprob_, peer.transmat_, peer.emissionprob_ = self.arrays
        return peer

    def fresh(self):
        """A copy of the model that has not laid out its tables yet, as in each step of EM."""
        return self.model.with_values(self.model.q.floats)

    def em_step(self, task, goal, implementation="scaling"):
        return race(
            f"`em_step`, {task}",
            lambda: numeric.em_step(self.fresh(), self.corpus),
            f"hmmlearn, {implementation}",
            lambda: self.peer(implementation).fit(self.flat, self.lengths),
            goal=goal,
        )

    def decoding(self, task, goal):
        """Both sides take all the sentences in one call."""
        peer = self.peer()
        for verb, method in (
            (numeric.viterbi, peer.decode),
            (numeric.posteriors, peer.predict_proba),
            (numeric.log_likelihood, peer.score),
        ):
            yield race(
                f"`{verb.__name__}`, {task}",
                lambda verb=verb: verb(self.model, Corpus(self.sentences)),
                PEER,
                lambda method=method: method(self.flat, self.lengths),
                goal=2 if verb is numeric.log_likelihood else goal,
            )

    def against_dynamax(self, task):
        """Its smoother with the counts added by index, which is faster than its `fit_em`."""
        import jax
        from dynamax.hidden_markov_model import hmm_smoother

        jax.config.update("jax_enable_x64", True)

        @jax.jit
        def step(start, trans, emit, batch):
            found = jax.vmap(lambda x: hmm_smoother(start, trans, jax.numpy.log(emit).T[x]))(batch)
            words = jax.numpy.zeros(emit.T.shape).at[batch].add(found.smoothed_probs)
            counts = found.initial_probs.sum(axis=0), found.trans_probs.sum(axis=0), words.T
            return [table / table.sum(axis=-1, keepdims=True) for table in counts]

        given = [jax.numpy.asarray(array) for array in (*self.arrays, np.stack(self.sentences))]
        ours = numeric.em_step(self.model, self.corpus).to_arrays()
        for table, theirs in zip(ours, step(*given), strict=True):
            np.testing.assert_allclose(table, theirs, rtol=1e-8)
        return race(
            f"`em_step`, {task}",
            lambda: numeric.em_step(self.fresh(), self.corpus),
            "dynamax, compiled, 64 bits",
            lambda: jax.block_until_ready(step(*given)),
            goal=5,
        )

    def one_off(self, task):
        """From arrays and plain lists, with nothing built beforehand."""
        lists, first = [x.tolist() for x in self.sentences], self.sentences[0].tolist()

        def column(sentences):
            return np.concatenate(sentences)[:, None], list(map(len, sentences))

        calls = [("em_step", lists, "fit", lists), ("log_likelihood", lists, "score", lists)]
        if len(lists) == 1:
            calls += [("viterbi", first, "decode", lists)]
            calls += [("posteriors", first, "predict_proba", lists)]
        for verb, ours, method, theirs in calls:
            yield race(
                f"`{verb}` from arrays and lists, {task}",
                lambda v=verb, x=ours: getattr(numeric, v)(HMM.from_arrays(*self.arrays), x),
                PEER,
                lambda m=method, x=theirs: getattr(self.peer(), m)(*column(x)),
                goal=2,
            )


def gaussian_steps(states, dimensions, count, length):
    """A step with full covariances, against hmmlearn and, if it is installed, dynamax."""
    batch = 2 * np.random.default_rng(0).normal(size=(count, length, dimensions))
    start, trans, _ = HMM.random(states, 1, end=False).to_arrays()
    means, covs = batch[0, :states], np.stack([np.eye(dimensions)] * states)
    model = HMM.from_arrays(start, trans, list(map(Gaussian, means, covs)))
    points = model.read(list(batch))
    task = f"`em_step`, {states} Gaussians in {dimensions}-D, {count:,} × {length:,} points"

    def ours():
        return numeric.em_step(model, points)

    def hmmlearn():
        peer = GaussianHMM(states, "full", init_params="", n_iter=1, implementation="scaling")
        peer.startprob_, peer.transmat_, peer.means_, peer.covars_ = start, trans, means, covs
        peer.fit(batch.reshape(-1, dimensions), [length] * count)

    yield race(task, ours, PEER, hmmlearn, goal=10)
    if find_spec("dynamax"):
        theirs = compiled_gaussian_step(start, trans, means, covs, batch)
        yield race(task, ours, "dynamax, compiled, 64 bits", theirs, goal=2)


def compiled_gaussian_step(start, trans, means, covs, batch):
    import jax
    from dynamax import hidden_markov_model

    jax.config.update("jax_enable_x64", True)
    peer, data = hidden_markov_model.GaussianHMM(*means.shape), jax.numpy.asarray(batch)
    given, free = peer.initialize(
        initial_probs=start,
        transition_matrix=trans,
        emission_means=means,
        emission_covariances=covs,
    )

    @jax.jit
    def step(parameters, data):
        statistics, _ = jax.vmap(lambda x: peer.e_step(parameters, x))(data)
        state = peer.initialize_m_step_state(parameters, free)
        return peer.m_step(parameters, free, statistics, state)[0]

    jax.block_until_ready(step(given, data))
    return lambda: jax.block_until_ready(step(given, data))


def text(data: Path | None) -> list[np.ndarray]:
    """The GUM sentences as word numbers, or as many with Zipf's word frequencies."""
    if data is None:
        random = np.random.default_rng(0)
        return [random.zipf(1.2, length) % 3500 for length in random.integers(1, 55, 621)]
    index: dict[str, int] = {}
    lines = (data / "gum-academic/sentences.txt").read_text(encoding="utf-8").splitlines()
    return [np.array([index.setdefault(w, len(index)) for w in line.split()]) for line in lines]


def rows(data: Path | None) -> Iterator[Row]:
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    sentences, random = text(data), np.random.default_rng(0)
    size = f"{len(sentences)} sentences"
    for states in (10, 17, 45, 128, 256):
        yield Case(states, sentences).em_step(f"{size}, {states} states", 10)
    case = Case(17, sentences)
    decayed = numeric.train(case.model, case.corpus, steps=300, tolerance=0).model
    yield Case(17, sentences, decayed).em_step(f"{size}, 17 states, after 300 steps", 10)
    yield from case.decoding(f"{size}, 17 states", 3)
    yield from case.one_off(f"{size}, 17 states")
    long = [random.integers(0, 50, 1_000_000)]
    for states, goal in ((2, 2), (4, 2), (16, 3), (32, 3)):
        yield Case(states, long).em_step(f"a million words, {states} states", goal)
    for states in (2, 16):
        yield from Case(states, long).decoding(f"a million words, {states} states", 2)
    yield from Case(4, long).one_off("a million words, 4 states")
    if find_spec("dynamax"):
        equal = list(random.integers(0, 50, (500, 100)))
        for states in (4, 16, 64):
            task = f"500 sentences of 100 words, {states} states"
            yield Case(states, equal).against_dynamax(task)
    for sizes in ((2, 1, 1, 100_000), (8, 3, 1, 100_000), (8, 3, 1000, 100)):
        yield from gaussian_steps(*sizes)
    apart = HMM.from_arrays([0.5, 0.5], np.eye(2), [[0.9, 0.1], [0.1, 0.9]])
    comeback = [np.repeat([0, 1], [40_000, 80_000])]
    yield Case(2, comeback, apart).em_step("a state falls 1e38000 behind and wins", 2, "log")
    yield race(
        "`sample`, 20,000 words, 17 states",
        lambda: numeric.sample(case.model, 1, seed=0, length=20_000),
        "hmmlearn",
        lambda: case.peer().sample(20_000, random_state=0),
        goal=2,
    )
