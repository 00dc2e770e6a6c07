"""The contract of `perplexity`, and its known variants."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from emverify.checker.cases import Floats, Kind
from emverify.checker.diagnosis import fitted, predicting
from emverify.checker.expected import Numbers
from emverify.checker.function import Function, Pattern, Trial, Variant
from emverify.checker.layouts import Arrays
from emverify.checker.metrics.tokens import KINDS, Tokens


def _each(case: Tokens) -> Floats:
    """The perplexity of each sentence."""
    return np.array([Tokens((sentence,)).value for sentence in case.sentences])


def _of(change: Callable[[Any], Any]) -> Callable[[Tokens], float | None]:
    def predict(case: Tokens) -> float | None:
        sentences = tuple(filter(None, change(case.sentences)))
        return Tokens(sentences).value if sentences else None

    return predict


def _over(count: Callable[[Tokens], float]) -> Callable[[Tokens], Any]:
    return lambda case: np.power(case.value, np.divide(len(case.flat), count(case)))


def _batched(size: int, mean: Callable[[Floats], Any], case: Tokens) -> Any:
    batches = (case.sentences[at : at + size] for at in range(0, len(case.sentences), size))
    return mean(np.array([Tokens(batch).value for batch in batches]))


def _geometric(values: Floats) -> Any:
    return np.exp(np.log(values).mean())


SLIPS: dict[str, Callable[[Tokens], Any]] = {
    "the logarithm bases do not match: e is raised to a cross-entropy in base 2": lambda c: np.exp(
        np.log2(c.value)
    ),
    "the logarithm bases do not match: 2 is raised to a natural cross-entropy": lambda c: np.exp2(
        np.log(c.value)
    ),
    "the logarithm bases do not match: e is raised to a cross-entropy in base 10": lambda c: np.exp(
        np.log10(c.value)
    ),
    "the logarithm bases do not match: 10 is raised to a natural cross-entropy": lambda c: (
        10 ** np.log(c.value)
    ),
    "this returns the cross-entropy, not the perplexity": lambda c: np.log(c.value),
    "this returns the cross-entropy in bits, not the perplexity": lambda c: np.log2(c.value),
    "the sign is reversed: this is 1 / perplexity": lambda c: 1 / c.value,
    "this is the mean of 1/p: each token is exponentiated before the mean": lambda c: np.mean(
        1 / c.flat
    ),
    "this is 1 / the mean of p": lambda c: 1 / np.mean(c.flat),
    "this is the mean of the sentences' perplexities": lambda c: _each(c).mean(),
    "this is the mean of the sentences' perplexities, weighted by length": lambda c: np.average(
        _each(c), weights=[*map(len, c.sentences)]
    ),
    "the sentences' cross-entropies are averaged, with no weight for length": lambda c: _geometric(
        _each(c)
    ),
    "the sum is divided by the number of sentences, not of tokens": _over(
        lambda c: len(c.sentences)
    ),
    "the sum is not divided by the number of tokens": _over(lambda _: 1),
    "padding is counted among the tokens": _over(
        lambda c: len(c.sentences) * max(map(len, c.sentences))
    ),
    "one token too many is counted for each sentence": _over(
        lambda c: len(c.flat) + len(c.sentences)
    ),
    "one token too few is counted for each sentence": _over(
        lambda c: len(c.flat) - len(c.sentences)
    ),
    "one token too many is counted": _over(lambda c: len(c.flat) + 1),
    "one token too few is counted": _over(lambda c: len(c.flat) - 1),
    "only the last sentence is scored": _of(lambda x: x[-1:]),
    "only the first sentence is scored": _of(lambda x: x[:1]),
    "each sentence's first token is left out": _of(lambda x: (s[1:] for s in x)),
    "each sentence's last token is left out": _of(lambda x: (s[:-1] for s in x)),
    "sentences are cut to the length of the shortest": _of(
        lambda x: (s[: min(map(len, x))] for s in x)
    ),
    "tokens of probability 0 are skipped": _of(lambda x: (tuple(filter(None, s)) for s in x)),
    "tokens of probability 1 are skipped, as padding would be": _of(
        lambda x: (tuple(p for p in s if p < 1) for s in x)
    ),
}
CONSTANTS: dict[str, Callable[[float, Tokens], Any]] = {
    "{} is added to each probability": lambda k, case: 1 / _geometric(case.flat + k),
    "probabilities are floored at {}": lambda k, case: 1 / _geometric(np.maximum(case.flat, k)),
}


class Perplexity(Function[Tokens]):
    @property
    def kinds(self) -> dict[str, list[Kind[Tokens]]]:
        return KINDS

    def layout(self, case: Tokens) -> Arrays:
        return Arrays({"value": ()})

    def regime(self, case: Tokens) -> str:
        logs, depth = np.log(case.flat[case.flat > 0]), self.conventions.precision.depth
        return (
            "extreme" if (logs < -depth).any() else "large" if logs.sum() < -depth else "ordinary"
        )

    def expect(self, case: Tokens) -> Numbers:
        impossible = not case.flat.all()
        magnitude = 0 if impossible else math.log(case.value)
        relative = self.conventions.precision.rounding(len(case.flat), magnitude)
        return Numbers(np.array([case.value]), relative, impossible=impossible)

    def exact(self, case: Tokens) -> list[Any] | None:
        return [case.perplexity] if case.flat.all() else None

    def working(self, case: Tokens) -> str:
        return (
            f"{len(case.flat)} tokens, with a cross-entropy of {math.log(case.value)!r} nats each"
        )

    def variants(self, failures: list[Trial[Tokens]]) -> Iterator[Variant]:
        count = len((smallest := failures[0].case).sentences)
        if smallest.work <= self.patience and count < 10:
            yield from (predicting(message, slip) for message, slip in SLIPS.items())
        for message, change in CONSTANTS.items():
            yield from fitted(message, change, failures)
        for mean in (np.mean, _geometric) if count > 2 else ():
            message = f"it depends on the batch size: batches of {count - 1} sentences are averaged"
            yield predicting(message, partial(_batched, count - 1, mean))

    def patterns(self, failures: list[Trial[Tokens]]) -> Iterator[Pattern]:
        if any(len(trial.case.flat) < 20 for trial in failures[1:]):
            message = "the product of the probabilities underflows: sum their logarithms"
            yield Pattern(message, lambda trial: self.regime(trial.case) == "large", exceptions=1)
        unequal = "it fails whenever sentences differ in length"
        yield Pattern(unequal, lambda trial: len(set(map(len, trial.case.sentences))) > 1)


FUNCTIONS = {"perplexity": Perplexity}
