"""Tables of numbers as they are really saved, and the files of models with distributions."""

import gzip
import json

import numpy as np
import pandas
import pytest

from emverify import (
    HMM,
    Bernoulli,
    Gaussian,
    Mixture,
    ModelError,
    Poisson,
    load,
    numeric,
    read_data,
    save,
)
from examples import exponential

POINTS = [[1.5, -2.0], [1234.25, 3.0], [0.5, 4.125]]


@pytest.fixture
def read(tmp_path):
    def from_text(text, name="data.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_data(tmp_path / name, **options)

    return from_text


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2\n1234.25,3\n0.5,4.125",
        "\ufeffa,b\r\n1.5,-2\r\n\r\n,\r\n1234.25,3\r\n0.5,4.125\r\n",
        "sep=;\nMy data;\n\na;b;\n1,5;−2;\n;;\n1.234,25;3;\n0,5;4,125;\n",
        'a,b\n"1,5",-2\n"1 234,25",3\n"0,5","4,125"\n',
        'a,b\n1.5,-2\n"1,234.25",3\n.5, 4.125\n',
        "a\tb\n1,5\t-2\n1234,25\t3\n5E-01\t4,125\n",
        '"","a","b"\n"1",1.5,-2\n"2",1234.25,3\n"3",0.5,4.125\n',
        "# a b\n1.5e+00 -2.0e+00\n1.23425e+03 3.0e+00\n5.0e-01 4.125e+00\n",
        pandas.DataFrame(POINTS).to_csv(),
        gzip.compress(b"1.5,-2\n1234.25,3\n0.5,4.125", mtime=0),
    ],
)
def test_one_table_in_many_spellings(text, read):
    assert read(text).points.tolist() == POINTS


@pytest.mark.parametrize(
    ("text", "options", "points"),
    [
        ("height\n1,5\n2,25\n", {}, [[1.5], [2.25]]),
        ("a,b\n1,5\n2,25\n", {}, [[1, 5], [2, 25]]),
        ("1,05\n2,25\n", {}, [[1.05], [2.25]]),
        ("1,0\n2,25\n", {}, [[1, 0], [2, 25]]),
        ("1,5\n2,25\n", {"decimal": ","}, [[1.5], [2.25]]),
        ("1,5\n2,25\n", {"decimal": "."}, [[1, 5], [2, 25]]),
        ("1,5\n2,25\n", {"like": Poisson(1)}, [[1, 5], [2, 25]]),
        ("a;b\n1,234;2\n", {}, [[1.234, 2]]),
        ("a;b\n1.234;2\n", {"decimal": ","}, [[1234, 2]]),
        ("a,b\nTRUE,false\n", {}, [[1, 0]]),
        ("a,kind,b\n1,x,2\n", {"columns": ["B", "1"]}, [[2, 1]]),
    ],
)
def test_what_settles_a_spelling(text, options, points, read):
    assert read(text, **options).points.tolist() == points


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,5\n2,25\n", "one number or two"),
        ("a;b\n1.234;2\n", "line 2: .* decimals or thousands"),
        ("a;b\n1.5;2\n2,5;3\n", "line 3: .* decimal mark"),
        ("a,b\n1,2\n\n3,\n", "line 4: in column 'b', the value is missing"),
        ("a,b\n1,2\n3,4,5\n", "line 3: column 3"),
        ("a,b\n1,x\n", "line 2: .*--columns"),
        ("a\n#DIV/0!\n1\n", "line 2"),
        ("a\n1\n#WERT!\n", "line 3"),
        ("a\ninf\n1\n", "line 2: .* finite"),
        ("a\nabout 1.5\n1\n", "line 2"),
        ('a\n1\n""\n2\n', "line 3: .* missing"),
        ('a\n""\n2\n', "line 2: .* missing"),
        ("0,1\n0.5,1.5\n", "line 1: .* header or a point"),
        ("a,b\n", "no row of numbers"),
    ],
)
def test_a_doubtful_table_is_refused(text, message, read):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_sequences(read, tmp_path):
    data = read("who,x\nAnn,1\nBob,2\nAnn,3\n", by="who")
    assert [x.tolist() for x in data.sequences] == [[[1], [3]], [[2]]]
    np.save(tmp_path / "x.npy", np.arange(12).reshape(2, 3, 2))
    assert np.array_equal(read_data(tmp_path / "x.npy").sequences, np.arange(12).reshape(2, 3, 2))
    np.save(tmp_path / "x.npy", np.array([None]))
    with pytest.raises(ValueError, match="file of numbers"):
        read_data(tmp_path / "x.npy")


TIED = Mixture(["1/3", "2/3"], [Gaussian([k, "-1/2"], [[2, 1], [1, "3/2"]]) for k in (0, 1)], True)
X = np.random.default_rng(0).normal(size=(30, 2))


@pytest.mark.parametrize(
    "model",
    [
        lambda: TIED,
        lambda: TIED.free(),
        lambda: numeric.em_step(TIED, X),
        lambda: Mixture([0.1, 0.9], [Poisson(0), Bernoulli("p")]),
        lambda: HMM({"#": {"a": 1}, "a": {"a": 0.5, "#": 0.5}}, {"a": TIED}),
        lambda: numeric.initial([X], states=2, covariance="tied"),
        lambda: numeric.initial([X], states=2, components=2, covariance="spherical"),
    ],
)
def test_models_come_back(model, tmp_path):
    save(model := model(), tmp_path / "m")
    assert load(tmp_path / "m") == model


def test_files_are_checked(tmp_path):
    with pytest.raises(ModelError, match="cannot be saved"):
        save(exponential.model, tmp_path / "m")
    save(TIED, tmp_path / "m")
    document = json.loads((tmp_path / "m").read_text())
    document["components"][0]["cov"] = [[1, 2], [2, 1]]
    (tmp_path / "m").write_text(json.dumps(document))
    with pytest.raises(ModelError, match="positive definite"):
        load(tmp_path / "m")
