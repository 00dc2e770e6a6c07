"""What a user installs: one top-level name, with the layers and the files that are no Python."""

import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
LAYERS = ("formal", "numeric", "proofs")
SUFFIXES = {".py", ".pyi", ".typed", ".R", ".m"}


def sources(folder):
    files = (path for path in (ROOT / folder).rglob("*") if path.suffix in SUFFIXES)
    return {path.relative_to(ROOT).as_posix() for path in files}


def test_the_wheel_holds_each_source_once_under_one_name(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        installed = [name for name in archive.namelist() if ".dist-info/" not in name]
    layers = {f"emverify/{name}" for layer in LAYERS for name in sources(layer)}
    assert sorted(installed) == sorted(sources("emverify") | layers)
