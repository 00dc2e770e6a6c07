import json
import os
import pickle
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from emverify import HMM, PCFG, Bigram, Marker, Model, ModelError, TooLargeError, Word, load, save

OLD = Path(__file__).parent / "version-1"
TAGGER = HMM(
    t={"#": {"noun": "9/10", "#": "1/10"}, "noun": {"noun": "p", "#": "1 - p"}},
    e={"noun": {"Alice": "1/3", 0: "1/3", ("a", "#"): "1/3"}},
)
BIGRAM = Bigram.from_corpus(["a # a", "a"], add_k="1/2")
GRAMMAR = PCFG.from_string("%start S\nA -> 'S' [1]\nS -> A S [1/4] | [3/4]")
GRAMMAR = GRAMMAR.with_values(np.array([1.0, 0.1 + 0.2, 0.7]))
SAVED = {"hmm": TAGGER, "bigram": BIGRAM, "pcfg": GRAMMAR}
HUGE = Fraction(7**40_000, 3**90_000)
p, q = sympy.Symbol("p", positive=True), sympy.Symbol("__import__('os')")

leaves = (
    st.text(st.characters(), max_size=4)
    | st.integers()
    | st.floats(allow_nan=False)
    | st.fractions()
    | st.binary(max_size=3)
    | st.sampled_from([None, True, 10**30, "\ud83d\ude00", "\ufeff", "\0\r\n", *Marker])
)
labels = st.recursive(
    leaves, lambda s: st.tuples(s) | st.tuples(s, s) | s.map(Word) | st.frozensets(s), max_leaves=4
)


def coin(heads):
    return HMM(t={"#": {0: 1}, 0: {0: 1}}, e={0: {"h": heads, "t": 1 - heads}})


def through_a_file(model, folder):
    save(model, folder / "model.json")
    return load(folder / "model.json")


@pytest.mark.parametrize(
    "model",
    [
        *SAVED.values(),
        HMM.random(3, 4),
        HMM.random(["a", "b"], ["x"], end=False),
        HMM.from_arrays([1 - 1e-7], [[1.0]], [[5e-324, 1.0, 0.0]]),
        HMM.from_arrays([0.5], [[0.25]], [[1.0]], [0.75], empty=0.5),
        HMM.symbolic(["a", "$|b"], ["x", 1]),
        Bigram.symbolic("a #"),
        BIGRAM.with_values(BIGRAM.q.floats * (1 + 1e-9)),
        PCFG.symbolic("S -> S S | 'a'"),
        PCFG({(0, (0, Word(0), 1)): "1/3", (0, ()): "2/3"}),
        coin(HUGE),
        coin(p**3 / (p + q) ** 2),
        coin(2 - sympy.sqrt(3)),
        coin(sympy.factor(p / 2 + q / 2)),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_model_comes_back_unchanged(model, tmp_path):
    back = through_a_file(model, tmp_path)
    assert back == model
    assert list(back.q) == list(model.q)
    assert back.q.given.dtype == model.q.given.dtype
    assert back.q.given.tolist() == model.q.given.tolist()


@given(st.lists(labels, min_size=1, max_size=4, unique=True), st.integers(0, 2**32))
def test_labels_and_floats_come_back_unchanged(tmp_path_factory, words, seed):
    values = np.random.default_rng(seed).random(len(words)) ** 200 + 5e-324
    hmm = HMM.from_arrays([1], [[1]], [values / values.sum()], words=words)
    back = through_a_file(hmm, tmp_path_factory.getbasetemp())
    assert back.words == hmm.words
    assert list(map(type, back.words)) == list(map(type, words))
    assert back.q.given.tobytes() == hmm.q.given.tobytes()


@pytest.mark.parametrize("kind", SAVED)
def test_files_of_version_1_still_load(kind):
    assert load(OLD / f"{kind}.json") == SAVED[kind]
    assert json.loads((OLD / f"{kind}.json").read_text())["version"] == 1


@pytest.mark.parametrize("kind", SAVED)
def test_files_are_still_written_as_in_version_1(kind, tmp_path):
    save(SAVED[kind], tmp_path / "new")
    assert (tmp_path / "new").read_text() == (OLD / f"{kind}.json").read_text()


def test_a_grammar_in_nltk_syntax_loads(tmp_path):
    (tmp_path / "g").write_bytes(b"\xef\xbb\xbf# mine\r\nS -> S S [1/4] | 'a' [3/4]\r\n")
    assert load(tmp_path / "g") == PCFG.from_string("S -> S S [1/4] | 'a' [3/4]")


@pytest.mark.parametrize("kind", SAVED)
def test_every_truncation_is_named(kind, tmp_path):
    data = (OLD / f"{kind}.json").read_bytes().rstrip()
    for size in range(1, len(data)):
        (tmp_path / "cut").write_bytes(data[:size])
        with pytest.raises(ModelError, match="truncated"):
            load(tmp_path / "cut")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"Alice sees Bob\n", "neither a model file"),
        (b'{"a": 1}', "not a model file"),
        (b'{"a": ,1}', "damaged"),
        (b"[" * 5000 + b"]" * 5000, "JSON"),
        (pickle.dumps({"a": 1}), "pickle"),
        (b"PK\x03\x04\x00\xff", "archive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_foreign_file_is_named(content, cause, tmp_path):
    (tmp_path / "f").write_bytes(content)
    with pytest.raises(ValueError, match=f"{tmp_path.name}.*{cause}"):
        load(tmp_path / "f")


def edited(kind, folder, /, **changes):
    document = json.loads((OLD / f"{kind}.json").read_text()) | changes
    (folder / "edited.json").write_text(json.dumps(document))
    return folder / "edited.json"


@pytest.mark.parametrize(
    ("kind", "changes", "cause"),
    [
        ("hmm", {"version": 2}, "version is 2"),
        ("hmm", {"kind": "crf"}, "crf"),
        ("hmm", {"ends": [0]}, "unknown field `ends`"),
        ("hmm", {"start": ["1/2"]}, "start sums to"),
        ("hmm", {"start": ["1/0"]}, "not a probability"),
        ("hmm", {"start": ["-1/2"]}, "negative"),
        ("hmm", {"start": ["n/a"]}, "not a probability"),
        ("hmm", {"start": [10**400]}, "too large"),
        ("hmm", {"states": ["a", "b"]}, "list of 2"),
        ("hmm", {"start": [True]}, "not a probability"),
        ("hmm", {"emit": [[1]]}, "each row of emit must be a list of 3"),
        ("hmm", {"words": ["a", "a", "b"]}, "twice"),
        ("pcfg", {"rows": [["S", [["B"]], [1]]]}, "B has no row"),
        ("pcfg", {"rows": [["S", [[], []], [1, 0]]]}, "repeats"),
        ("bigram", {"rows": [["#", ["#"], [0.5]]]}, "sums to 0.5"),
    ],
)
def test_a_wrong_field_is_named(kind, changes, cause, tmp_path):
    with pytest.raises(ModelError, match=cause):
        load(edited(kind, tmp_path, **changes))


@pytest.mark.parametrize("kind", SAVED)
@pytest.mark.parametrize("junk", [None, 1.5, "x", [], {}, [[]], [None], [[1, 2, 3]], [{"a": 1}]])
def test_junk_in_any_field_is_a_model_error(kind, junk, tmp_path):
    for field in json.loads((OLD / f"{kind}.json").read_text()):
        if field != "states":  # some of it is a label
            with pytest.raises(ModelError):
                load(edited(kind, tmp_path, **{field: junk}))


def test_text_is_never_evaluated(tmp_path):
    with pytest.raises(ModelError, match="not a probability"):
        load(edited("hmm", tmp_path, start=[f"open({str(tmp_path / 'ran')!r}, 'w')"]))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "entry",
    [
        {"pow": [{"pow": ["9", "99999"]}, "99999"]},
        {"pow": [{"add": [{"symbol": name} for name in "abcdefg"]}, "100"]},
        "1/" + "9" * 1_000_001,
    ],
    ids=["pow", "terms", "n"],
)
def test_a_number_past_the_limit_is_refused(entry, tmp_path):
    with pytest.raises(TooLargeError):
        load(edited("hmm", tmp_path, start=[entry]))


@pytest.mark.parametrize(
    "model", [HMM.random(1, [object()]), coin(sympy.exp(-p)), Model({"b": {"a": 1}}, print)]
)
def test_what_cannot_be_saved_leaves_the_old_file(model, tmp_path):
    (tmp_path / "m").write_text("old")
    with pytest.raises(ModelError):
        save(model, tmp_path / "m")
    assert (tmp_path / "m").read_text() == "old"


@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(failure, tmp_path, monkeypatch):
    def fail(_):
        raise failure

    (tmp_path / "m").write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(failure):
        save(TAGGER, tmp_path / "m")
    assert [(f.name, f.read_text()) for f in tmp_path.iterdir()] == [("m", "old")]


def test_saving_keeps_links_and_permissions(tmp_path):
    (tmp_path / "m").touch(mode=0o600)
    (tmp_path / "link").symlink_to("m")
    save(TAGGER, tmp_path / "link")
    assert load(tmp_path / "m") == TAGGER
    assert (tmp_path / "m").stat().st_mode & 0o777 == 0o600
