"""`emverify check` and `emverify init`, and files that misbehave."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from emverify import check
from tests.emverify.checker.subjects import ROOT, edited

RIGHT = "    return np.exp(-np.log(np.concatenate(probs)).mean())\n"
QUICK = "--regime", "ordinary"


def emverify(*arguments, cwd=None):
    command = [sys.executable, "-m", "emverify", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, timeout=120)


@pytest.fixture
def write(tmp_path):
    def write(body="", top="", name="mine.py"):
        imports = "import os, signal, subprocess, sys\nimport numpy as np\n"
        (path := tmp_path / name).write_text(
            f"{imports}{top}\ndef perplexity(probs):\n    {body}\n{RIGHT}"
        )
        return path

    return write


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


def ends(pid):
    return any(not is_running(pid) or time.sleep(0.1) for _ in range(100))


def test_the_wrong_example_fails_and_its_test_can_be_pasted(tmp_path):
    wrong = ROOT / "examples" / "baum_welch_wrong.py"
    result = emverify("check", wrong, *QUICK, "--tests", tests := tmp_path / "test_found.py")
    assert result.returncode == 1
    assert "a word that repeats in a sentence is counted once" in result.stdout
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", tests]
    pasted = subprocess.run(command, capture_output=True, text=True, cwd=wrong.parent)
    assert "1 failed" in pasted.stdout
    assert emverify("check", wrong, "--tests", tests).returncode == 2


def test_json_is_all_that_is_printed(write):
    noisy = write(
        "print('a'); os.write(1, b'b'); os.write(2, b'c'); os.system('echo d')", "print('e')"
    )
    result = emverify("check", noisy, "--json", *QUICK)
    assert (result.returncode, result.stderr) == (0, "")
    report = json.loads(result.stdout)
    assert report["ok"] is True
    assert report["checks"][0].keys() >= {
        "name",
        "regime",
        "status",
        "cases",
        "counterexample",
        "diagnosis",
    }


def test_flags_override_the_file(tmp_path):
    source = edited("scaled", "np.log(forward", "np.log2(forward")
    (path := tmp_path / "bits.py").write_text(source + "CONVENTIONS = {'log_base': 10}")
    assert emverify("check", path, *QUICK, "--log-base", 2).returncode == 0
    assert emverify("check", path, *QUICK, "--expect", "hmm_log_likelihood=in bits").returncode == 0
    assert emverify("check", path, *QUICK).returncode == 1


def test_checking_an_hmm_loads_neither_numba_nor_sympy():
    script = f"""import sys, emverify
assert emverify.check({str(ROOT / "examples" / "baum_welch.py")!r}, regimes="ordinary")
assert not {{"numba", "sympy"}} & sys.modules.keys()"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("raise KeyError('k')", "it raised KeyError (mine.py, line 5)"),
        ("raise KeyboardInterrupt", "KeyboardInterrupt"),
        ("sys.exit(0)", "exit(0)"),
        ("os._exit(0)", "exit status 0"),
        ("os.kill(os.getpid(), signal.SIGKILL)", "it crashed"),
        ("input()", "EOFError"),
        ("while True: pass", "timed out"),
        ("return np.nan", "is nan"),
        ("return None", "must be a number, not None"),
        ("return '2.0'", "must be a number"),
        ("return np.ones(3)", "not an array of shape (3,)"),
        ("return lambda: 1", "<function>"),
    ],
)
def test_misbehaviour_is_a_failure_with_its_input(write, body, message):
    report = check(write(body), regimes="ordinary", timeout=2)
    example = report.checks[0].counterexample
    assert not report.ok
    assert message in example.difference
    assert len(example.arguments["probs"]) == 1


def test_a_hang_leaves_no_process_and_spares_the_other_functions(tmp_path):
    hang = f"""
def bleu(hypotheses, references, max_order):
    import os, subprocess, sys
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
    open({str(tmp_path / "pids")!r}, "w").write(f"{{os.getpid()}} {{child.pid}}")
    child.wait()
"""
    (path := tmp_path / "hangs.py").write_text(edited("metrics_plain") + hang)
    report = check(path, regimes=["ordinary", "boundary"], timeout=2)
    assert [c.status for c in report.checks] == ["failed", "skipped", "passed", "passed"]
    assert all(map(ends, (tmp_path / "pids").read_text().split()))


def test_the_child_ends_with_its_parent(write, tmp_path):
    pid = tmp_path / "pid"
    path = write(f"open({str(pid)!r}, 'w').write(str(os.getpid()))\n    while True: pass")
    with subprocess.Popen([sys.executable, "-m", "emverify", "check", path]) as parent:
        while not (pid.exists() and pid.read_text()):
            time.sleep(0.05)
        parent.kill()
    assert ends(pid.read_text())


@pytest.mark.parametrize(
    ("body", "top"),
    [
        ("seen.extend(probs); probs = seen", "seen = []"),
        ("probs = seen.setdefault(tuple(map(len, probs)), probs)", "seen = {}"),
        ("probs = seen.setdefault(probs[0].tobytes(), probs)", "from store import seen"),
        ("seen.append(1); probs = probs[: 1 if len(seen) > 20 else None]", "seen = []"),
    ],
)
def test_state_between_calls_is_named_and_reproduced(write, tmp_path, body, top):
    (tmp_path / "store.py").write_text("seen = {}")
    (failed,) = check(write(body, top), regimes="ordinary").checks
    assert "depends on earlier calls" in failed.diagnosis
    script = failed.counterexample.test + "test_perplexity_ordinary()"
    pasted = subprocess.run([sys.executable, "-c", script], capture_output=True, cwd=tmp_path)
    assert b"AssertionError" in pasted.stderr


def test_a_file_may_be_part_of_a_package_and_have_any_name(write, tmp_path):
    (tmp_path / "pkg").mkdir()
    for name in ("__init__", "numeric"):
        (tmp_path / "pkg" / f"{name}.py").write_text("x = 1")
    top = "from . import numeric\nfrom numeric import x\nassert __name__ != '__main__'"
    assert check(write(top=top, name="pkg/em.py"), regimes="ordinary").ok
    assert check(
        write(top="import random; random.random()", name="my file.py"), regimes="ordinary"
    ).ok


def test_a_fork_that_returns_twice_answers_once(write):
    assert check(write("os.fork()"), regimes="ordinary").ok


def test_a_near_miss_is_pointed_out(write):
    report = check(write(top="def hmm_posterior(): ...\ndef helper(): ..."), regimes="ordinary")
    assert report.notes == ("hmm_posterior was not checked. Did you mean hmm_posteriors?",)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def em_step(a): ...", "The nearest to em_step is hmm_em_step"),
        ("", "there is no function to check"),
        ("def bleu(:", "SyntaxError"),
        ("import nothing_of_this_name", "No module named 'nothing_of_this_name'"),
        ("import sys; sys.exit(0)", "could not be loaded"),
        ("import os; os._exit(0)", "could not be loaded"),
        ("CONVENTIONS = {'dtyp': 1}\ndef perplexity(probs): ...", "Did you mean dtype"),
        (None, "there is no file"),
    ],
)
def test_a_file_that_cannot_be_checked_exits_2(tmp_path, source, message):
    if source is not None:
        (tmp_path / "mine.py").write_text(source)
    result = emverify("check", "mine.py", cwd=tmp_path)
    assert result.returncode == 2
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_a_missing_library_gets_its_install_command(tmp_path, monkeypatch):
    (tmp_path / "hmmlearn.py").write_text("raise ModuleNotFoundError('gone', name='hmmlearn')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with pytest.raises(ValueError, match=r"pip install hmmlearn$"):
        check(library="hmmlearn-scaling")


def test_init_writes_a_file_that_checks_and_never_overwrites(tmp_path):
    assert emverify("init", cwd=tmp_path).returncode == 0
    path = Path(tmp_path, "em_checks.py")
    assert check(path, regimes=["boundary", "extreme"], strict=True).ok
    path.write_text("mine")
    assert emverify("init", cwd=tmp_path).returncode == 2
    assert path.read_text() == "mine"
