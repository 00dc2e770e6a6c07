"""BLEU, cross-entropy and perplexity in float64."""
