"""Model files: JSON with a format version. `load` also reads a grammar in NLTK's syntax."""

from collections.abc import Callable
from typing import Any

import numpy as np
import orjson

from emverify.files.atomic import FilePath, write_bytes
from emverify.files.entries import read_label, read_values, write_label, write_values
from emverify.files.foreign import head, refuse_foreign
from emverify.files.text import MAX_BYTES, display_name, read_text
from emverify.formal.models import HMM, PCFG, Bigram, Model, ModelError, TooLargeError, Word
from emverify.formal.models.labels import shorten, show
from emverify.formal.models.rows import read_array
from emverify.formal.models.table import Array

FORMAT, VERSION = "emverify", 1
MAX_FLOATS = MAX_BYTES // 26  # so many always fit, with room for their labels
Document = dict[str, Any]


def save(model: Model, path: FilePath) -> None:
    """Write an HMM, a bigram model or a PCFG, so that `load(path)` gives it back unchanged.

    If anything fails, a file that was at `path` stays as it was.
    """
    kind = next((name for name, (cls, _, _) in _KINDS.items() if isinstance(model, cls)), None)
    if kind is None:
        raise ModelError(
            f"save(model, path) takes an HMM, a Bigram or a PCFG, not a {type(model).__name__}"
        )
    data = _layout({"format": FORMAT, "version": VERSION, "kind": kind} | _KINDS[kind][1](model))
    if len(data) > MAX_BYTES:
        raise TooLargeError(f"the model's file would be over the limit of {MAX_BYTES:,} bytes")
    write_bytes(path, data)


def load(path: FilePath, *, encoding: str = "utf-8") -> Any:
    """The model in a file that `save` wrote, or the PCFG in a file in NLTK's syntax.

    `save` writes UTF-8, so `encoding` does not apply to its files.
    """
    refuse_foreign(path, "a model file")
    saved = head(path).startswith((b"{\n", b"{\r\n"))
    text = read_text(path, "utf-8" if saved else encoding)
    try:
        return _from_text(text)
    except RecursionError:
        raise ModelError(f"{display_name(path)}: its brackets are nested too deeply") from None
    except ValueError as error:
        kind = TooLargeError if isinstance(error, TooLargeError) else ModelError
        raise kind(f"{display_name(path)}: {error}") from None


def _from_text(text: str) -> Any:
    if text.lstrip().startswith(("{", "[")):
        return _from_document(_parse(text))
    if "->" in text or "→" in text:
        return PCFG.from_string(text)
    if not text.strip():
        raise ModelError("the file is empty")
    raise ModelError("this is neither a model file (JSON) nor a grammar in NLTK's syntax")


def _parse(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        cut = not text.rstrip().endswith("}") or "end of data" in error.msg
        raise ModelError(f"the JSON is {'truncated' if cut else 'damaged'} ({error})") from None


def _from_document(document: Any) -> Any:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ModelError(f'this JSON is not a model file: it lacks "format": "{FORMAT}"')
    version, kind = document.get("version"), document.get("kind")
    if type(version) is not int or version != VERSION:
        raise ModelError(
            f"the format version is {shorten(repr(version))}; this emverify reads version {VERSION}"
        )
    if not isinstance(kind, str) or kind not in _KINDS:
        raise ModelError(f"the kind {shorten(repr(kind))} is not one of {', '.join(_KINDS)}")
    _, _, read = _KINDS[kind]
    fields = {key: document[key] for key in document.keys() - {"format", "version", "kind"}}
    model = read(fields)
    if fields:
        raise ModelError(f"the kind {kind} has no field {shorten(repr(min(fields)))}")
    return model


def _layout(document: Document) -> bytes:
    """JSON with a line for each field, and for each row of a table."""

    def dump(value: Any) -> bytes:
        return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)

    parts: list[bytes] = []
    for key, value in document.items():
        parts += [b",\n " if parts else b"{\n ", dump(key), b": "]
        if key in ("trans", "emit", "rows"):
            parts += [b"[\n  ", b",\n  ".join(map(dump, value)), b"\n ]"]
        else:
            parts.append(dump(value))
    return b"".join([*parts, b"\n}\n"])


def _take(fields: Document, key: str) -> Any:
    if key not in fields:
        raise ModelError(f'the field "{key}" is missing')
    return fields.pop(key)


def _list(name: str, value: Any, length: int | None = None) -> list[Any]:
    if not isinstance(value, list) or length not in (None, len(value)):
        wanted = "a list" if length is None else f"a list of {length:,}"
        raise ModelError(f"{name} must be {wanted}, not {shorten(repr(value))}")
    return value


def _write_hmm(hmm: HMM) -> Document:
    start, trans, emit, end, empty = hmm.split(hmm.q.given)
    document = {
        "states": list(map(write_label, hmm.states)),
        "words": list(map(write_label, hmm.words)),
        "start": write_values(start),
        "trans": list(map(write_values, trans)),
    }
    document |= {} if end is None else {"end": write_values(end)}
    document |= {"empty": write_values(empty)[0]} if len(empty) else {}
    return document | {"emit": list(map(write_values, emit))}


def _read_hmm(fields: Document) -> HMM:
    states, words = (
        list(map(read_label, _list(key, _take(fields, key)))) for key in ("states", "words")
    )
    n = len(states)

    def matrix(key: str, width: int) -> Array:
        rows = _list(key, _take(fields, key), n)
        return np.array([read_values(_list(f"each row of {key}", row, width)) for row in rows])

    start = read_values(_list("start", _take(fields, "start"), n))
    end = read_values(_list("end", fields.pop("end"), n)) if "end" in fields else None
    empty = read_values([fields.pop("empty")])[0] if "empty" in fields else None
    trans, emit = matrix("trans", n), matrix("emit", len(words))
    return HMM.from_arrays(start, trans, emit, end, empty=empty, states=states, words=words)


def _write_rows(model: Model) -> Document:
    """Each row is [condition, outcomes, probabilities]."""
    events, values = model.q.events, model.q.given
    rows = [
        [write_label(b), list(map(write_label, row)), write_values(values[events.span(b)])]
        for b, row in events.rows.items()
    ]
    return {"rows": rows}


def _read_rows(fields: Document, build: Callable[[dict[Any, Any]], Model]) -> Any:
    """The model that `build` makes of the labels, with the file's numbers checked and put in."""
    rows: dict[Any, dict[Any, int]] = {}
    values: list[Any] = []
    for row in _list("rows", _take(fields, "rows")):
        condition, outcomes, probabilities = _list("each row", row, 3)
        b = read_label(condition)
        labels = list(map(read_label, _list(f"the outcomes of {show(b)}", outcomes)))
        if b in rows or not labels or len(set(labels)) < len(labels):
            raise ModelError(f"the row of {show(b)} is there twice, empty, or repeats an outcome")
        rows[b] = dict.fromkeys(labels, 0) | {labels[0]: 1}
        values += _list(f"the probabilities of {show(b)}", probabilities, len(labels))
    model = build(rows)
    return model.with_values(read_array(model.q.events, read_values(values), model.row_name).given)


def _write_pcfg(pcfg: PCFG) -> Document:
    return {"start": write_label(pcfg.start)} | _write_rows(pcfg)


def _read_pcfg(fields: Document) -> Any:
    start = read_label(_take(fields, "start"))

    def build(rows: dict[Any, Any]) -> PCFG:
        rules = {(left, right): p for left, row in rows.items() for right, p in row.items()}
        if start not in rows:
            raise ModelError(f"the start symbol {show(start)} has no row")
        for left, right in rules:
            if not isinstance(right, tuple):
                raise ModelError(f"a right side of {show(left)} is not a list")
            if strange := [s for s in right if s not in rows and not isinstance(s, Word)]:
                raise ModelError(f"the nonterminal {show(strange[0])} has no row")
        return PCFG(rules, start)

    return _read_rows(fields, build)


_KINDS: dict[str, tuple[type, Callable[[Any], Document], Callable[[Document], Any]]] = {
    "hmm": (HMM, _write_hmm, _read_hmm),
    "bigram": (Bigram, _write_rows, lambda fields: _read_rows(fields, Bigram)),
    "pcfg": (PCFG, _write_pcfg, _read_pcfg),
}
