"""The engine for any model: inside-outside on H(x), in logarithms."""

from emverify.numeric.generic.inside_outside import best, expectation, log_likelihoods

__all__ = ["best", "expectation", "log_likelihoods"]
