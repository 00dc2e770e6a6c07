"""Traces: the snapshots of a training run, in NumPy's .npz format."""

import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from numpy.lib import format as npy

from emverify.files.atomic import FilePath
from emverify.formal.models import TooLargeError
from emverify.formal.models.labels import shorten
from emverify.formal.models.table import Array

MAX_UNPACKED = 2**30
_KINDS = (  # the parts of each kind of model
    ("start", "trans", "emit"),
    ("start", "trans", "emit", "end"),
    ("start", "trans", "means", "covs"),
    ("start", "trans", "rates"),
    ("start", "trans", "probs"),
    ("start", "trans", "weights", "means", "covs"),
    ("start", "trans", "weights", "rates"),
    ("start", "trans", "weights", "probs"),
    ("weights", "means", "covs"),
    ("weights", "rates"),
    ("weights", "probs"),
)
PARTS = frozenset(name for kind in _KINDS for name in kind)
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
    """Each snapshot's arrays by the names of their parts, in the archive's dtype."""

    snapshots: list[Any]
    log_likelihoods: Array | None
    words: list[Any] | None
    ignored: list[str]

    @classmethod
    def of(cls, arrays: Mapping[str, Array], ignored: Iterable[str] = ()) -> "Trace":
        """From arrays that each hold all the snapshots."""
        names = _wanted(list(arrays))
        used = {key: arrays[name] for key, name in names.items()}
        _check_shapes({key: array.shape for key, array in used.items()})
        reported = used.pop("log_likelihood", None)
        words = used.pop("words").tolist() if "words" in used else None
        snapshots = [dict(zip(used, one, strict=True)) for one in zip(*used.values(), strict=True)]
        others = (name for name in arrays if name not in names.values())
        return cls(snapshots, reported, words, [*ignored, *others])


def read_trace(path: FilePath) -> Trace:
    """Read an archive. Its types, shapes and size are checked before anything is unpacked."""
    with _naming(path), _open(path) as archive:
        members = {name.removesuffix(".npy"): name for name in archive.namelist()}
        used = {key: members.pop(name) for key, name in _wanted(list(members)).items()}
        _check_size(sum(archive.getinfo(name).file_size for name in used.values()))
        headers = {key: _header(archive, name) for key, name in used.items()}
        _check_size(sum(math.prod(shape) * dtype.itemsize for shape, dtype in headers.values()))
        _check_shapes({key: shape for key, (shape, _) in headers.items()})
        return Trace.of({key: _array(archive, name) for key, name in used.items()}, members)


def _wanted(names: Sequence[str]) -> dict[str, str]:
    """The arrays to read, each with its name among these. `train` says `log_likelihoods`."""
    parts = parts_among(names, "the archive")
    wanted = {name: name for name in (*parts, "words") if name in parts or "emit" in parts}
    wanted["log_likelihood"] = "log_likelihood" if "log_likelihood" in names else "log_likelihoods"
    return {key: name for key, name in wanted.items() if name in names}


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


def parts_among(names: Sequence[str], holder: str) -> tuple[str, ...]:
    """The parts of the kind of model that these arrays describe. Other arrays may be among them."""
    present = set(names)
    kinds = _KINDS[:2] if "emit" in present else _KINDS
    kind = max(kinds, key=lambda kind: (len(present & set(kind)), -len(set(kind) - present)))
    for missing in [name for name in kind if name not in present][:1]:
        found = shorten(", ".join(map(repr, names)), 200) or "nothing"
        raise ValueError(f"{holder} has no array {missing!r}; it holds {found}")
    return kind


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
        if key not in _AXES:  # the other axes of a distribution's part depend on its form
            count = sizes.setdefault("K", shape[0] if shape else 0)
            if shape[:1] != (count,) or len(shape) < 2 or min(shape) < 1:
                raise ValueError(
                    f"{key} has the shape {shape}, but must be (K, …) for K = {count} snapshots"
                )
            continue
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
