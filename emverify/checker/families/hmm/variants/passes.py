"""Wrong forward and backward passes, and wrong posteriors."""

from collections.abc import Iterator

import numpy as np

from emverify.checker.families.hmm.textbook import BaumWelch, ForwardBackward
from emverify.checker.families.hmm.variants.changes import except_row, one_table, shares
from emverify.checker.precision import Floats
from emverify.checker.textbook import Variant, instead, vary


def _gamma_from_pairs(one: ForwardBackward, gamma: Floats) -> Floats:
    return np.vstack([one.xi.sum(axis=2), one.xi[-1:].sum(axis=1)]) if len(one.xi) else gamma


def _by_gamma(em: BaumWelch, totals: Floats) -> Floats:
    """Transitions are divided by the posteriors of the states that are left."""
    leaving = np.sum([one.gamma[:-1].sum(axis=0) for one in em.chains()], axis=0)
    return np.asarray(one_table(1, lambda _trans, _emit: leaving[:, None])(em, totals))


def in_every_style(variants: list[Variant]) -> Iterator[Variant]:
    """Right code has several ways to normalise, which agree only while its tables are right."""
    for variant in variants:
        by_likelihood = variant.also(by_likelihood=instead(True))
        yield from (variant, by_likelihood, variant.also(gamma=_gamma_from_pairs))
        yield from (v.also(totals=_by_gamma) for v in (variant, by_likelihood))


PASSES = [
    *vary(
        "returning",
        {
            "the backward pass uses the transition matrix transposed": lambda _, x: (
                (x[0], x[1].T, x[2])
            ),
            "the backward pass takes the emission of word t, not of word t + 1": lambda _, x: (
                (x[0], x[1], np.roll(x[2], 1, axis=0))
            ),
            "the backward pass leaves out the emissions": lambda _, x: (
                (x[0], x[1], np.zeros_like(x[2]))
            ),
            "the backward pass starts from the last word's emission, not from 1": lambda _, x: (
                (x[0] + x[2][-1], x[1], x[2])
            ),
            "the backward pass leaves out the end probabilities": lambda _, x: (0 * x[0], *x[1:]),
        },
    ),
    Variant(
        "the forward pass uses the transition matrix transposed",
        {"trans": lambda _, trans: trans.T, "returning": lambda _, x: (x[0], x[1].T, x[2])},
    ),
    *vary(
        "ahead",
        {
            "transition counts leave out the next word's emission": lambda one, _: one.backward[1:],
            "transition counts leave out the backward weight": lambda one, _: one.emissions[1:],
            "transition counts take the emission of word t, not of word t + 1": lambda one, _: (
                one.emissions[:-1] + one.backward[1:]
            ),
            "transition counts take the backward weight at t, not at t + 1": lambda one, _: (
                one.emissions[1:] + one.backward[:-1]
            ),
        },
    ),
]
POSTERIORS = [
    *vary(
        "gamma",
        {
            "the backward weights are left out: this is filtering": lambda one, _: shares(
                one.forward
            ),
            "the forward weights are left out": lambda one, _: shares(one.backward),
            "each word's emission is counted twice, in the forward and in the backward weight": (
                lambda one, _: shares(one.forward + one.backward + one.emissions)
            ),
            "forward · backward is not divided by the likelihood": lambda one, _: np.exp(
                one.forward + one.backward
            ),
            "posteriors are normalised over the words, not over the states": lambda _, gamma: (
                gamma / gamma.sum(axis=0)
            ),
            "each row keeps a scaling factor, and does not sum to 1": lambda one, gamma: (
                gamma * np.exp(one.scales)[:, None]
            ),
        },
    ),
    *vary(
        "posteriors",
        {
            "the rows are in reverse order": lambda _, gamma: gamma[::-1],
            "posteriors are floored at {}": lambda k, _, gamma: np.maximum(gamma, k),
        },
    ),
    *vary(
        "xi",
        {
            "a transition's posterior is taken as the product of two states' posteriors": (
                lambda one, _: one.gamma[:-1, :, None] * one.gamma[1:, None, :]
            ),
            "the transition counts are transposed": lambda _, xi: xi.transpose(0, 2, 1),
            "transition posteriors are normalised by state, not over all pairs": lambda _, xi: (
                xi / xi.sum(axis=2, keepdims=True)
            ),
        },
    ),
    *vary(
        "pair_weights",
        {
            "the last transition is not counted": except_row(-1, 0),
            "the first transition is not counted": except_row(0, 0),
            "transition posteriors keep a scaling factor": lambda one, _: np.exp(one.scales[1:]),
        },
    ),
]
