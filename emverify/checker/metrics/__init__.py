"""BLEU and perplexity: their cases, exact answers and known variants."""
