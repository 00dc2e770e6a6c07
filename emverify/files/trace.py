"""Traces: the snapshots of an HMM's training run, in NumPy's .npz format."""

import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from numpy.lib import format as npy

from emverify.files.atomic import FilePath
from emverify.formal.models import TooLargeError
from emverify.formal.models.labels import shorten
from emverify.formal.models.table import Array

MAX_UNPACKED = 2**30
_AXES = {
    "start": "KN",
    "trans": "KNN",
    "emit": "KNV",
    "end": "KN",
    "log_likelihood": "K",
    "words": "V",
}
_DAMAGE = (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, tokenize.TokenError)


class Trace(NamedTuple):
    """Each snapshot's (start, trans, emit) or (start, trans, emit, end), in the archive's dtype."""

    snapshots: list[tuple[Array, ...]]
    log_likelihoods: Array | None
    words: list[Any] | None
    ignored: list[str]


def read_trace(path: FilePath) -> Trace:
    """Read an archive. Its types, shapes and size are checked before anything is unpacked."""
    with _naming(path), _open(path) as archive:
        members = {name.removesuffix(".npy"): name for name in archive.namelist()}
        if "log_likelihood" not in members and "log_likelihoods" in members:  # as `train` says it
            members["log_likelihood"] = members.pop("log_likelihoods")
        _check_names(list(members))
        used = {key: members[key] for key in _AXES if key in members}
        _check_size(sum(archive.getinfo(name).file_size for name in used.values()))
        headers = {key: _header(archive, name) for key, name in used.items()}
        _check_size(sum(math.prod(shape) * dtype.itemsize for shape, dtype in headers.values()))
        _check_shapes({key: shape for key, (shape, _) in headers.items()})
        arrays = {key: _array(archive, name) for key, name in used.items()}
    reported = arrays.pop("log_likelihood", None)
    words = arrays.pop("words").tolist() if "words" in arrays else None
    snapshots = list(zip(*arrays.values(), strict=True))
    return Trace(snapshots, reported, words, [key for key in members if key not in used])


@contextmanager
def _naming(path: FilePath) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        if getattr(error, "filename", None):  # it could not be opened at all
            raise
        raise ValueError(f"{path} is truncated or damaged ({shorten(str(error))})") from None
    except ValueError as error:
        kind = TooLargeError if isinstance(error, TooLargeError) else ValueError
        raise kind(f"{path}: {error}") from None


def _open(path: FilePath) -> zipfile.ZipFile:
    with open(path, "rb") as file:
        if not file.seekable():
            raise ValueError("an archive cannot be read from a pipe: save it as a file")
        head = file.read(2)
    if head != b"PK":
        cause = "this is not an .npz archive" if head else "the file is empty"
        raise ValueError(f"{cause}; write a trace with numpy.savez(path, start=…, trans=…, emit=…)")
    return zipfile.ZipFile(path)


def _check_names(names: list[str]) -> None:
    if missing := [key for key in ("start", "trans", "emit") if key not in names]:
        found = shorten(", ".join(map(repr, names)), 200) or "nothing"
        raise ValueError(f"the archive has no array {missing[0]!r}; it holds {found}")


def _check_size(size: int) -> None:
    if size > MAX_UNPACKED:
        raise TooLargeError(
            f"the archive would unpack to {size:,} bytes, over the limit of {MAX_UNPACKED:,}:"
            " audit the run in parts"
        )


def _header(archive: zipfile.ZipFile, name: str) -> tuple[tuple[int, ...], Any]:
    with archive.open(name) as file:
        short = npy.read_magic(file) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if short else npy.read_array_header_2_0)(file)
    is_vocabulary = name.removesuffix(".npy") == "words"
    if dtype.kind not in ("Uiu" if is_vocabulary else "fiub"):
        held = "pickled objects, which are never loaded" if dtype.hasobject else str(dtype)
        raise ValueError(
            f"{name} must hold {'strings' if is_vocabulary else 'real numbers'}, not {held}"
        )
    return shape, dtype


def _check_shapes(shapes: dict[str, tuple[int, ...]]) -> None:
    sizes: dict[str, int] = {}
    for key, shape in shapes.items():
        axes = _AXES[key]
        wanted = tuple(sizes.setdefault(axis, n) for axis, n in zip(axes, shape, strict=False))
        if len(shape) != len(axes) or shape != wanted or min(shape) < 1:
            known = "".join(f", {axis} = {n}" for axis, n in sizes.items() if key != "start")
            raise ValueError(
                f"{key} has the shape {shape}, but must be ({', '.join(axes)}) for K snapshots,"
                f" N states and V words{known}{_hint(key, shape, sizes)}"
            )


def _hint(key: str, shape: tuple[int, ...], sizes: dict[str, int]) -> str:
    if key == "emit" and shape[::2] == (sizes["K"], sizes["N"]):
        return "; this looks transposed"
    if key == "log_likelihood" and shape == (sizes["K"] - 1,):
        return "; if the last snapshot was not scored, append NaN"
    return ""


def _array(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(name) as file:
        return npy.read_array(file, allow_pickle=False)
