"""Exact BLEU, cross-entropy and perplexity."""
