"""What every model is: a table q(a|b), and a tree grammar H(x) for each observation x."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, Self

import numpy as np

from emverify.formal import display
from emverify.formal.models import parts as part_names
from emverify.formal.models.corpus import Corpus
from emverify.formal.models.errors import ImpossibleError, ModelError
from emverify.formal.models.events import Event, Frozen
from emverify.formal.models.grammar import Rule, TreeGrammar, nodes_of
from emverify.formal.models.labels import show
from emverify.formal.models.misreads import Vocabulary, one_sentence
from emverify.formal.models.rows import read_row, read_table
from emverify.formal.models.table import Array, Parameters, Table, objects
from emverify.formal.models.trees import Tree
from emverify.formal.models.values import exact, is_rounded, is_sympy


class Model(Frozen, display.Displayed):
    """A model of your own. `q` is `{b: {a: probability}}`, and `H(x)` returns a `TreeGrammar`.

    `H` gets each observation as the corpus holds it, a list as a tuple. Optional are the grammar
    `K` of all trees, the yield `pi1(tree)`, `length(x)`, the events that perplexity counts, and
    `parts`, names for groups of conditions that `fixed=` and `prior=` then take.

    >>> toss = lambda x: TreeGrammar("s", [("s", (x, "coin"))])
    >>> Model({"coin": {"heads": "p", "tails": "1 - p"}}, toss).q["tails", "coin"]
    1 - p
    """

    q: Parameters
    _own: dict[str, Any]

    def __init__(
        self,
        q: Mapping[Any, Any],
        H: Callable[[Any], TreeGrammar],
        *,
        K: TreeGrammar | None = None,
        pi1: Callable[[Tree], Any] | None = None,
        length: Callable[[Any], int] | None = None,
        parts: Mapping[str, Iterable[Any]] | None = None,
    ) -> None:
        table = read_table(by_condition(q), self.row_name)
        named = part_names.read_parts(table.events, parts or {})
        own = {"H": H, "K": K, "pi1": pi1, "length": length, "parts": named}
        vars(self).update(q=table, _own=own)

    @property
    def parts(self) -> part_names.Parts:
        """The name of each group of rows, with their conditions. Each row is in one part."""
        return self._own["parts"]  # type: ignore[no-any-return]

    def conditions(self, names: Any) -> list[Any]:
        """The conditions that `fixed=names` stands for: parts, conditions, or one of either."""
        return part_names.conditions(self.q.events, self.parts, names)

    def _given(self, name: str) -> Any:
        if self._own[name] is None:
            raise ModelError(f"this needs {name}: pass it as Model(q, H, {name}=…)")
        return self._own[name]

    def H(self, x: Any) -> TreeGrammar:
        """The grammar of the hidden trees y with π₁(y) = x."""
        grammar = self._given("H")(x)
        if not isinstance(grammar, TreeGrammar):
            raise ModelError(f"H(x) must return a TreeGrammar, not a {type(grammar).__name__}")
        for rule in grammar.rules:
            if rule.event is not None and rule.event[1] not in self.q.events.rows:
                raise ModelError(f"in the rule {rule}, q has no condition {show(rule.event[1])}")
        return grammar

    @property
    def K(self) -> TreeGrammar:
        """The grammar of all hidden trees."""
        return self._given("K")  # type: ignore[no-any-return]

    def pi1(self, tree: Tree) -> Any:
        """π₁: the observation that a hidden tree yields."""
        return self._given("pi1")(tree)

    def length(self, x: Any) -> int:
        """The number of predicted events in x, which perplexity divides by."""
        return 1 if self._own["length"] is None else int(self._own["length"](x))

    def vocabulary(self) -> Vocabulary | None:
        """The words, if observations are sentences. The verbs then refuse what is plainly none."""
        return None

    def tree(self, derivation: Sequence[Rule]) -> Tree:
        """The hidden tree that a derivation of H(x) or K builds."""
        return Tree(nodes_of(derivation))

    def hidden_trees(self, x: Any) -> Iterator[Tree]:
        """The trees of H(x), whatever their probability. There may be no last one."""
        return map(self.tree, self.H(x).derivations())

    def generic(self) -> "Model":
        """The same model as a plain `Model`, which the verbs treat by inside-outside on H(x)."""
        own: dict[str, Any] = {"H": self.H, "K": None, "pi1": self.pi1, "length": self.length}
        own["parts"] = self.parts
        return Model.__new__(Model)._with(q=self.q, _own=own)

    def covering(self, corpus: Corpus, prior: Any = None) -> Self:
        """An equal model whose table lists each possible event of `corpus`, and of `prior`."""
        return self

    def listing(self, events: Iterable[Any]) -> Self:
        """An equal model whose table lists each of these events, if its probability is positive."""
        return self

    def finite_trees(self) -> tuple[Self, TreeGrammar]:
        """An equal model whose table lists all events, and K without its impossible rules."""
        K = self.K
        model = self.listing(rule.event for rule in K.rules)
        return model, K.trimmed(lambda event: model.q[event] != 0)

    def with_values(self, values: Array) -> Self:
        """The same model with other parameters, in the order of `q.events`. They are trusted."""
        return self._with(q=type(self.q)(self.q.events, values))

    def _with(self, **fields: Any) -> Self:
        other = object.__new__(type(self))
        vars(other).update(self.__getstate__(), **fields)
        return other

    def subs(self, values: Mapping[Any, Any]) -> Self:
        """Give values to symbols, or to their names: `model.subs({"p": "1/2"})`."""
        from emverify.formal.models.symbols import replacements

        new = replacements(self.q.symbols, values)
        entries = objects(p.xreplace(new) if is_sympy(p) else p for p in self.q.exact)
        rounded = any(map(is_rounded, values.values()))
        rows = map(Table(self.q.events, entries).row, self.q.events.rows)
        named = zip(map(self.row_name, self.q.events.rows), rows, strict=True)
        return self.with_values(objects(p for x in named for p in read_row(*x, rounded=rounded)))

    def free(self, *, simplex: bool = False) -> Self:
        """The same model with a symbol for each parameter.

        With `simplex`, the last entry of each row is 1 minus the others, so the rows sum to 1.
        """
        from emverify.formal.models.symbols import parameter

        values = objects(parameter(self.event_name(e)) for e in self.q.events)
        if simplex:
            for b in self.q.events.rows:
                row = values[self.q.events.span(b)]
                row[-1] = Fraction(1) - sum(row[:-1])
        return self.with_values(values)

    def pseudo_counts(self, prior: Any) -> Any:
        """Exact pseudo-counts: one number for every event, or an array from a mapping of them."""
        try:
            if not isinstance(prior, Mapping):
                return exact(0 if prior is None else prior)
            counts = np.full(len(self.q), Fraction(0), dtype=object)
            for event, count in part_names.pseudo_counts(self.q.events, self.parts, prior):
                counts[self.q.events.position(event)] = exact(count)
        except ModelError as error:
            raise ModelError(f"prior: {error}") from None
        return counts

    def row_name(self, b: Any) -> str:
        """How an error names the row of condition b."""
        return f"row {show(b)} of q"

    def event_name(self, event: Event) -> str:
        """The name of an event's symbol."""
        return f"q({show(event[0])}|{show(event[1])})"

    def impossible(self, corpus: Corpus, k: int, position: int | None = None) -> ImpossibleError:
        """The error for sentence k, of probability 0 from the word at `position` on."""
        return ImpossibleError(
            f"{corpus.name(k)} has probability 0: {self._why(corpus.sentences[k], position)}"
        )

    def _why(self, x: Any, position: int | None) -> str:
        return "H(x) has no tree whose events all have a positive probability in q"

    def _structure(self) -> Any:
        return self._own

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Model) or type(other) is not type(self):
            return NotImplemented
        return bool(self._structure() == other._structure() and self.q == other.q)

    def __hash__(self) -> int:
        return hash(frozenset(self.q.events.rows))

    def grids(self) -> list[display.Grid]:
        return self.q.grids()


def check_model(model: Any) -> None:
    """The first argument of every verb."""
    if not isinstance(model, Model):
        raise TypeError(f"the first argument must be a model, not a {type(model).__name__}")


def hidden_in(model: Model, sentence: Any) -> tuple[Model, TreeGrammar]:
    """An equal model whose table lists the sentence's events, and H(x)."""
    check_model(model)
    corpus = one_sentence(model, sentence)
    model = model.covering(corpus)
    return model, model.H(corpus.sentences[0])


def by_event(table: Mapping[Any, Any]) -> dict[Any, Any]:
    """`{(a, b): value}`, from that or from `{b: {a: value}}`."""
    flat = {}
    for key, value in table.items():
        nested = isinstance(value, Mapping)
        flat.update({(a, key): v for a, v in value.items()} if nested else {key: value})
    return flat


def by_condition(q: Mapping[Any, Any]) -> Mapping[Any, Mapping[Any, Any]]:
    """`{b: {a: p}}`, from that or from `{(a, b): p}`."""
    if not isinstance(q, Mapping):
        raise ModelError(f"q must be a table {{b: {{a: probability}}}}, not a {type(q).__name__}")
    flat = all(isinstance(e, tuple) and len(e) == 2 and not isinstance(q[e], Mapping) for e in q)
    if not flat:
        return q
    rows: dict[Any, dict[Any, Any]] = {}
    for (a, b), p in q.items():
        rows.setdefault(b, {})[a] = p
    return rows
