import pytest

from emverify import TooLargeError
from emverify.files import raw, text


@pytest.fixture
def read(tmp_path):
    def lines(data, encoding="utf-8"):
        (tmp_path / "lines.txt").write_bytes(data)
        return text.read_lines(tmp_path / "lines.txt", encoding)

    return lines


@pytest.mark.parametrize(
    "saved",
    [
        "a b\n\nc\n",
        "a b\n\nc",
        "a b\r\n\r\nc\r\n",
        "a b\r\r\n\r\r\nc\r\r\n",
        "a b\r\rc\r",
        "\ufeffa b\n\n\ufeffc\n",
        "a\rb\n\nc\n",
    ],
)
def test_line_ends_and_marks(read, saved):
    assert read(saved.encode()) == ["a b", "", "c"]


def test_other_separators_stay_inside_the_line(read):
    line = "a\u2028b\u2029c\x85d\x0ce\x0bf\x1cg"
    assert read(f"{line}\n".encode()) == [line]


def test_empty_lines_count(read):
    assert [read(data) for data in (b"", b"\n", b"a\n\n")] == [[], [""], ["a", ""]]


@pytest.mark.parametrize(
    ("line", "encoding"), [("é", "cp1252"), ("é", "utf-16"), ("a", "utf-16-le")]
)
def test_other_encodings_must_be_named(read, line, encoding):
    with pytest.raises(ValueError, match=r"lines\.txt is not utf-8 text .*--encoding"):
        read(line.encode(encoding))
    assert read(line.encode(encoding), encoding) == [line]


def test_an_unknown_encoding(read):
    with pytest.raises(ValueError, match="'base64' is not a text encoding"):
        read(b"a", "base64")


def test_the_size_limit(read, monkeypatch):
    monkeypatch.setattr(raw, "MAX_BYTES", 3)
    assert read(b"abc") == ["abc"]
    with pytest.raises(TooLargeError, match="limit of 3 bytes"):
        read(b"abcd")
