"""Hypothesis strategies for small exact models, and for data that is possible under them.

Weights are small integers, so zeros, ties and starved states are common. Use them in your own
tests: `@given(strategies.problems(strategies.hmms()))`.
"""

from emverify.strategies.data import corpora, partial_priors, problems, sentences, step_options
from emverify.strategies.densities import (
    bernoullis,
    emitting_hmms,
    gaussians,
    mixtures,
    points,
    poissons,
)
from emverify.strategies.hard import branching_pcfgs, skewed, tree_models, unary_cycles
from emverify.strategies.tables import bigrams, distributions, hmms, models, pcfgs

__all__ = [
    "bernoullis",
    "bigrams",
    "branching_pcfgs",
    "corpora",
    "distributions",
    "emitting_hmms",
    "gaussians",
    "hmms",
    "mixtures",
    "models",
    "partial_priors",
    "pcfgs",
    "points",
    "poissons",
    "problems",
    "sentences",
    "skewed",
    "step_options",
    "tree_models",
    "unary_cycles",
]
