"""The four HMM functions: their cases, exact answers and known variants."""
