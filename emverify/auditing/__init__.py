"""Judge the snapshots of somebody else's training run, step by step."""
