"""The one place where a text file, or standard input, becomes a string or lines."""

from emverify.files.atomic import FilePath
from emverify.files.raw import display_name as display_name
from emverify.files.raw import read_bytes, refuse_binary

BYTE_ORDER_MARK = "\ufeff"


def read_text(path: FilePath, encoding: str = "utf-8") -> str:
    """The text of a file of up to 1 GiB, without byte-order marks and with LF for each line end.

    `-` is standard input. A line ends at LF, with any CRs before it, or at CR in a file that has
    no LF. Elsewhere CR is white space inside a line, like U+2028, U+0085 and form
    feed: ending a line there would shift the alignment of parallel files.
    """
    return _with_line_feeds(decode(read_bytes(path), encoding, display_name(path)))


def _with_line_feeds(text: str) -> str:
    if "\r" not in text:
        return text
    if "\n" not in text:
        return text.replace("\r", "\n")
    return "\n".join(line.rstrip("\r").replace("\r", " ") for line in text.split("\n"))


def read_lines(path: FilePath, encoding: str = "utf-8") -> list[str]:
    """The lines of `read_text`, without their ends. Empty lines stay; the last end is optional."""
    return lines_of(read_bytes(path), encoding, display_name(path))


def lines_of(data: bytes, encoding: str, name: str) -> list[str]:
    """`read_lines`, for a file whose bytes have been read."""
    text = _with_line_feeds(decode(data, encoding, name))
    return text.removesuffix("\n").split("\n") if text else []


def decode(data: bytes, encoding: str, name: str) -> str:
    """The text in a file's bytes, without byte-order marks."""
    refuse_binary(data, name)
    advice = "name its encoding with --encoding, for example cp1252 or utf-16"
    try:
        text = data.decode(encoding)
    except LookupError:
        raise ValueError(f"--encoding: {encoding!r} is not a text encoding") from None
    except UnicodeError as error:
        raise ValueError(f"{name} is not {encoding} text ({error}); {advice}") from None
    if "\0" in text:  # UTF-16 without a byte-order mark can be valid UTF-8
        raise ValueError(f"{name} is not {encoding} text (it holds NUL characters); {advice}")
    return text.removeprefix(BYTE_ORDER_MARK).replace("\n" + BYTE_ORDER_MARK, "\n")  # `cat a b`
