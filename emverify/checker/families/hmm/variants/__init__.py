"""Known ways to get an HMM wrong."""

from emverify.checker.families.hmm.variants.counts import COUNTS
from emverify.checker.families.hmm.variants.passes import PASSES, POSTERIORS, in_every_style
from emverify.checker.families.hmm.variants.paths import PATHS
from emverify.checker.families.hmm.variants.reading import LIKELIHOOD, READING
from emverify.checker.textbook import only
from emverify.checker.verbs.variants import SCORES, STEPS

VARIANTS = [
    *only(STEPS, COUNTS),
    *READING,
    *only((*STEPS, "posteriors", "pair_posteriors"), [*POSTERIORS, *in_every_style(PASSES)]),
    *only(SCORES, LIKELIHOOD),
    *only(["viterbi"], PATHS),
]
