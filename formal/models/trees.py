"""Hidden information: ranked trees labelled with events."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from emverify.formal.models.events import Event
from emverify.formal.models.labels import Word, show

Node = tuple[Event | None, int]
Piece = str | Word | None  # of a tree's text. None stands for the next child


@dataclass(frozen=True)
class Tree:
    """A tree, stored flat as (event, rank) in preorder, so that no depth is too deep.

    Only a root can have the event None. It weighs 1, and joins several trees into one.

    >>> Tree.of(("a", "b"), Tree.of(("c", "d")), Tree.of(("e", "d")))
    (a,b)((c,d), (e,d))
    """

    nodes: tuple[Node, ...]

    @classmethod
    def of(cls, event: Event | None, *children: "Tree") -> Self:
        """The tree event(children…)."""
        return cls(((event, len(children)), *(node for c in children for node in c.nodes)))

    @property
    def events(self) -> tuple[Event, ...]:
        """The events at all nodes, in preorder. p(y) is the product of their probabilities."""
        return tuple(event for event, _ in self.nodes if event is not None)

    @property
    def event(self) -> Event | None:
        """The event at the root."""
        return self.nodes[0][0]

    @property
    def children(self) -> tuple[Self, ...]:
        """The subtrees of the root."""
        found, first, missing = [], 1, 1
        for k, (_, rank) in enumerate(self.nodes[1:], start=2):
            missing += rank - 1
            if not missing:
                found.append(type(self)(self.nodes[first:k]))
                first, missing = k, 1
        return tuple(found)

    def _layout(self, event: Event | None, rank: int) -> list[Piece]:
        """The pieces that a node is written with."""
        between = [piece for _ in range(rank) for piece in (", ", None)][1:]
        return [show(event), "(", *between, ")"] if rank else [show(event)]

    def _pieces(self) -> Iterator[str | Word]:
        nodes = iter(self.nodes)
        pending: list[Piece] = [None] if self.nodes else []
        while pending:
            if (piece := pending.pop()) is None:
                pending += reversed(self._layout(*next(nodes)))
            else:
                yield piece

    def __repr__(self) -> str:
        return "".join(_bare(p.text) if isinstance(p, Word) else p for p in self._pieces())


class ParseTree(Tree):
    """A tree of a PCFG's rules, written in brackets: (S (NP Alice) (VP sleeps))."""

    def _layout(self, event: Event | None, rank: int) -> list[Piece]:
        assert event is not None  # a PCFG's start has only rules with events
        right, left = event
        parts = [piece for s in right for piece in (" ", s if isinstance(s, Word) else None)]
        return [f"({_bare(left)}", *parts, ")"]

    @property
    def words(self) -> tuple[Any, ...]:
        """The sentence that the tree yields."""
        return tuple(piece.text for piece in self._pieces() if isinstance(piece, Word))


def _bare(label: object) -> str:
    text = str(label)
    return text if text.isprintable() and text and not {*text} & {*" ()"} else repr(text)
