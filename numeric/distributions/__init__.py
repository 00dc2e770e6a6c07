"""Distributions in float64: the logarithms of their densities, and their M-steps."""
