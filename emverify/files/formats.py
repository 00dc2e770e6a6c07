"""The formats of data files: which one a file has, and how its lines make sentences."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

from emverify.files.atomic import FilePath
from emverify.files.raw import COMPRESSED
from emverify.formal.models.labels import shorten

Sentence = str | Sequence[str]  # text to split at white space, or the words
Numbered = Iterator[tuple[int, Sentence]]  # each with the number of its first line
_NO_RESIDUE = re.compile(r"[^A-Za-z*.-]")
_NO_WORD = re.compile(r"\d+[-.]\d+")


class LineError(ValueError):
    """A line that the format does not allow."""

    def __init__(self, number: int, cause: str) -> None:
        super().__init__(number, cause)
        self.number, self.cause = number, cause


class FileFormat(NamedTuple):
    """`sentences` is None if the format holds no corpus of words. A file that has no known
    extension and begins like `opening` is not taken for plain text."""

    title: str
    extensions: str
    sentences: Callable[[list[str]], Numbered] | None = None
    opening: str | None = None
    ignores_case: bool = False


def _plain(lines: list[str]) -> Numbered:
    return ((number, line) for number, line in enumerate(lines, 1) if line.strip())


def _conllu(lines: list[str]) -> Numbered:
    """The FORM of each word. Multiword tokens (1-2) and empty nodes (1.1) are not words."""
    first, words = 0, list[str]()
    for number, line in enumerate(lines, 1):
        columns = line.split("\t")
        place = columns[0].strip()
        if place.startswith("#") or not line.strip() or _NO_WORD.fullmatch(place):
            continue
        if len(columns) < 10:
            raise LineError(number, f"CoNLL-U has 10 columns apart by tabs, not {len(columns)}")
        if place == "1" and words:
            yield first, words
            words = []
        if place != str(len(words) + 1) or not columns[1].strip():
            raise LineError(number, f"word {len(words) + 1} is due, not {shorten(repr(line), 30)}")
        if not words:
            first = number
        words.append(columns[1].strip())
    if words:
        yield first, words


def _fasta(lines: list[str]) -> Numbered:
    """A record is a sentence, and each of its letters a word."""
    records: list[tuple[int, list[str]]] = []
    for number, line in enumerate(lines, 1):
        letters = "".join(line.split())
        if letters.startswith(">"):
            records.append((number, []))
        elif letters and not letters.startswith(";"):
            if not records:
                raise LineError(number, "FASTA starts with a line such as >name")
            if stray := _NO_RESIDUE.search(letters):
                raise LineError(number, f"{stray[0]!r} is not a letter of a sequence")
            records[-1][1].append(letters)
    return ((number, tuple("".join(pieces))) for number, pieces in records if pieces)


FORMATS = {
    "text": FileFormat("plain text", ".txt", _plain),
    "conllu": FileFormat(
        "CoNLL-U", ".conllu .conll .conllx", _conllu, r"(#.*\n)*1(-\d+)?\t\S.*?\t\D(.*?\t){7}"
    ),
    "fasta": FileFormat(
        "FASTA",
        ".fasta .fa .fas .fna .faa .ffn .frn .fsa .mfa",
        _fasta,
        r">.*\n+[A-Za-z*-]+ *(\n|$)",
        ignores_case=True,
    ),
    "csv": FileFormat("a CSV table, which train reads with --components or --emission", ".csv"),
    "tsv": FileFormat("a TSV table, which train reads with --components or --emission", ".tsv"),
    "npy": FileFormat("a NumPy array, which train reads with --components or --emission", ".npy"),
    "spreadsheet": FileFormat("a spreadsheet", ".xlsx .xls .ods"),
    "frame": FileFormat("a stored data frame", ".parquet .feather .arrow .rds"),
    "json": FileFormat(
        "JSON",
        ".json .jsonl .ndjson",
        opening=r'[\[{][\[{\s]*"[^"\s][^"]*"[:,\]]|\[\s*\[\s*\d+\s*,',
    ),
    "xml": FileFormat("XML or HTML", ".xml .html .htm .sgm", opening=r"(?i)<\?xml |<!doctype "),
    "treebank": FileFormat(
        "a treebank, which PCFG.from_trees reads",
        ".mrg .ptb .tree .trees .penn .psd",
        opening=r"(\(\s*)?\([A-Z][\w-]*\s+\([^\s()]+\s",
    ),
    "grammar": FileFormat("a grammar, which --model takes", ".pcfg .cfg"),
    "fastq": FileFormat("FASTQ", ".fastq .fq", opening=r"@.*\n[A-Za-z]+\n\+"),
    "genbank": FileFormat("a GenBank record", ".gb .gbk"),
}


def format_of(path: FilePath, format: str | None = None) -> FileFormat:
    """The format that is named, or else that of the extension, or else plain text."""
    if format is not None:
        if format.lower() not in FORMATS:
            raise ValueError(f"the format {shorten(repr(format))} is not one of {_readable()}")
        return FORMATS[format.lower()]
    name = PurePath(str(path).lower())
    suffix = name.with_suffix("").suffix if name.suffix in COMPRESSED else name.suffix
    return next((f for f in FORMATS.values() if suffix in f.extensions.split()), FORMATS["text"])


def lookalike(lines: list[str]) -> FileFormat | None:
    """The format, other than plain text, whose opening these lines have."""
    opening = "\n".join(line[:1000] for line in lines[:100]).lstrip()
    return next((f for f in FORMATS.values() if f.opening and re.match(f.opening, opening)), None)


def refusal(what: str) -> ValueError:
    """The error for a file that is not read as a corpus, given what it is."""
    return ValueError(
        f"{what}. A corpus has one of the formats {_readable()}: convert the file, or name its"
        " format with --format or by its extension"
    )


def _readable() -> str:
    return ", ".join(name for name, found in FORMATS.items() if found.sentences)
