import io
import json
import math
import sys
from pathlib import Path

import pytest

from emverify import numeric
from emverify.cli import main

HYPOTHESES = "The cat sat on the mat.\n\nIt is a very fine day\n"
REFERENCES = "The cat sat on a mat.\nYes\nIt is a very fine day today\n"
EXPECTED = numeric.bleu(HYPOTHESES.splitlines(), REFERENCES.splitlines())


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("hyp").write_text(HYPOTHESES)
    Path("ref").write_text(REFERENCES)
    Path("model.pcfg").write_text("S -> 'a' S [0.5] | 'a' [0.5]\n")

    def command(line, stdin="", status=0):
        monkeypatch.setattr(sys, "argv", ["emverify", *line.split()])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        return json.loads(out) if "--json" in line else out + err

    return command


def test_both_scales(run):
    assert 0 < EXPECTED.score < 1
    assert f"BLEU {EXPECTED.score:.6f} ({100 * EXPECTED.score:.2f} out of 100)" in run(
        "bleu hyp ref"
    )


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + HYPOTHESES,
        HYPOTHESES.replace("\n", "\r\n"),
        HYPOTHESES.rstrip(),
        HYPOTHESES.replace("cat sat", "cat\u2028sat"),
    ],
)
def test_the_way_of_saving_changes_nothing(run, saved):
    assert run("bleu - ref --json", saved)["score"] == EXPECTED.score


def test_blank_lines_at_the_end(run):
    assert run("bleu hyp - --json", REFERENCES + "\n \n")["score"] == EXPECTED.score
    assert "has 4 and ref has 3" in run("bleu - ref", HYPOTHESES + "\n", status=2)


def test_each_option_reaches_the_score(run):
    result = run(
        "bleu hyp ref hyp --json --weights 2/3,1/3 --smoothing add-k --smoothing-value 2"
        " --effective-order --reference-length shortest --tokenize none --lowercase"
    )
    assert result["signature"] == (
        "nrefs:2|case:lc|tok:none|order:2|weights:2/3,1/3|smooth:add-k[2]|eff:yes|reflen:shortest"
    )


def test_explain(run):
    result = run("bleu hyp ref --explain --json")
    assert list(result["libraries"]) == ["sacrebleu", "nltk", "torchmetrics", "evaluate"]
    causes = [cause["convention"] for cause in result["libraries"]["nltk"]["causes"]]
    assert causes == ["tokenisation", "short sentences"]
    text = run("bleu hyp ref --explain")
    assert "1-grams: 12 of 13 match" in text
    assert f"exact score: {result['exact']}" in text


def test_wrong_files(run):
    assert "standard input has 1 and ref has 3" in run("bleu - ref", "a\n", status=2)
    assert "only one" in run("bleu - -", status=2)
    assert "missing" in run("bleu hyp missing --json", status=2)["error"]
    Path("old").write_bytes("é\n\n\n".encode("cp1252"))
    message = run("bleu old ref", status=2)
    assert "old is not utf-8" in message
    assert "--encoding" in message
    assert run("bleu old ref --encoding cp1252 --json")["score"] == 0


@pytest.mark.parametrize("saved", ["a a\na\n", "\ufeffa\u2028a\r\n\r\na"])
def test_perplexity(run, saved):
    result = run("perplexity model.pcfg - --json", saved)
    assert result["score"] == pytest.approx(8 ** (1 / 5))
    assert result["log_likelihood"] == pytest.approx(-math.log(8))
    assert (result["events"], result["impossible"]) == (5, None)
    assert "perplexity 1.5157166\n" in run("perplexity model.pcfg -", saved)


def test_an_impossible_sentence_is_named(run):
    assert run("perplexity model.pcfg - --json", "a\n\nb\n")["score"] == "inf"
    assert "line 3 of standard input) has probability 0" in run("perplexity model.pcfg -", "a\n\nb")


@pytest.mark.parametrize(
    ("call", "cause"),
    [("bleu hyp", "references"), ("bleu hyp ref --max-order x", "--max-order"), ("audit -x", "-x")],
)
def test_a_wrong_call_still_prints_one_object(run, call, cause):
    result = run(f"{call} --json", status=2)
    assert not result["ok"]
    assert cause in result["error"].lower()
