"""The kernels that are kept on disk."""

import os
import shutil
import subprocess
import sys

import pytest

from emverify.numeric import compiling

KERNEL = """
from emverify.numeric.compiling import kernel
from emverify.numeric.parts import (
    near,
)

@kernel
def outer():
    return near.step()
"""
NEAR = """
from emverify.numeric.compiling import part
from emverify.numeric.far import VALUE

@part
def step():
    return VALUE
"""
RUN = "from emverify.numeric.top import outer; print(outer(), len(outer.stats.cache_hits))"


@pytest.fixture
def layer(tmp_path):
    """A small layer, whose kernel includes a constant from two imports away."""
    folder = tmp_path / "emverify" / "numeric"
    (folder / "parts").mkdir(parents=True)
    shutil.copy(compiling.__file__, folder)
    (folder.parent / "__init__.py").touch()
    for name, text in {"top.py": KERNEL, "parts/near.py": NEAR, "far.py": "VALUE = 1"}.items():
        (folder / name).write_text(text)
    return folder


def run(layer, code):
    env = os.environ | {"NUMBA_CACHE_DIR": str(layer / "kept")}
    command = [sys.executable, "-B", "-c", code]
    return subprocess.check_output(command, cwd=layer.parents[1], env=env, text=True).strip()


def test_a_kernel_is_kept_until_any_source_that_it_includes_changes(layer):
    assert [run(layer, RUN), run(layer, RUN)] == ["1 0", "1 1"]
    (layer / "far.py").write_text("VALUE = 2")
    assert run(layer, RUN) == "2 0"


def test_a_kernel_runs_though_it_cannot_be_saved(layer):
    pytest.importorskip("resource")
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)); "
    assert run(layer, full + RUN) == "1 0"
    assert not list(layer.rglob("*.nbc"))
