"""`emverify init`."""

from pathlib import Path
from typing import Annotated

import typer

STARTER = '''\
"""Functions for `emverify check`. Uncomment the ones that you have, and call your code from them.

The HMM arguments are float64 arrays whose rows are conditions: start (states,), trans (states,
states) and emit (states, words). `obs` is an integer array, and `sequences` a list of them. For
a model with an end state, add a last parameter `end`; the step then returns it fourth.
"""

import numpy as np

# What your code does on purpose, such as {"dtype": "float32", "log_base": 2, "prior": 0.1}.
CONVENTIONS = {}

# Known failures, such as {"hmm_em_step:boundary": "a state without counts gives NaN"}.
EXPECTED_FAILURES = {}


def hmm_log_likelihood(start, trans, emit, obs):
    """The natural logarithm of p(obs). This body is an example: replace it, or delete it."""
    with np.errstate(divide="ignore"):
        start, trans, emit = np.log(start), np.log(trans), np.log(emit)
    alpha = start + emit[:, obs[0]]
    for word in obs[1:]:
        alpha = np.logaddexp.reduce(alpha[:, None] + trans, axis=0) + emit[:, word]
    return np.logaddexp.reduce(alpha)


# def hmm_posteriors(start, trans, emit, obs):
#     """An array (length, states) of each state's probability at each word."""


# def hmm_viterbi(start, trans, emit, obs):
#     """A best path: one state for each word."""


# def hmm_em_step(start, trans, emit, sequences):
#     """(start, trans, emit) after one step of Baum-Welch."""


# def pcfg_log_likelihood(rules, start, words):
#     """The natural logarithm of p(words). `rules` is like {("S", ("NP", "VP")): 1.0, ...}."""


# def pcfg_em_step(rules, start, sentences):
#     """`rules` after one step of inside-outside."""


# def bleu(hypotheses, references, max_order):
#     """Unsmoothed corpus BLEU in [0, 1]. references[i] lists the token lists for hypothesis i."""


# def perplexity(probs):
#     """The perplexity of the corpus. `probs` has an array of token probabilities a sentence."""
'''


def init(file: Annotated[Path, typer.Argument(help="A new file.")] = Path("em_checks.py")) -> None:
    """Write a starter file for `emverify check`."""
    if file.exists():
        raise FileExistsError(f"{file} already exists; name another file")
    with file.open("x", encoding="utf-8") as stream:
        stream.write(STARTER)
    print(f"Wrote {file}. Put your code in it, then run: emverify check {file}")
