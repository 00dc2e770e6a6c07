"""EM on balls: enclosures of a whole training run."""
