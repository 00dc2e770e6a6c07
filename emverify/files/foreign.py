"""Name the binary files that people pass by mistake where text is expected."""

import os

from emverify.files.atomic import FilePath

_SIGNATURES = {
    b"PK\x03\x04": "a zip or .npz archive",
    b"\x93NUMPY": "a NumPy array",
    b"\x1f\x8b": "compressed with gzip",
    **{bytes([0x80, protocol]): "a pickle, which is never loaded" for protocol in range(2, 6)},
}


def refuse_foreign(path: FilePath, expected: str) -> None:
    """Raise a `ValueError` if the file starts as a known binary format does."""
    first = head(path)
    for signature, kind in _SIGNATURES.items():
        if first.startswith(signature):
            raise ValueError(f"{path} is not {expected}: it is {kind}")


def head(path: FilePath) -> bytes:
    """The first bytes of a file. A pipe can be read only once, so it gives none."""
    if not os.path.isfile(path):
        return b""
    with open(path, "rb") as file:
        return file.read(8)
