"""Draw inputs, try them, and make a failing one smaller."""
