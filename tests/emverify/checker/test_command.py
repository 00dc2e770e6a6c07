"""`--command`: the protocol's numbers, its messages, and the C++ example."""

import json
import math
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from emverify import check
from emverify.checker import remote

EXAMPLES = Path(__file__).parents[3] / "examples"
AWKWARD = [0.1, 1 / 3, -0.0, 5e-324, 2.2250738585072011e-308, 1e23, -math.inf, math.inf, math.nan]
PROGRAM = """
import json, math, os, sys, time

def perplexity(probs):
    every = [p for sentence in probs for p in sentence]
    return math.exp(-math.fsum(map(math.log, every)) / len(every))

ABOUT = {"functions": ["perplexity"]}

def answer(arguments):
    return {"value": perplexity(**arguments)}

%s

for line in sys.stdin:
    request = json.loads(line, parse_constant=sys.exit)
    reply = ABOUT if request["function"] == "describe" else answer(request["arguments"])
    print(json.dumps(reply), flush=True)
"""


@pytest.fixture
def program(tmp_path):
    def write(changes=""):
        path = tmp_path / "a program.py"
        path.write_text(PROGRAM % changes)
        return [sys.executable, "-S", str(path)]

    return write


def ordinary(command, **options):
    return check(command=command, regimes="ordinary", **options)


def compiled(source, folder):
    (folder / "em.cpp").write_text(source)
    subprocess.run(["c++", "-std=c++17", "-o", "em", "em.cpp"], cwd=folder, check=True)
    return str(folder / "em")


@pytest.mark.skipif(not shutil.which("c++"), reason="there is no C++ compiler")
def test_the_cpp_example_is_right_and_a_slip_in_it_is_reproduced(tmp_path):
    source = (EXAMPLES / "baum_welch.cpp").read_text()
    slip = "if (t == 0) counts.start[j]"
    switched = source.replace(slip, 'if (t == 0 || std::getenv("SLIP")) counts.start[j]')
    right = compiled(switched, tmp_path)
    report = check(command=right, regimes=["ordinary", "boundary"])
    assert [c.status for c in report.checks] == ["passed"] * 4

    report = ordinary(f"env SLIP=1 {right}")
    assert [c.name for c in report.checks if c.status == "failed"] == ["hmm_em_step"]
    exec(report.tests.replace("SLIP", "NONE"), mended := {})
    mended["test_hmm_em_step_ordinary"]()
    exec(report.tests, wrong := {})
    with pytest.raises(AssertionError):
        wrong["test_hmm_em_step_ordinary"]()
    shell = report.tests.partition("# In a shell: ")[2]
    assert "value" in json.loads(subprocess.check_output(shell, shell=True))


def test_numbers_cross_bit_for_bit(program):
    echo = remote(program("answer = lambda given: {'value': given['probs'][0]}"), "perplexity")
    assert np.array(echo([np.array(AWKWARD)])).tobytes() == np.array(AWKWARD).tobytes()


def test_rules_cross_as_records_and_may_return_as_probabilities(program):
    rules = {("S", ("S", "inf")): 0.25, ("S", ()): 0.75}
    for value in "given['rules'][::-1]", "[rule['probability'] for rule in given['rules']]":
        step = remote(program(f"answer = lambda given: {{'value': {value}}}"), "pcfg_em_step")
        assert step(rules, "S", [["inf"]]) == rules


def test_declarations_and_declining(program):
    changes = """
ABOUT |= {"DOMAIN": {"length": [2, None]}, "SKIP": {"perplexity:large": "slow"}}
ABOUT["functions"].append("hmm_emstep")
def answer(given):
    if len(given["probs"]) > 1:
        return {"error": "Not implemented: several sentences"}
    return {"value": perplexity(**given)}
"""
    report = check(command=program(changes), regimes=["ordinary", "large"])
    assert [c.status for c in report.checks] == ["passed", "skipped"]
    assert report.domain.declared() == {"length": (2, None)}
    assert "declined (several sentences)" in repr(report)
    assert "Did you mean hmm_em_step?" in repr(report)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ("{'error': 'no memory', 'place': 'em.c, line 7'}", "(em.c, line 7): no memory"),
        ("sys.exit('out of range')", "exit status 1, after writing: out of range"),
        ("os.kill(os.getpid(), 11)", "it crashed: Segmentation fault"),
        ("time.sleep(60)", "it timed out"),
        ("{'value': None}", "must be a number"),
    ],
)
def test_trouble_in_a_call_is_a_failure(program, answer, message):
    command = program(f"answer = lambda given: {answer}")
    (one,) = ordinary(command, timeout=0.2, domain={"sequences": 1, "length": 1}).checks
    assert message in f"{one.reason} {one.counterexample and one.counterexample.difference}"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ("print('Welcome')", "printed 'Welcome', which is not a reply. Standard output is for"),
        ("answer = lambda _: print('step 1', end=' ')", "printed 'step 1 null'"),
        ("answer = lambda _: print('{\"value\": -inf}')", "one line of JSON"),
        ("answer = lambda _: {'result': 1}", 'neither "value" nor "error"'),
        ("sys.exit('no such model')", "could not be loaded: .* after writing: no such model"),
        ("ABOUT = {}", 'must have a list "functions"'),
        ("ABOUT = {'functions': ['em_step']}", "there is no function to check"),
        ("ABOUT['DOMAIN'] = 3", "DOMAIN must be a dictionary"),
    ],
)
def test_a_broken_protocol_is_an_error(program, changes, message):
    with pytest.raises(ValueError, match=message):
        ordinary(program(changes))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--command", "./absent"], "./absent could not be started"),
        ([EXAMPLES / "baum_welch.R"], "r-base"),
        ([EXAMPLES / "baum_welch.m"], "package octave"),
        (["--library", "mclust"], "Rscript could not be started"),
    ],
)
def test_a_missing_program_is_exit_status_2(arguments, message, tmp_path):
    command = [sys.executable, "-m", "emverify", "check", *arguments]
    root = str(EXAMPLES.parent)
    environment = {"PATH": str(tmp_path), "PYTHONPATH": root, "COLUMNS": "500"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, cwd=tmp_path)
    assert done.returncode == 2
    assert message in done.stderr
