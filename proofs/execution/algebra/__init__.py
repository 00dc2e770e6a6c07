"""Recorded operations, and the exact decision of their signs."""
