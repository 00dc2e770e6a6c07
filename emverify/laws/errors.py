"""How a law fails."""


class LawError(AssertionError):
    """A law does not hold."""


def require(holds: object, message: str) -> None:
    """Raise a `LawError` unless the law `holds`."""
    if not holds:
        raise LawError(message)
