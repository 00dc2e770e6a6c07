"""The languages of the checked code: how to write a value, an entry and a test in each."""
