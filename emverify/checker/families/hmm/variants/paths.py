"""Wrong ways to find the best path."""

import math
from functools import partial

import numpy as np

from emverify.checker.families.hmm.textbook import ForwardBackward, tops
from emverify.checker.precision import Indices
from emverify.checker.textbook import Variant, vary


def _greedy(one: ForwardBackward, path: Indices) -> bool:
    return tops(np.vstack([one.em.start, one.em.trans[path[:-1]]]) + one.emissions, path)


def _pointers_late(one: ForwardBackward, path: Indices) -> bool:
    """Each state is read from the pointers of its own word, not of the next."""
    choices = one.delta[:-2] + one.em.trans.T[path[2:]]
    return tops(np.vstack([choices, one.last_choice]), path[1:])


PATHS = [
    *vary(
        "accepts",
        {
            "this returns the best state per word, not the best path": lambda one, _: partial(
                tops, one.forward + one.backward
            ),
            "this returns the state of the largest forward weight at each word": lambda one, _: (
                partial(tops, one.forward)
            ),
            "the path is chosen greedily, word by word": lambda one, _: partial(_greedy, one),
            "the best state is taken at each word, with no backtrace": lambda one, _: partial(
                tops, one.delta
            ),
            "the backtrace reads the pointers of the wrong word": lambda one, _: partial(
                _pointers_late, one
            ),
            "the path is returned backwards": lambda _, accepts: lambda path: accepts(path[::-1]),
        },
    ),
    Variant("the recursion sums where it should maximise", {"delta": lambda one, _: one.forward}),
    *vary(
        "last_choice",
        {
            "the backtrace always starts from state 0": lambda _, x: -np.arange(len(x)),
            "the backtrace always starts from the last state": lambda _, x: np.arange(len(x)),
        },
    ),
    *vary(
        "best_score",
        {
            "the score is the likelihood, not the best path's probability": lambda one, _: (
                one.total
            ),
            "the score is a probability, not its logarithm": lambda _, score: math.exp(score),
        },
    ),
]
