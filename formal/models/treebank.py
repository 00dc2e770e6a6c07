"""The rules that parse trees use, from bracketed text or from tree objects."""

import re
from collections.abc import Hashable, Iterator, Mapping
from typing import Any, Protocol, runtime_checkable

from emverify.formal.models.errors import ModelError
from emverify.formal.models.events import Event
from emverify.formal.models.labels import Word, shorten, show
from emverify.formal.models.trees import ParseTree
from emverify.formal.models.values import Exact, exact


@runtime_checkable
class LabelledTree(Protocol):
    """A tree as NLTK has them: a label, and children that are trees or words."""

    def label(self) -> Hashable: ...

    def __iter__(self) -> Iterator[Any]: ...


def weighted_trees(trees: Any) -> Iterator[tuple[list[Event], "Exact | int"]]:
    """The rules of each tree, root first, with the tree's weight if that is not 0."""
    if isinstance(trees, Mapping):
        pairs: Any = ((tree, exact(weight)) for tree, weight in trees.items())
    elif isinstance(trees, str | ParseTree | LabelledTree):
        pairs = [(trees, 1)]
    elif hasattr(trees, "columns"):
        raise ModelError(f"pass the column of trees, not the whole {type(trees).__name__}")
    else:
        pairs = ((tree, 1) for tree in trees)
    for tree, weight in pairs:
        if weight != 0:
            yield from ((events, weight) for events in _rules(tree))


def _rules(tree: object) -> Iterator[list[Event]]:
    if isinstance(tree, str):
        yield from map(_unwrapped, _read(tree))
    elif isinstance(tree, ParseTree):
        yield list(tree.events)
    elif isinstance(tree, LabelledTree):
        yield _unwrapped(_walk(tree))
    else:
        raise ModelError(f"{shorten(repr(tree))} is neither a tree nor its text in brackets")


def _walk(tree: LabelledTree) -> list[Event]:
    events: list[Event] = []
    pending = [tree]
    while pending:
        node = pending.pop()
        right = tuple(_label(c) if hasattr(c, "label") else _leaf(c) for c in node)
        events.append((right, _label(node)))
        pending += reversed([child for child in node if hasattr(child, "label")])
    return events


def _leaf(child: object) -> Word:
    if not isinstance(child, Hashable):
        raise ModelError(f"the child {shorten(repr(child))} is neither a tree nor a word")
    return Word(child)


def _label(node: LabelledTree) -> Hashable:
    """A label may be NLTK's `Nonterminal`, which wraps the name."""
    label = node.label()
    return label.symbol() if hasattr(label, "symbol") else label


def _read(text: str) -> Iterator[list[Event]]:
    """The rules used in each tree of a text such as `(S (NP Alice) (VP sleeps))`, root first."""
    events: list[Any] = []
    path: list[Any] = []  # for each open bracket: its label, right side and place in `events`
    for match in re.finditer(r"\(\s*([^\s()]*)|\)|[^\s()]+", text.removeprefix("\ufeff")):
        token, label = match[0], match[1]
        if label or (label == "" and not path):  # a treebank wraps each tree in a bare bracket
            if path:
                path[-1][1].append(label)
            path.append((label, [], len(events)))
            events.append(None)
        elif not path or label == "":
            line = text.count("\n", 0, match.start()) + 1
            cause = "a bracket has no label" if path else f"{shorten(token)!r} is outside any tree"
            raise ModelError(f"line {line} of {shorten(repr(text), 40)}: {cause}")
        elif token != ")":
            path[-1][1].append(Word(token))
        else:
            left, right, place = path.pop()
            events[place] = (tuple(right), left)
            if not path:
                yield events
                events = []
    if path:
        raise ModelError(f"the bracket of {show(path[-1][0])} is not closed: {shorten(repr(text))}")


def _unwrapped(events: list[Event]) -> list[Event]:
    right, left = events[0]
    if left != "":
        return events
    if len(right) != 1 or isinstance(right[0], Word):
        raise ModelError("a bracket with no label must hold exactly one tree")
    return events[1:]
