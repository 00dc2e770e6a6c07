"""Runs of a model that is all tables: an HMM with words, a grammar, or a user's own model."""
