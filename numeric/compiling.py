"""How kernels and their parts are compiled. No way assumes that values are finite or normal."""

import hashlib
import inspect
import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])
_jit: Any = numba.njit
_whole = partial(_jit, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
_IMPORT = re.compile(rb"^from emverify\.numeric\.?([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def kernel(function: F) -> F:
    """Compile on first use, keep the result on disk, and let other threads run meanwhile.

    numba renews a kept kernel only when the kernel's own file changes. It names the cache file
    after the function, so the name gets a digest of the files that the kernel can include.
    """
    function.__qualname__ += f"_{_digest(Path(inspect.getfile(function)))}"
    try:
        dispatcher = _whole(cache=True)(function)
    except RuntimeError:  # numba found no folder that it may write to
        return cast(F, _whole()(function))
    if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        dispatcher.compile = partial(_even_if_unsaved, dispatcher.compile)
    return cast(F, dispatcher)


def _even_if_unsaved(compile_and_save: Callable[[object], object], signature: object) -> object:
    """On a full disk only the saving fails, and a second call finds the kernel in memory."""
    try:
        return compile_and_save(signature)
    except OSError:
        return compile_and_save(signature)


@cache
def _digest(file: Path) -> str:
    """A hash of the file, and of all in this layer that it imports, directly or not."""
    files = [file]
    for found in files:
        files += [imported for imported in _imports(found) if imported not in files]
    return hashlib.sha256(b"".join(map(_source, files))).hexdigest()[:12]


@cache
def _imports(file: Path) -> list[Path]:
    """In `from a import b`, either a or a.b may be a module."""
    modules = []
    for package, names in _IMPORT.findall(_source(file)):
        base = Path(__file__).parent.joinpath(*package.decode().split("."))
        modules += [base, *(base / name for name in re.findall(r"\w+", names.decode()))]
    return [path for module in modules if (path := module.with_suffix(".py")).is_file()]


@cache
def _source(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""  # a frozen program has no source


def inner(function: F) -> F:
    """A function that only kernels call. Leaving out its way in from Python saves compiling it."""
    return cast(F, _whole(no_cpython_wrapper=True)(function))


def part(function: F) -> F:
    """The operations keep their order, which the error bound relies on; x · y + z may be fused."""
    return cast(F, _jit(error_model="numpy", forceinline=True, fastmath={"contract"})(function))


def summing(function: F) -> F:
    """A sum of terms, or of products of two factors, which may be added up in any fixed order."""
    freedoms = {"contract", "reassoc"}
    return cast(F, _jit(error_model="numpy", forceinline=True, fastmath=freedoms)(function))


def phase(function: F) -> F:
    """A large `part` that is called from one place, and compiled only there to save time."""
    return cast(F, _jit(inline="always")(function))
