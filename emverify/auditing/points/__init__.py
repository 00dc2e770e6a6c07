"""Runs of a mixture, or of an HMM that emits points."""
