"""Prove a function right for all parameter values, by running it on symbols."""
