import pytest

from emverify import HMM, Bigram, read_corpus
from emverify.formal.models.corpus import words_of

NUMBERED = HMM.random(2, 3)


def read(folder, content, model=None, **options):
    (folder / "c.txt").write_bytes(content)
    return read_corpus(folder / "c.txt", model, **options)


@pytest.mark.parametrize(
    "content",
    [
        b"0 1\n2\n",
        b"0 1\n2",
        b"\xef\xbb\xbf0 1\r\n2\r\n",
        b"0 1\r2\r",
        b"\n\n  0\t1\t\n \t\n2\n\n\n",
        b"0\xc2\xa01\n2\n",
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(content, tmp_path):
    assert list(map(words_of, read(tmp_path, content))) == [("0", "1"), ("2",)]
    assert list(read(tmp_path, content, NUMBERED)) == [(0, 1), (2,)]


def test_numbers_as_numpy_saves_them(tmp_path):
    assert list(read(tmp_path, b"1.000000000000000000e+01 02 1.0\n", NUMBERED)) == [(10, 2, 1)]


@pytest.mark.parametrize("token", ["a", "1,2", "1.5", "1_0", "nan", "9" * 5000])
def test_a_token_that_is_no_word_number_is_named_with_its_line(token, tmp_path):
    with pytest.raises(ValueError, match=r"line 3 of .*c.txt: .* is not a word number"):
        read(tmp_path, f"0\n\n1 {token}\n".encode(), NUMBERED)


def test_words_of_mixed_types_are_found_by_their_spelling(tmp_path):
    assert list(read(tmp_path, b"a 1 b", HMM.random(1, ["a", 1]))) == [("a", 1, "b")]
    with pytest.raises(ValueError, match="could be the model's word '1' or 1"):
        read(tmp_path, b"1", Bigram.from_corpus([("1", 1)]))


def test_accents_may_be_composed_otherwise_than_in_the_model(tmp_path):
    one, two = "Zo\xeb", "Zoe\u0308"
    text = f"{one} {two} x".encode()
    assert list(read(tmp_path, text, HMM.random(1, [one]))) == [(one, one, "x")]
    assert list(read(tmp_path, text, HMM.random(1, [two]))) == [(two, two, "x")]
    assert list(read(tmp_path, text, HMM.random(1, [one, two]))) == [(one, two, "x")]


def test_a_sentence_is_named_by_its_line(tmp_path):
    assert "'b c' (line 4 of" in read(tmp_path, b"a\n\n\nb c\n").name(1)


def test_a_file_without_sentences_is_refused(tmp_path):
    with pytest.raises(ValueError, match="no sentence"):
        read(tmp_path, b"\n \n")


def test_another_encoding_is_read_when_named(tmp_path):
    assert list(read(tmp_path, "é".encode("utf-16"), encoding="utf-16")) == ["é"]
