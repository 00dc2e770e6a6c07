"""hmmlearn's categorical, Poisson and Gaussian HMMs, with `implementation="scaling"`."""

from functools import partial

from emverify.libraries import hmmlearn

CONVENTIONS = hmmlearn.CONVENTIONS

hmm_log_likelihood = partial(hmmlearn.hmm_log_likelihood, how="scaling")
hmm_posteriors = partial(hmmlearn.hmm_posteriors, how="scaling")
hmm_viterbi = partial(hmmlearn.hmm_viterbi, how="scaling")
hmm_em_step = partial(hmmlearn.hmm_em_step, how="scaling")

poisson_hmm_log_likelihood = partial(hmmlearn.poisson_hmm_log_likelihood, how="scaling")
poisson_hmm_posteriors = partial(hmmlearn.poisson_hmm_posteriors, how="scaling")
poisson_hmm_viterbi = partial(hmmlearn.poisson_hmm_viterbi, how="scaling")
poisson_hmm_em_step = partial(hmmlearn.poisson_hmm_em_step, how="scaling")

gaussian_hmm_log_likelihood = partial(hmmlearn.gaussian_hmm_log_likelihood, how="scaling")
gaussian_hmm_posteriors = partial(hmmlearn.gaussian_hmm_posteriors, how="scaling")
gaussian_hmm_viterbi = partial(hmmlearn.gaussian_hmm_viterbi, how="scaling")
gaussian_hmm_em_step = partial(hmmlearn.gaussian_hmm_em_step, how="scaling")
