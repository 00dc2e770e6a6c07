"""The grades of evidence: proved, identity, tested and refuted."""
