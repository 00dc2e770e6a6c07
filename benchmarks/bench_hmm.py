"""Hidden Markov models in float64"""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from hmmlearn.hmm import CategoricalHMM

from benchmarks.timing import Row, race
from emverify import HMM, Corpus, numeric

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

    def em_step(self, task, goal, implementation="scaling"):
        return race(
            f"`em_step`, {task}",
            lambda: numeric.em_step(self.model, self.corpus),
            f"hmmlearn, {implementation}",
            lambda: self.peer(implementation).fit(self.flat, self.lengths),
            goal=goal,
        )

    def decoding(self, task):
        """We take a sentence a call. hmmlearn can too, or take them all in one."""
        peer, data = self.peer(), (self.flat, self.lengths)
        ways = {"": [data]}
        if len(self.sentences) > 1:
            ways = {", a call each": [(x[:, None],) for x in self.sentences], ", one call": [data]}
        for verb, method in (("viterbi", peer.decode), ("posteriors", peer.predict_proba)):
            for way, calls in ways.items():
                yield race(
                    f"`{verb}`, {task}",
                    lambda v=verb: [getattr(numeric, v)(self.model, x) for x in self.sentences],
                    PEER + way,
                    lambda m=method, calls=calls: [m(*arguments) for arguments in calls],
                    goal=2,
                )
        yield race(
            f"`log_likelihood`, {task}",
            lambda: numeric.log_likelihood(self.model, self.sentences),
            PEER,
            lambda: peer.score(*data),
            goal=2,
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
    yield from case.decoding(f"{size}, 17 states")
    yield from case.one_off(f"{size}, 17 states")
    long = [random.integers(0, 50, 1_000_000)]
    for states, goal in ((2, 2), (4, 2), (16, 3), (32, 3)):
        yield Case(states, long).em_step(f"a million words, {states} states", goal)
    for states in (2, 16):
        yield from Case(states, long).decoding(f"a million words, {states} states")
    yield from Case(4, long).one_off("a million words, 4 states")
    yield from Case(17, sentences[:1], case.model).one_off("one sentence, 17 states")
    yield from Case(3, [random.integers(0, 5, 10)]).one_off("10 words, 3 states")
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
