"""What the log-likelihoods of all models share."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from emverify.checker.conventions import Conventions
from emverify.checker.diagnosis import fitted, predicting
from emverify.checker.expected import Numbers
from emverify.checker.function import Pattern, Trial, Variant
from emverify.checker.layouts import Arrays

LAYOUT = Arrays({"log_likelihood": ()})
SLIPS: dict[str, Callable[[float, int], float]] = {  # from ln p and the number of words
    "logarithms are in base 2": lambda log, _: log / math.log(2),
    "logarithms are in base 10": lambda log, _: log / math.log(10),
    "logarithms are natural, not in the declared base": lambda log, _: log,
    "this returns the probability, not its logarithm": lambda log, _: math.exp(log),
    "the sign is reversed: this is the negative log-likelihood": lambda log, _: -log,
    "this returns the mean per word, not the total": lambda log, words: log / max(words, 1),
}
CONSTANTS: dict[str, Callable[[float, float], float]] = {
    "{} is added to the probability before the logarithm": np.logaddexp,
    "the probability is floored at {} before the logarithm": max,
}


def expected(log_likelihood: float, terms: int, conventions: Conventions) -> Numbers:
    unit, least = math.log(conventions.log_base), conventions.precision.rounding(terms, 0)
    values = np.array([log_likelihood / unit])
    return Numbers(values, least / 16, least / unit, impossible=log_likelihood == -math.inf)


def closed_form(probability: Any, conventions: Conventions) -> list[str] | None:
    base = "ln" if conventions.log_base == math.e else f"log{conventions.log_base:g}"
    return [f"{base}({probability})"] if probability else None


def variants(failures: list[Trial[Any]]) -> Iterator[Variant]:
    """For cases that have a `log_likelihood` and a `length`."""
    for message, slip in SLIPS.items():
        yield predicting(message, partial(lambda f, c: f(c.log_likelihood, c.length), slip))
    for message, change in CONSTANTS.items():
        predict = partial(lambda f, k, case: f(math.log(k), case.log_likelihood), change)
        yield from fitted(message, predict, failures)


def underflow(conventions: Conventions) -> Pattern:
    return Pattern(
        "probabilities underflow: the weights are neither scaled nor kept as logarithms",
        lambda trial: -math.inf < trial.case.log_likelihood < -conventions.precision.depth,
        exceptions=1,
    )
