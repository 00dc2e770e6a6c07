"""Calling the checked code, in this process or in a child."""
