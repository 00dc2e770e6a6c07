"""The engine for hidden Markov models: a fast path that bounds its own error, and a wide one."""

from numeric.hmm.baum_welch import expectation, log_likelihoods
from numeric.hmm.viterbi import best

__all__ = ["best", "expectation", "log_likelihoods"]
