"""The engine for hidden Markov models: a fast path that bounds its own error, and a wide one."""

from emverify.numeric.hmm.baum_welch import expectation, log_likelihoods
from emverify.numeric.hmm.viterbi import best

__all__ = ["best", "expectation", "log_likelihoods"]
