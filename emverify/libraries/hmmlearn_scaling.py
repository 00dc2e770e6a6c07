"""hmmlearn's `CategoricalHMM`, with `implementation="scaling"`."""

from functools import partial

from emverify.libraries import hmmlearn

hmm_log_likelihood = partial(hmmlearn.hmm_log_likelihood, how="scaling")
hmm_posteriors = partial(hmmlearn.hmm_posteriors, how="scaling")
hmm_viterbi = partial(hmmlearn.hmm_viterbi, how="scaling")
hmm_em_step = partial(hmmlearn.hmm_em_step, how="scaling")
