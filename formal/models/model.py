"""What every model is: a table q(a|b), and a tree grammar H(x) for each observation x."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

from emverify.formal import display
from emverify.formal.models import parts as part_names
from emverify.formal.models.arguments import (
    Observation,
    Observations,
    Prior,
)
from emverify.formal.models.corpus import Corpus
from emverify.formal.models.distributions import rows as distribution_rows
from emverify.formal.models.distributions.base import Distribution
from emverify.formal.models.distributions.points import label_of
from emverify.formal.models.errors import ImpossibleError, ModelError
from emverify.formal.models.events import Event, Events
from emverify.formal.models.grammar import Rule, TreeGrammar, nodes_of
from emverify.formal.models.labels import show
from emverify.formal.models.misreads import Vocabulary, one_sentence
from emverify.formal.models.parameterised import Parameterised
from emverify.formal.models.rows import read_table
from emverify.formal.models.table import Parameters, objects
from emverify.formal.models.trees import Tree


class Model(Parameterised, display.Displayed):
    """A model of your own. `q` is `{b: {a: probability}}`, and `H(x)` returns a `TreeGrammar`.

    `H` gets each observation as the corpus holds it, a list as a tuple. Optional are the grammar
    `K` of all trees, the yield `pi1(tree)`, `length(x)`, the events that perplexity counts, and
    `parts`, names for groups of conditions that `fixed=` and `prior=` then take. A row may also be
    a `Distribution`, whose events are (point, b). Such rows are in `distributions`, not in `q`.

    >>> toss = lambda x: TreeGrammar("s", [("s", (x, "coin"))])
    >>> Model({"coin": {"heads": "p", "tails": "1 - p"}}, toss).q["tails", "coin"]
    1 - p
    """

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
        rows = by_condition(q)
        others = {b: row for b, row in rows.items() if isinstance(row, Distribution)}
        tables = {b: row for b, row in rows.items() if b not in others}
        empty = Parameters(Events({}), objects([]))
        table = empty if others and not tables else read_table(tables, self.row_name)
        named = part_names.read_parts(table.events, parts or {}, others)
        own = {"H": H, "K": K, "pi1": pi1, "length": length, "parts": named}
        vars(self).update(q=table, distributions=others, _own=own)

    @property
    def parts(self) -> part_names.Parts:
        """The name of each group of rows, with their conditions. Each row of q is in one part.

        The parameters of distributions make parts too, such as `means`: see `slots`.
        """
        return part_names.joined(self._own["parts"], self.slots)

    def read(self, corpus: Observations) -> Corpus:
        """What a verb is given as its corpus, in the form that this model works on."""
        if not self.distributions or isinstance(corpus, Corpus | Mapping):
            return Corpus.of(corpus)
        return Corpus(map(label_of, Corpus(corpus)))

    def observation(self, x: Any) -> Corpus:
        """Likewise for a verb that takes one observation."""
        return self.read([x])

    def _given(self, name: str) -> Any:
        if self._own[name] is None:
            raise ModelError(f"this needs {name}: pass it as Model(q, H, {name}=…)")
        return self._own[name]

    def H(self, x: Any) -> TreeGrammar:
        """The grammar of the hidden trees y with π₁(y) = x."""
        grammar = self._given("H")(x)
        if not isinstance(grammar, TreeGrammar):
            raise ModelError(f"H(x) must return a TreeGrammar, not a {type(grammar).__name__}")
        tables, others = self.q.events.rows, self.distributions
        for event in grammar.columns.events:
            if event is not None and event[1] not in tables and event[1] not in others:
                rule = next(rule for rule in grammar.rules if rule.event == event)
                raise ModelError(f"in the rule {rule}, q has no condition {show(event[1])}")
        return grammar

    @property
    def K(self) -> TreeGrammar:
        """The grammar of all hidden trees. The event (..., b) is any point of a distribution b."""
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
        rows = {"q": self.q, "distributions": self.distributions, "tied": self.tied}
        return Model.__new__(Model)._with(**rows, _own=own)

    def covering(self, corpus: Corpus, prior: Prior = None) -> Self:
        """An equal model whose table lists each possible event of `corpus`, and of `prior`."""
        return self

    def listing(self, events: Iterable[Any]) -> Self:
        """An equal model whose table lists each of these events, if its probability is positive."""
        return self

    def is_drawn(self, event: Event | None) -> bool:
        """Whether the event belongs to a distribution."""
        return event is not None and event[1] in self.distributions

    def without_draws(self, K: TreeGrammar) -> TreeGrammar:
        """K with no event in place of each distribution's, whose outcomes weigh 1 in all."""
        if not self.distributions:
            return K
        rules = (r._replace(event=None) if self.is_drawn(r.event) else r for r in K.rules)
        return TreeGrammar(K.start, rules)

    def finite_trees(self) -> tuple[Self, TreeGrammar]:
        """An equal model whose table lists all events, and K without its impossible rules."""
        K = self.without_draws(self.K)
        model = self.listing(rule.event for rule in K.rules)
        return model, K.trimmed(lambda event: model.q[event] != 0)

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
        alike = self._structure() == other._structure() and self.tied == other.tied
        return bool(alike and self.q == other.q and self.distributions == other.distributions)

    def __hash__(self) -> int:
        return hash(frozenset(self.q.events.rows))

    def grids(self) -> list[display.Grid]:
        tables = self.q.grids() if len(self.q) else []
        return tables + distribution_rows.grids("b", self)


def check_model(model: object) -> None:
    """The first argument of every verb."""
    if not isinstance(model, Model):
        raise TypeError(f"the first argument must be a model, not a {type(model).__name__}")


def read_corpus_for(model: Model, corpus: Observations) -> Corpus:
    """The first two arguments of a verb, checked."""
    check_model(model)
    return model.read(corpus)


def hidden_in(model: Model, sentence: Observation) -> tuple[Model, TreeGrammar]:
    """An equal model whose table lists the sentence's events, and H(x)."""
    check_model(model)
    corpus = one_sentence(model, sentence)
    model = model.covering(corpus)
    return model, model.H(only(corpus))


def only(corpus: Corpus) -> Any:
    """The one observation that a verb was given. A mixture may have read several."""
    if len(corpus) != 1:
        raise ValueError(f"this takes one point, not {len(corpus):,}")
    return corpus.sentences[0]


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
    flat = all(
        isinstance(e, tuple) and len(e) == 2 and not isinstance(q[e], Mapping | Distribution)
        for e in q
    )
    if not flat:
        return q
    rows: dict[Any, dict[Any, Any]] = {}
    for (a, b), p in q.items():
        rows.setdefault(b, {})[a] = p
    return rows
