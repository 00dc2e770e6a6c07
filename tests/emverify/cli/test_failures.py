"""Status 1 means that a fault was found, so no other failure may give it, or lose a file."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import emverify
from emverify.cli import main

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's pipes and limits")
TEXT = "a b a\nb a\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("c.txt").write_text(TEXT)

    def command(line, **options):
        arguments = [sys.executable, "-m", "emverify", *line.split()]
        env = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
        options = {"stdout": subprocess.DEVNULL} | options
        done = subprocess.run(arguments, stderr=subprocess.PIPE, text=True, env=env, **options)
        return done.returncode, done.stderr

    return command


def limit(name, size):
    import resource

    return lambda: resource.setrlimit(getattr(resource, name), (size, size))


@pytest.mark.parametrize("line", ["train c.txt --bigram --out m", "bleu c.txt c.txt", "--help"])
def test_a_closed_pipe_ends_quietly_and_keeps_the_model(line, run):
    reading, writing = os.pipe()
    os.close(reading)
    assert run(line, stdout=writing) == (141, "")
    os.close(writing)
    assert Path("m").exists() == ("--out" in line)


@pytest.mark.parametrize("line", ["bleu c.txt c.txt", "bleu c.txt c.txt --json"])
def test_a_report_that_cannot_be_written_is_one_message(line, run):
    with open("report", "w") as report:
        status, message = run(line, stdout=report, preexec_fn=limit("RLIMIT_FSIZE", 5))
    assert (status, message) == (2, "error: [Errno 27] File too large\n")


def test_a_model_that_cannot_be_written_is_named(run):
    status, message = run("train c.txt --bigram --out m", preexec_fn=limit("RLIMIT_FSIZE", 50))
    assert (status, message.splitlines()[-1]) == (2, "error: [Errno 27] File too large: 'm'")
    assert os.listdir() == ["c.txt"]


def test_running_out_of_memory_is_one_message(run):
    status, message = run("train c.txt --states 20000", preexec_fn=limit("RLIMIT_AS", 2**31))
    assert status == 2
    assert message.startswith("error: out of memory")


@pytest.mark.parametrize("piped", [False, True])
def test_out_does_not_replace_the_corpus_on_standard_input(piped, run):
    with open("c.txt") as corpus:
        source = {"input": TEXT} if piped else {"stdin": corpus}
        status, message = run("train - --bigram --out c.txt", **source)
    assert (status, Path("c.txt").read_text()) == (2, TEXT)
    assert "would overwrite c.txt" in message


def test_a_missing_argument_is_refused(run):
    status, message = run("train --bigram")
    assert status == 2
    assert "Missing argument" in message


@pytest.mark.parametrize("failure", [ZeroDivisionError, EOFError])
def test_a_crash_is_no_verdict(failure, run, monkeypatch, capsys):
    def crash(*_, **__):
        raise failure

    monkeypatch.setattr(emverify, "read_corpus", crash)
    monkeypatch.setattr(sys, "argv", ["emverify", "train", "c.txt", "--bigram", "--json"])
    with pytest.raises(SystemExit) as stop:
        main()
    assert stop.value.code == 2
    assert "no verdict" in capsys.readouterr().out
