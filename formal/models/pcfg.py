"""Probabilistic context-free grammars."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Self

from emverify.formal import display
from emverify.formal.models import pcfg_syntax
from emverify.formal.models.corpus import words_of
from emverify.formal.models.errors import ModelError
from emverify.formal.models.events import Event, Events
from emverify.formal.models.grammar import Rule, TreeGrammar, nodes_of
from emverify.formal.models.labels import Word, shorten, show
from emverify.formal.models.misreads import Vocabulary
from emverify.formal.models.model import Model, by_condition
from emverify.formal.models.parts import Parts
from emverify.formal.models.pcfg_spans import span_grammar
from emverify.formal.models.rows import read_table
from emverify.formal.models.table import divided
from emverify.formal.models.treebank import weighted_trees
from emverify.formal.models.trees import ParseTree, Tree
from emverify.formal.models.values import exact


class PCFG(Model):
    """Rules `{(left, right_tuple): probability}`; `start` is the first left side by default.

    A symbol is a nonterminal if it is on a left side, unless it is wrapped in `Word`. The event
    of a rule is (right, left), with each terminal wrapped.

    >>> PCFG({("S", ("a", "S")): "1/3", ("S", ()): "2/3"})
    S -> 'a' S  1/3
    S ->        2/3
    """

    start: Any

    def __init__(self, rules: Mapping[Any, Any], start: Hashable = None) -> None:
        if not isinstance(rules, Mapping):
            raise ModelError("rules must be a mapping; for text use PCFG.from_string")
        for rule in rules:
            if not (isinstance(rule, tuple) and len(rule) == 2 and isinstance(rule[1], tuple)):
                raise ModelError(f"{shorten(repr(rule))} is not a rule (left, right_tuple)")
        lefts = {left for left, _ in rules}
        rights = {right for _, right in rules}
        marked = {
            r: tuple(s if s in lefts or type(s) is Word else Word(s) for s in r) for r in rights
        }
        rows: dict[Any, dict[Any, Any]] = defaultdict(dict)
        for (left, right), p in rules.items():
            if marked[right] in rows[left]:
                twice = pcfg_syntax.write_rule((marked[right], left))
                raise ModelError(f"the rule {twice} is there twice")
            rows[left][marked[right]] = p
        self._set(dict(rows), start, self.row_name)

    def _set(self, rows: Mapping[Any, Any], start: Hashable, name: Callable[[Any], str]) -> Self:
        q = read_table(rows, name)
        start = next(iter(rows)) if start is None else start
        if start not in rows:
            raise ModelError(f"the start symbol {show(start)} has no rule")
        vars(self).update(q=q, start=start)
        return self

    @classmethod
    def from_string(cls, text: str) -> Self:
        """Read NLTK's syntax, with fractions and symbols too: `S -> S S [p] | 'a' [1 - p]`."""
        return cls._from_text(pcfg_syntax.read(text))

    @classmethod
    def symbolic(cls, text: str) -> Self:
        """Read rules without probabilities, and give each a free symbol: `S -> S S | 'a'`."""
        return cls._from_text(pcfg_syntax.read(text, weighted=False)).free()

    @classmethod
    def _from_text(cls, text: pcfg_syntax.GrammarText) -> Self:
        self = cls.__new__(cls)
        return self._set(
            text.rows, text.start, lambda b: f"line {text.lines[b]}: {self.row_name(b)}"
        )

    @classmethod
    def from_trees(cls, trees: Any) -> Self:
        """Exact relative frequencies from one tree, several, or a mapping from tree to weight.

        A tree is text in brackets, an `nltk.Tree` or a `ParseTree`. One text may hold many.
        """
        counts: dict[Event, Any] = defaultdict(int)
        roots: dict[Hashable, None] = {}
        for events, weight in weighted_trees(trees):
            roots[events[0][1]] = None
            for event in events:
                counts[event] += weight
        if len(roots) > 1:
            names = shorten(", ".join(map(show, roots)))
            raise ModelError(f"the trees have different roots ({names}): wrap each in (ROOT …)")
        rows = {
            left: dict(zip(row, divided(list(map(exact, row.values()))), strict=True))
            for left, row in by_condition(counts).items()
        }
        self = cls.__new__(cls)
        return self._set(rows, None, self.row_name)

    @property
    def parts(self) -> Parts:
        return {"rules": list(self.q.events.rows)}

    def rule(self, text: str) -> Event:
        """The event of one of the grammar's rules: `pcfg.rule("NP -> NP PP")`."""
        right, left = pcfg_syntax.read_rule(text)
        bare = tuple(
            s if s in self.q.events.rows or isinstance(s, Word) else Word(s) for s in right
        )
        if (bare, left) not in self.q:
            raise ModelError(f"the grammar has no rule {shorten(repr(text))}")
        return bare, left

    @property
    def nonterminals(self) -> tuple[Any, ...]:
        """The left sides."""
        return tuple(self.q.events.rows)

    @property
    def words(self) -> tuple[Any, ...]:
        """The terminals."""
        return tuple(self.vocabulary().words)

    def vocabulary(self) -> Vocabulary:
        return self.q.events.prepared(_vocabulary)

    def H(self, x: Any) -> TreeGrammar:
        """The state (A,i,j) derives words i to j − 1 from A. Long right sides go in stages."""
        return span_grammar(self.q.events, self.start, words_of(x))

    @property
    def K(self) -> TreeGrammar:
        """The rules themselves, with a child for each nonterminal on the right."""
        return TreeGrammar(
            self.start,
            (Rule(e[1], e, tuple(s for s in e[0] if not isinstance(s, Word))) for e in self.q),
        )

    def tree(self, derivation: Sequence[Rule]) -> ParseTree:
        return ParseTree(nodes_of(derivation))

    def pi1(self, tree: Tree) -> tuple[Any, ...]:
        return ParseTree(tree.nodes).words

    def length(self, x: Any) -> int:
        """The words and the end: a grammar is a distribution over sentences of all lengths."""
        return len(words_of(x)) + 1

    def row_name(self, b: Any) -> str:
        return f"the row of {show(b)}"

    def event_name(self, event: Event) -> str:
        return f"q({' '.join(map(show, event[0]))}|{show(event[1])})"

    def _why(self, x: Any, position: int | None) -> str:
        known = set(self.words)
        strange = (
            f"no rule has word {i}, {v!r}" for i, v in enumerate(words_of(x), 1) if v not in known
        )
        return next(strange, f"it has no parse from {show(self.start)}")

    def _structure(self) -> Any:
        return self.start

    def grids(self) -> list[display.Grid]:
        lines = ([pcfg_syntax.write_rule(e), display.cell(p)] for e, p in self.q.items())
        return [display.listing(next(lines), lines, len(self.q) - 1)]

    def _typeset_grids(self) -> list[display.Grid]:
        lines = (
            [show(left), "→", " ".join(map(show, right)) or "ε", display.cell(p)]
            for (right, left), p in self.q.items()
        )
        return [display.listing(next(lines), lines, len(self.q) - 1)]

    def _is_mathematics(self) -> bool:
        return True

    def to_string(self, *, nltk: bool = False) -> str:
        """The grammar as `from_string` reads it, or with `nltk` as `nltk.PCFG.fromstring` does.

        NLTK has no fractions or symbols, so it gets the nearest floats.
        """
        lines = [pcfg_syntax.write_line(event, p, nltk=nltk) for event, p in self.q.items()]
        if self.start != self.nonterminals[0]:
            lines.insert(0, f"%start {self.start}")
        return "\n".join(lines)


def _vocabulary(events: Events) -> Vocabulary:
    return Vocabulary.of({s.text: None for right, _ in events for s in right if type(s) is Word})
