"""Replace a file in one step, so that it holds either all the old bytes or all the new."""

import os
import secrets
import shutil
from pathlib import Path

FilePath = str | os.PathLike[str]


def check_writable(path: FilePath) -> None:
    """Raise now what writing to `path` would raise after a long computation."""
    target = Path(path).resolve()
    if target.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: its folder does not exist")
    needed = [target] if target.exists() else []
    if not _is_device(path):
        needed.append(target.parent)
    if not all(os.access(place, os.W_OK) for place in needed):
        raise PermissionError(f"cannot write {path}: permission denied")


def write_bytes(path: FilePath, data: bytes | bytearray) -> None:
    """Write beside the file, then rename. Links and permissions stay as they are."""
    check_writable(path)
    try:
        if _is_device(path):
            Path(path).write_bytes(data)
        else:
            _replace(Path(path).resolve(), data)
    except OSError as error:
        error.filename = os.fspath(path)  # a full disk names no file, or else the temporary one
        raise


def _replace(target: Path, data: bytes | bytearray) -> None:
    temporary = target.with_name(f".emverify-{secrets.token_hex(8)}.tmp")
    try:
        with open(temporary, "xb") as file:
            if target.exists():
                shutil.copymode(target, temporary)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)


def _is_device(path: FilePath) -> bool:
    """Whether this is a pipe or a device, which must not be renamed over."""
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)
