"""Known ways to get a distribution's density or its M-step wrong."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import gammaln, xlog1py, xlogy

from emverify.checker.families.distributions import gaussian_variants
from emverify.checker.precision import Floats
from emverify.checker.textbook import Change, Variant, only, vary
from emverify.checker.verbs.variants import SCORES, STEPS

DENSITY = [
    *vary(
        "log_densities",
        {
            "{} is added to each density": lambda k, _, x: np.logaddexp(x, math.log(k)),
            "densities are floored at {}": lambda k, _, x: np.maximum(x, math.log(k)),
            "a density is used where its logarithm belongs": lambda _, x: np.exp(x),
        },
    ),
]
LOCATION = [
    *vary(
        "divisors",
        {
            "the weighted sums are divided by the number of points, not by the component's count": (
                lambda one, x: 0 * x + len(one.x)
            ),
            "the weighted sums are not divided by the count": lambda _, x: 0 * x + 1,
            "{} is added to the count that the weighted sums are divided by": lambda k, _, x: x + k,
        },
    ),
    Variant(
        "the mean of all points is taken, without the responsibilities",
        {"new_locations": lambda one, x: 0 * x + one.x.mean(axis=0)},
    ),
]
GUARDS: dict[str, Callable[[float, Floats], Floats]] = {  # of ln λ and of ln p
    "{} is added to the parameter inside the logarithm": lambda k, p: p + k,
    "the parameter is floored or clipped at {} inside the logarithm": np.maximum,
}


def _guarded(message: str, guard: Callable[[float, Floats], Floats]) -> Variant:
    changes: dict[str, Change] = {
        "matches": lambda k, one, _: xlogy(one.x, guard(k, one.old)),
        "misses": lambda k, one, _: xlogy(1 - one.x, guard(k, 1 - one.old)),
    }
    return Variant(message, changes)


def _clipped(k: float, p: Floats) -> Floats:
    return np.clip(p, min(k, 0.5), 1 - min(k, 0.5))


POISSON_DENSITY = [
    *only(
        (*SCORES, "viterbi"),
        vary(
            "log_factorials",
            {
                "the factorial x! is missing from the density": lambda _, x: 0 * x,
                "the factorial is off by one: lgamma(x) for lgamma(x + 1)": lambda one, _: gammaln(
                    one.x
                ),
                "ln x! is added, not subtracted: the factorial has the wrong sign": lambda _, x: -x,
                "the factorial is subtracted without its logarithm": lambda _, x: np.exp(x),
            },
        ),
    ),
    Variant("the factor exp(−λ) is missing from the density", {"decays": lambda _, x: 0 * x}),
    *(_guarded(*pair) for pair in GUARDS.items()),
    Variant(
        "rates are floored at {} in the density",
        {"parameters": lambda k, _, x: {**x, "rates": np.maximum(x["rates"], k)}},
    ),
]
RATES = vary(
    "new_locations",
    {
        "the new rates are floored at {}": lambda k, _, x: np.maximum(x, k),
        "{} is added to each new rate": lambda k, _, x: x + k,
    },
)
BERNOULLI_DENSITY = [
    Variant("the factor (1 − p) of the zeros is missing", {"misses": lambda _, x: 0 * x}),
    Variant(
        "p and 1 − p are swapped",
        {
            "matches": lambda one, _: xlog1py(one.x, -one.old),
            "misses": lambda one, _: xlogy(1 - one.x, one.old),
        },
    ),
    *(_guarded(*pair) for pair in GUARDS.items()),
    Variant(
        "the parameter is floored or clipped at {} inside the logarithm",
        {"parameters": lambda k, _, x: {**x, "probs": _clipped(k, x["probs"])}},
    ),
]
PROBS = [
    Variant(
        "a pseudo-count of {} is added to the ones and to the zeros",
        {"pseudo_count": lambda k, *_: k},
    ),
    Variant(
        "the new probabilities are clipped at {}", {"new_locations": lambda k, _, x: _clipped(k, x)}
    ),
]
VARIANTS = {  # by the part that tells the distribution
    "means": [
        *only(STEPS, [*gaussian_variants.SCATTER, *LOCATION]),
        *gaussian_variants.DENSITY,
        *DENSITY,
    ],
    "rates": [*only(STEPS, [*RATES, *LOCATION]), *POISSON_DENSITY, *DENSITY],
    "probs": [*only(STEPS, [*PROBS, *LOCATION]), *BERNOULLI_DENSITY, *DENSITY],
}
