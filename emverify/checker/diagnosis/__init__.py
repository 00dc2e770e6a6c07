"""Trace failures to their causes."""
