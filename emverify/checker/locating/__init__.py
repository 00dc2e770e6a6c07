"""Find the line at which the checked code first goes wrong."""
