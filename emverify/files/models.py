"""Model files: JSON with a format version. `load` also reads a grammar in NLTK's syntax."""

import re
from typing import Any

import msgspec

from emverify.files.atomic import FilePath, write_bytes
from emverify.files.kinds import KINDS
from emverify.files.raw import MAX_BYTES, display_name, read_bytes
from emverify.files.text import decode
from emverify.formal.models import PCFG, Model, ModelError, TooLargeError
from emverify.formal.models.labels import shorten

FORMAT, VERSION = "emverify", 1
MAX_FLOATS = MAX_BYTES // 26  # so many always fit, with room for their labels
_TABLES = (
    "trans",
    "emit",
    "rows",
    "emissions",
    "components",
)  # the fields that get a line for each row
_MARK = re.compile(rb'"format"\s*:\s*"emverify"')


def save(model: Model, path: FilePath) -> None:
    """Write an HMM, a mixture, a bigram model or a PCFG, so that `load(path)` gives it back.

    If anything fails, a file that was at `path` stays as it was.
    """
    kind = next((name for name, (cls, _) in KINDS.items() if isinstance(model, cls)), None)
    if kind is None:
        raise ModelError(
            "save(model, path) takes an HMM, a Mixture, a Bigram or a PCFG, not a"
            f" {type(model).__name__}"
        )
    fields = msgspec.structs.asdict(KINDS[kind][1].of(model))
    data = _layout({"format": FORMAT, "version": VERSION, "kind": kind} | fields)
    if len(data) > MAX_BYTES:
        raise TooLargeError(f"the model's file would be over the limit of {MAX_BYTES:,} bytes")
    write_bytes(path, data)


def load(path: FilePath, *, encoding: str = "utf-8") -> Any:
    """The model in a file that `save` wrote, or the PCFG in a file in NLTK's syntax.

    `save` writes UTF-8, so `encoding` does not apply to its files.
    """
    name, data = display_name(path), read_bytes(path)
    text = decode(data, "utf-8" if _MARK.search(data) else encoding, name)
    try:
        return _from_text(text)
    except RecursionError:
        raise ModelError(f"{name}: the brackets of its JSON are nested too deeply") from None
    except (ValueError, OverflowError) as error:
        kind = TooLargeError if isinstance(error, TooLargeError) else ModelError
        raise kind(f"{name}: {error}") from None


def is_saved_model(path: FilePath) -> bool:
    """Whether the file bears the mark of those that `save` writes."""
    return _MARK.search(read_bytes(path)) is not None


def _from_text(text: str) -> Model:
    if text.lstrip().startswith(("{", "[")):
        return _from_json(text)
    if "->" in text or "→" in text:
        return PCFG.from_string(text)
    if not text.strip():
        raise ModelError("the file is empty")
    raise ModelError("this is neither a model file (JSON) nor a grammar in NLTK's syntax")


def _from_json(text: str) -> Model:
    try:
        document = msgspec.json.decode(text)
    except msgspec.DecodeError as error:
        raise ModelError(f"the JSON is damaged or truncated ({error})") from None
    if not isinstance(document, dict) or document.pop("format", None) != FORMAT:
        raise ModelError(f'this JSON is not a model file: it lacks "format": "{FORMAT}"')
    version, kind = document.pop("version", None), document.pop("kind", None)
    if type(version) is not int or version != VERSION:
        raise ModelError(
            f"the format version is {shorten(repr(version))}; this emverify reads version {VERSION}"
        )
    if not isinstance(kind, str) or kind not in KINDS:
        raise ModelError(f"the kind {shorten(repr(kind))} is not one of {', '.join(KINDS)}")
    try:
        fields = msgspec.convert(document, KINDS[kind][1])
    except msgspec.ValidationError as error:
        raise ModelError(f"the fields do not fit the kind {kind}: {error}") from None
    return fields.model()


def _layout(document: dict[str, Any]) -> bytearray:
    """JSON with a line for each field, and for each row of a table. It is written in place."""
    data, encoder = bytearray(), msgspec.json.Encoder()

    def write(before: bytes, value: object) -> None:
        data.extend(before)
        encoder.encode_into(value, data, len(data))

    for key, value in document.items():
        if value is msgspec.UNSET:
            continue
        write(b",\n " if data else b"{\n ", key)
        if key in _TABLES and value:
            for k, row in enumerate(value):
                write(b",\n  " if k else b": [\n  ", row)
            data.extend(b"\n ]")
        else:
            write(b": ", value)
    data.extend(b"\n}\n")
    return data
