import json
import os
import signal
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from emverify import HMM, Bigram, Gaussian, load, numeric, save
from emverify.cli import main
from emverify.formal.models.distributions.arrays import arrays_of
from emverify.numeric import maximising
from tests.emverify.auditing import runs

STOPPING = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]
TEXT = ["a b a", "b # b a", "a"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("text").write_text("\n".join(TEXT))

    def command(line, status=0):
        monkeypatch.setattr(sys, "argv", ["emverify", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        assert stop.value.code == status, out + err
        return json.loads(out) if "--json" in line else out + err

    return command


def test_training_takes_the_steps_asked_for_and_resumes_exactly(run):
    whole = run("train text --states 2 --steps 6 --json")["log_likelihoods"]
    first = run("train text --states 2 --steps 2 --out m --json")["log_likelihoods"]
    rest = run("train text --model m --steps 4 --out m --json")["log_likelihoods"]
    assert whole == first + rest[1:]
    assert len(whole) == 7
    assert all(a < b for a, b in pairwise(whole))
    assert numeric.log_likelihood(load("m"), TEXT) == pytest.approx(whole[-1], rel=1e-14)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_run_on_a_corpus_in_another_encoding_resumes(encoding, run):
    Path("text").write_text("café au lait", encoding=encoding)
    first = run(f"train text --states 2 --steps 1 --out m --encoding {encoding} --json")
    rest = run(f"train text --model m --steps 1 --encoding {encoding} --json")
    assert rest["log_likelihoods"][0] == first["log_likelihoods"][1]


def test_without_steps_training_stops_at_convergence(run):
    assert "Converged after step 2; all on the fast path" in run("train text --states 1")
    assert run("train text --states 1 --steps 5 --json")["steps"] == 5


@pytest.mark.parametrize("kind", ["pcfg", "bigram", "numbered"])
def test_each_kind_of_model_is_trained(kind, run):
    if kind == "pcfg":
        Path("m").write_text("S -> S S [.2] | 'a' [.1] | 'b' [.3] | '#' [.4]")
    elif kind == "bigram":
        save(Bigram.from_corpus(["a a"], add_k=1), "m")
    else:
        save(HMM.random(2, 3), "m")
        Path("text").write_text("0 1 2\n2 2\n")
    before, after = run("train text --model m --steps 1 --out new --json")["log_likelihoods"]
    assert before < after
    assert type(load("new")) is type(load("m"))
    assert run("train text --model new --steps 0 --json")["log_likelihoods"] == [after]


def test_a_bigram_model_keeps_its_smoothing(run):
    run("train text --bigram --prior 1/2 --out m")
    assert load("m").q.floats == pytest.approx(Bigram.from_corpus(TEXT, add_k=0.5).q.floats)


def test_fixed_parts_and_priors_reach_the_step(run):
    save(start := HMM.random(2, "a b #", end=False), "m")
    run("train text --model m --steps 1 --fixed start --prior emit=2 --out new --plot p.png")
    prior = {event: 2 for event in start.q if event[1][1] == "E"}
    assert load("new") == numeric.em_step(start, TEXT, fixed=[("#", "T")], prior=prior)
    assert Path("p.png").stat().st_size > 1000


@pytest.mark.parametrize("number", STOPPING)
def test_an_interrupt_keeps_the_last_complete_step(number, run, monkeypatch):
    expected = run("train text --states 2 --steps 3 --out three --json")["log_likelihoods"]
    calls, m_step = [], maximising.m_step

    def interrupted(*arguments):
        calls.append(1)
        if len(calls) == 4:
            os.kill(os.getpid(), number)
        return m_step(*arguments)

    monkeypatch.setattr(maximising, "m_step", interrupted)
    monkeypatch.setattr(os, "fsync", lambda _: os.kill(os.getpid(), number))  # and while saving
    before = signal.signal(number, lambda *_: None)
    result = run("train text --states 2 --steps 50 --out m --json", 130)
    signal.signal(number, before)
    assert (result["log_likelihoods"], result["interrupted"]) == (expected, True)
    assert load("m") == load("three")


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="the system has no SIGHUP")
def test_training_under_nohup_goes_on(run, monkeypatch):
    m_step = maximising.m_step

    def hung_up(*arguments, **options):
        os.kill(os.getpid(), signal.SIGHUP)
        return m_step(*arguments, **options)

    monkeypatch.setattr(maximising, "m_step", hung_up)
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    result = run("train text --states 2 --steps 3 --json")
    signal.signal(signal.SIGHUP, before)
    assert result["steps"] == 3


def test_training_says_what_it_read(run):
    assert "Read 3 sentences, 8 words and 3 word types." in run("train text --bigram")
    Path("text").write_text(">one\nACG\nGa\n")
    assert "Read 1 sentence, 5 words and" in run("train text --format fasta --bigram --out m")
    assert run("train text --format fasta --bigram --json")["word_types"] == 3
    assert run("perplexity m text --format fasta --json")["events"] == 6


def test_an_interrupt_before_the_first_step_prints_one_object(run, monkeypatch):
    monkeypatch.setattr(numeric, "train", lambda *_, **__: os.kill(os.getpid(), signal.SIGINT))
    assert run("train text --states 2 --out new --json", 130)["error"] == "interrupted"
    assert not Path("new").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "exactly one of"),
        ("--states 2 --model m", "exactly one of"),
        ("--model absent", "absent"),
        ("--model text", "neither a model file"),
        ("--model m", "line 2 of text"),
        ("--model m --open-ended", "needs --states"),
        ("--states 2 --out text", "would overwrite text"),
        ("--model g --out g", "would overwrite g"),
        ("--states 2 --format doc", "not one of text, conllu, fasta"),
        ("--states 20000 --out new", "has room for"),
        ("--states 2 --out no/m", "folder does not exist"),
        ("--states 2 --out .", "is a folder"),
        ("--states 2 --plot p.doc", ".png"),
        ("--states 2 --out p.png --plot p.png", "would overwrite"),
        ("--states 2 --prior x", "not a number"),
        ("--states 2 --prior 1 --prior emit=1", "give one number"),
        ("--states 2 --fixed end", "not a part"),
        ("--states 100000", "parameters"),
    ],
)
def test_a_wrong_training_call_is_named_and_writes_nothing(options, cause, run):
    save(HMM.random(1, "a b"), "m")
    Path("g").write_text("S -> S S [.2] | 'a' [.1] | 'b' [.3] | '#' [.4]")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in run(f"train text {options} --json", 2)["error"]
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("end", [False, True])
def test_an_honest_trace_passes(end, run):
    first, corpus = runs.case(end=end, dtype=np.float32)
    snapshots, scores = runs.run(first, corpus, 3)
    runs.write(Path(), snapshots, corpus, log_likelihood=scores, loss=scores)
    result = run("audit trace.npz corpus.txt --json")
    assert (result["ok"], result["first_fault"], result["dtype"]) == (True, None, "float32")
    assert [step["reported"] for step in result["steps"]] == ["right"] * 3
    assert [step["gain"] for step in result["steps"]] == pytest.approx(np.diff(scores), abs=1e-4)
    assert "'loss' was not read" in run("audit trace.npz corpus.txt")
    assert run("audit trace.npz corpus.txt --dtype float64 --json", 1)["first_fault"] == 0


def test_an_undeclared_prior_is_a_fault_until_it_is_declared(run):
    first, corpus = runs.case()
    runs.write(Path(), runs.run(first, corpus, 2, prior=0.1)[0], corpus)
    report = run("audit trace.npz corpus.txt --plot p.svg", 1)
    assert "from snapshot 0 to 1" in report
    assert "pseudo-count of 0.1" in report
    assert "not the EM step" in Path("p.svg").read_text()
    assert run("audit trace.npz corpus.txt --prior 0.1 --json")["ok"]


def test_nan_gives_strict_json_and_a_picture(run):
    first, corpus = runs.case()
    nan = tuple(array * np.nan for array in first)
    runs.write(Path(), [first, nan, nan], corpus, log_likelihood=[-np.inf, np.nan, np.nan])
    result = run("audit trace.npz corpus.txt --json --plot p.png", 1)
    assert result["first_fault"] == 0
    assert result["steps"][0]["worst"][0]["got"] == "nan"


def test_a_trace_with_a_vocabulary_is_audited_on_text(run):
    first, corpus = runs.case(words=3)
    words, snapshots = ["tea", "café", "7"], runs.run(first, corpus, 2)[0]
    snapshots[2][2][0, 1] *= 1.01
    runs.write(Path(), snapshots, [[words[k] for k in x] for x in corpus], words=words)
    result = run("audit trace.npz corpus.txt --json", 1)
    assert result["first_fault"] == 1
    assert [entry["name"] for entry in result["steps"][1]["worst"]] == ["emit[0, 'café']"]
    assert "(line 1 of text) has the word 'a'" in run("audit trace.npz text", 2)


@pytest.mark.parametrize("data", ["x.csv --by day", "x.npy"])
def test_a_trace_of_points_is_audited_on_a_table(run, data):
    days = np.random.default_rng(0).normal([[0], [3]], size=(2, 9))
    np.save("x.npy", days[..., None])
    rows = (f"{day};{x!r}\n".replace(".", ",") for day in (0, 1) for x in days[day].tolist())
    Path("x.csv").write_text("day;x\n" + "".join(rows))
    models = [HMM.from_arrays([0.5] * 2, [[0.5] * 2] * 2, [Gaussian(0, 1), Gaussian(2, 1)])]
    models.append(numeric.em_step(models[0], list(days), reg_covar=0.01))
    snapshots = list(map(arrays_of, models))
    np.savez("t.npz", **{name: [one[name] for one in snapshots] for name in snapshots[0]})
    assert run(f"audit t.npz {data} --reg-covar 0.01 --json")["ok"]
    assert "0.01" in run(f"audit t.npz {data} --json", 1)["steps"][0]["diagnosis"]


def test_a_corpus_of_another_run_is_a_wrong_input(run):
    first, corpus = runs.case()
    runs.write(Path(), [first, first], corpus)
    Path("corpus.txt").write_text("0 1\n\n4 5\n")
    assert "(line 3 of corpus.txt) has the word 5" in run("audit trace.npz corpus.txt", 2)
    assert "not a word number" in run("audit trace.npz text", 2)
    assert "archive" in run("audit corpus.txt trace.npz", 2)


@pytest.mark.skipif(not Path("/dev/stdout").exists(), reason="the system has no /dev/stdout")
def test_out_does_not_replace_the_file_that_output_is_appended_to(tmp_path):
    log, corpus = tmp_path / "log", tmp_path / "corpus"
    log.write_text("kept\n")
    corpus.write_text("a b\n")
    command = [
        sys.executable,
        "-m",
        "emverify",
        "train",
        corpus,
        "--bigram",
        "--out",
        "/dev/stdout",
    ]
    with log.open("a") as file:
        assert subprocess.run(command, stdout=file, stderr=subprocess.DEVNULL).returncode == 2
    assert log.read_text() == "kept\n"
