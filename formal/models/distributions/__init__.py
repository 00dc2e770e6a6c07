"""Rows of q that are distributions: a weight for each point, and the parameters that fit best."""
