"""Every example in the README and docs/ runs, and prints what the page says."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import emverify

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def run_pycon(text, names):
    test = doctest.DocTestParser().get_doctest(text, {}, "page", None, 0)
    test.globs, report = names, []
    outcome = doctest.DocTestRunner(optionflags=FLAGS).run(
        test, out=report.append, clear_globs=False
    )
    assert outcome.attempted
    assert not outcome.failed, "".join(report)


def run_console(text, _):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE)
    assert steps
    for command, expected in steps:
        done = subprocess.run(
            command,
            shell=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            env=os.environ | {"PATH": path},
        )
        matches = doctest.OutputChecker().check_output(expected, done.stdout, FLAGS)
        assert matches, f"$ {command}\n{done.stdout}"
        assert "Traceback" not in done.stdout or "Traceback" in expected


RUNNERS = {"pycon": run_pycon, "console": run_console, "python": exec}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    text, names = page.read_text(encoding="utf-8"), {"__name__": "page"}
    for kind, block in re.findall(r"^```(\w*)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
        if kind not in ("sh", "text", "json"):
            RUNNERS[kind](block, names)
    for target in re.findall(r"\]\(([^)#:]+)[)#]", re.sub(r"(?s)```.*?```|`[^`]*`", "", text)):
        assert (page.parent / target).exists(), f"the link to {target} is broken"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("package", [emverify, emverify.formal, emverify.numeric, emverify.proofs])
def test_the_api_page_names_everything_public(package):
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in package.__all__ if not re.search(rf"[`.]{name}\b", page)] == []


@pytest.mark.parametrize("wrong", [("pycon", ">>> 1 + 1\n3\n"), ("console", "$ echo 2\n3\n")])
def test_a_wrong_example_is_caught(wrong):
    with pytest.raises(AssertionError):
        RUNNERS[wrong[0]](wrong[1], {})
