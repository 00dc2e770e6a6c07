"""The two PCFG functions: their cases, exact answers and known variants."""
