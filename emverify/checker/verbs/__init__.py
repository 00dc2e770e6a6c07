"""What the verbs of every model must give, and the known ways to get them wrong."""
