import bz2
import gzip
import lzma
import tracemalloc

import pytest

from emverify import HMM, TooLargeError, load, read_corpus, save
from emverify.files import raw
from emverify.formal.models.corpus import words_of


def conllu(*rows):
    return "".join(row + "\t_" * 8 * ("\t" in row) + "\n" for row in rows)


CONLLU = conllu(
    *("# text = du pain", "1-2\tdu", "1\tde", "2\tle", "2.1\tbon", "3\tpain", ""),
    *("# sent_id = 2", "1\t#", "2\t10 000", ""),
)
FASTA = ">seq1 first\nACG\ntt\n\n;a remark\n>seq2\nGA C \n"
SENTENCES = {
    "conllu": [("de", "le", "pain"), ("#", "10 000")],
    "fasta": [tuple("ACGTT"), tuple("GAC")],
    "text": [("a", "b"), ("c",)],
}
TEXTS = {"conllu": CONLLU, "fasta": FASTA, "text": "a b\nc\n"}


@pytest.fixture
def read(tmp_path):
    def sentences(name, content, *model, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(map(words_of, read_corpus(tmp_path / name, *model, **options)))

    return sentences


@pytest.mark.parametrize("format", TEXTS)
def test_a_format_goes_by_the_extension_or_by_its_name(format, read):
    text, expected = TEXTS[format], SENTENCES[format]
    assert read(f"c.{format.upper()}", text) == read("c.csv", text, format=format) == expected
    assert read(f"c.{format}", "\ufeff" + text.rstrip("\n").replace("\n", "\r\n")) == expected
    for suffix, packer in {"gz": gzip, "bz2": bz2, "xz": lzma}.items():
        packed = packer.compress(text.encode())
        assert read(f"c.{format}.{suffix}", packed) == expected
        with pytest.raises(ValueError, match="damaged or truncated"):
            read(f"c.{format}.{suffix}", packed[:-9])


def test_the_letters_of_fasta_take_the_models_case(read):
    assert read("c.fa", ">x\nAc", HMM.random(1, "a c")) == [("a", "c")]
    assert read("c.fa", ">x\nAaC", HMM.random(1, "A a c")) == [("A", "a", "c")]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("c.csv", "id,text\n1,a b\n", "is a CSV table"),
        ("c.tsv.gz", "", "is a TSV table"),
        ("c.jsonl", '["a"]', "is JSON"),
        ("c.mrg", "(S a)", "is a treebank"),
        ("c.txt", CONLLU, "looks like CoNLL-U"),
        ("c", FASTA, "looks like FASTA"),
        ("c", '{"text": "a b"}\n', "looks like JSON"),
        ("c", "[[1, 2], [3]]", "looks like JSON"),
        ("c", ">a\n\nACGT\n", "looks like FASTA"),
        ("c", "<!DOCTYPE html>\n", "looks like XML or HTML"),
        ("c", "( (S (NP a) b))", "looks like a treebank"),
        ("c.conllu", "# a\n1 a _ _", "line 2 of .*10 columns"),
        ("c.conllu", conllu("1\ta", "3\tb"), "line 2 of .*word 2 is due"),
        ("c.fa", "ACGT", "line 1 of .*>name"),
        ("c.fa", ">a\nAC\n1 GT", "line 3 of .*'1' is not a letter"),
        ("c.fa", ">a\n", "no sentence"),
    ],
)
def test_another_format_or_a_broken_line_is_named(name, content, cause, read):
    with pytest.raises(ValueError, match=cause):
        read(name, content)


@pytest.mark.parametrize(
    "line", ["( a ( b ) )", '[ " a " ]', "> a quote", "(A) b (c) d", "\t".join("1203120312")]
)
def test_text_with_brackets_or_tabs_is_text(line, read):
    assert read("c.txt", line) == [tuple(line.split())]


def test_accents_make_one_word_without_a_model(read):
    assert read("c.txt", "Zo\xeb Zoe\u0308") == [("Zo\xeb", "Zo\xeb")]
    assert read("c.conllu", conllu("1\tZoe\u0308")) == [("Zo\xeb",)]


def test_a_compressed_model_loads(tmp_path):
    save(hmm := HMM.random(2, 3), tmp_path / "m")
    (tmp_path / "m.gz").write_bytes(gzip.compress((tmp_path / "m").read_bytes()))
    assert load(tmp_path / "m.gz") == hmm


def test_the_limit_holds_after_unpacking(read, monkeypatch):
    monkeypatch.setattr(raw, "MAX_BYTES", 1000)
    with pytest.raises(TooLargeError, match="unpacked"):
        read("c.gz", gzip.compress(b"a " * 501, mtime=0))


def test_a_small_file_takes_little_memory(read):
    tracemalloc.start()
    read("c.txt", "a b c d\n")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < raw.MAX_BYTES / 100
