"""The bytes of a file or of standard input, unpacked if they are compressed."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable
from contextlib import nullcontext
from typing import IO

from emverify.files.atomic import FilePath
from emverify.formal.models.errors import TooLargeError

MAX_BYTES = 2**30
COMPRESSED = (".gz", ".bgz", ".bz2", ".xz")
_CHUNK = 2**18
_UNPACKERS: dict[bytes, Callable[[IO[bytes]], io.BufferedIOBase]] = {
    rb"\x1f\x8b": lambda stream: gzip.GzipFile(fileobj=stream),
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.BZ2File,
    rb"\xfd7zXZ\0": lzma.LZMAFile,
}
_FOREIGN = {
    rb"PK\x03\x04": "a zip or .npz archive",
    rb"(?s).{257}ustar(\0| {2}\0)": "a tar archive",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it first",
    rb"%PDF-\d": "a PDF document",
    rb"\x80[\x02-\x05]": "a pickle, which is never loaded",
}


def display_name(path: FilePath) -> str:
    """What a message calls the file."""
    return "standard input" if str(path) == "-" else str(path)


def read_bytes(path: FilePath) -> bytes:
    """Up to 1 GiB, after unpacking gzip, bzip2 or xz. `-` is standard input."""
    name, is_stdin = display_name(path), str(path) == "-"
    if is_stdin and sys.stdin is None:
        raise ValueError("standard input is closed")
    _check_size(0 if is_stdin else os.path.getsize(path), name)
    with nullcontext(sys.stdin.buffer) if is_stdin else open(path, "rb") as file:
        data = _drain(file, name)
    for signature, unpacker in _UNPACKERS.items():
        if re.match(signature, data):
            try:
                return _drain(unpacker(io.BytesIO(data)), f"{name}, unpacked,")
            except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
                raise ValueError(f"{name} is damaged or truncated ({error})") from None
    return data


def refuse_binary(data: bytes, name: str) -> None:
    """Name the binary files that people pass by mistake where text is expected."""
    for signature, kind in _FOREIGN.items():
        if re.match(signature, data):
            raise ValueError(f"{name} is not a text file: it is {kind}")


def _drain(stream: IO[bytes] | io.BufferedIOBase, name: str) -> bytes:
    """In pieces, for `read(n)` sets n bytes aside however short the file is."""
    data = io.BytesIO()
    while chunk := stream.read(_CHUNK):
        data.write(chunk)
        _check_size(data.tell(), name)
    return data.getvalue()


def _check_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise TooLargeError(f"{name} is over the limit of {MAX_BYTES:,} bytes")
