"""Regular tree grammars: K, which generates all hidden trees, and H(x), those that yield x."""

import graphlib
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from emverify.formal import display
from emverify.formal.models.errors import ModelError, TooLargeError
from emverify.formal.models.events import Event, Frozen
from emverify.formal.models.labels import shorten, show
from emverify.formal.models.trees import Node, Tree

MAX_RULES = 5_000_000
MAX_SHOWN = 200


class Rule(NamedTuple):
    """state → event(children). With the event None it weighs 1 and adds no node to the tree."""

    state: Any
    event: Event | None
    children: tuple[Any, ...] = ()

    def right_side(self) -> str:
        """What follows the arrow."""
        children = ", ".join(map(show, self.children))
        if self.event is None:
            return children or "ε"
        return f"{show(self.event)}({children})" if children else show(self.event)

    def __str__(self) -> str:
        return f"{show(self.state)} → {self.right_side()}"


class RuleColumns(NamedTuple):
    """Rules as given, with no object for each. Rule r has `children[ends[r - 1] : ends[r]]`."""

    states: list[Any]
    events: list[Event | None]
    ends: list[int]
    children: list[Any]


def productive(rules: Sequence[Any]) -> list[Any]:
    """The rules (state, _, children) that some finite derivation starts with."""
    missing = [len(children) for _, _, children in rules]
    waiting = defaultdict(list)
    for k, (_, _, children) in enumerate(rules):
        for child in children:
            waiting[child].append(k)
    ready = [k for k, count in enumerate(missing) if not count]
    while ready:
        for k in waiting.pop(rules[ready.pop()][0], ()):
            missing[k] -= 1
            if not missing[k]:
                ready.append(k)
    return [rule for rule, count in zip(rules, missing, strict=True) if not count]


class TreeGrammar(Frozen, display.Displayed):
    """A start state and rules `(state, event, children)`; `children` may be left out.

    The rules are a set: one that is given twice counts once.

    >>> TreeGrammar("s", [("s", ("a", "b"), ["s"]), ("s", ("c", "b"))])
    s → (a,b)(s)
    s → (c,b)
    """

    start: Any
    columns: RuleColumns

    def __init__(self, start: Any, rules: Iterable[Any]) -> None:
        vars(self).update(start=start, columns=_columns(rules))

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        """The distinct rules, in the order given."""
        states, events, ends, children = self.columns
        below = [tuple(children[i:j]) for i, j in pairwise([0, *ends])]
        return tuple(dict.fromkeys(map(Rule, states, events, below)))

    @classmethod
    def unfold(cls, start: Any, expand: Callable[[Any], Iterable[Any]]) -> "TreeGrammar":
        """The states that `start` reaches, where `expand(state)` gives (event, children) pairs."""
        states, seen, rules = [start], {start}, []
        for state in states:
            for event, children in expand(state):
                children = tuple(children)
                rules.append((state, event, children))
                for child in children:
                    if child not in seen:
                        seen.add(child)
                        states.append(child)
            check_size(len(rules))
        return cls(start, rules)

    @cached_property
    def by_state(self) -> dict[Any, list[Rule]]:
        """The rules of each state that is named anywhere."""
        found: dict[Any, list[Rule]] = {self.start: []}
        for rule in self.rules:
            found.setdefault(rule.state, []).append(rule)
        return found | {s: [] for rule in self.rules for s in rule.children if s not in found}

    def trimmed(self, keep: Callable[[Event], bool] = lambda _: True) -> "TreeGrammar":
        """The rules that occur in a tree whose events all pass `keep`."""
        kept = productive([rule for rule in self.rules if rule.event is None or keep(rule.event)])
        live = TreeGrammar(self.start, kept).by_state
        return TreeGrammar.unfold(self.start, lambda state: [rule[1:] for rule in live[state]])

    @cached_property
    def is_cyclic(self) -> bool:
        """Whether a state can occur below itself."""
        below = {
            s: [c for rule in rules for c in rule.children] for s, rules in self.by_state.items()
        }
        try:
            graphlib.TopologicalSorter(below).prepare()
        except graphlib.CycleError:
            return True
        return False

    def derivations(self) -> Iterator[list[Rule]]:
        """Each derivation, as its rules in preorder; the shortest first if there is no last."""
        grammar = self.trimmed()
        agenda: deque[Any] = deque([(None, (self.start, None))])  # linked lists: rules, open states
        while agenda:
            used, pending = agenda.popleft() if grammar.is_cyclic else agenda.pop()
            if pending is None:
                yield _unlinked(used)
                continue
            rules = grammar.by_state[pending[0]]
            for rule in rules if grammar.is_cyclic else reversed(rules):
                rest = pending[1]
                for child in reversed(rule.children):
                    rest = (child, rest)
                agenda.append(((rule, used), rest))
            check_size(len(agenda))

    def trees(self) -> Iterator[Tree]:
        """The tree of each derivation."""
        return (Tree(nodes_of(rules)) for rules in self.derivations())

    def __len__(self) -> int:
        return len(self.rules)

    def __str__(self) -> str:
        return "\n".join(map(str, self.rules))

    def __repr__(self) -> str:
        more = [f"… {len(self) - MAX_SHOWN:,} more"] if len(self) > MAX_SHOWN else []
        return "\n".join([*map(str, self.rules[:MAX_SHOWN]), *more]) or "(no rules)"

    def grids(self) -> list[display.Grid]:
        lines = ([show(rule.state), "→", rule.right_side()] for rule in self.rules)
        return [display.listing(next(lines, ["(no rules)"]), lines, len(self) - 1)]

    def _is_mathematics(self) -> bool:
        return True


def derivation(start: Any, chosen: Mapping[Any, Rule]) -> list[Rule]:
    """The rules, in preorder, of the derivation that always takes the rule `chosen[state]`."""
    rules, pending = [], [start] if start in chosen else []
    while pending:
        rules.append(chosen[pending.pop()])
        pending += reversed(rules[-1].children)
        check_size(len(rules))
    return rules


def nodes_of(derivation: Sequence[Rule]) -> tuple[Node, ...]:
    """The (event, rank) nodes of a derivation. A rule with no event hands its children up.

    If several reach the top in this way, a root with the event None holds them.
    """
    nodes, widths = list[Node](), list[int]()
    for _, event, children in reversed(derivation):
        rank = sum(widths.pop() for _ in children)
        widths.append(rank if event is None else 1)
        if event is not None:
            nodes.append((event, rank))
    if sum(widths) > 1:
        nodes.append((None, sum(widths)))
    return tuple(reversed(nodes))


def check_size(rules: int) -> None:
    """Refuse a grammar that is too large to write out."""
    if rules > MAX_RULES:
        raise TooLargeError(
            f"the tree grammar needs over {MAX_RULES:,} rules. Use a shorter sentence or a smaller"
            " model; `numeric.em_step` trains HMMs and PCFGs without writing H(x) out"
        )


def _columns(rules: Iterable[Any]) -> RuleColumns:
    states, events, ends, children = columns = RuleColumns([], [], [], [])
    for rule in rules:
        match rule:
            case (state, None | (_, _) as event, [*_] as below):
                children += below
            case (state, None | (_, _) as event):
                pass
            case _:
                raise ModelError(
                    f"{shorten(repr(rule))} is not a rule (state, (a, b), [child states])"
                )
        states.append(state)
        events.append(event if type(event) is tuple or event is None else tuple(event))
        ends.append(len(children))
    return columns


def _unlinked(link: Any) -> list[Rule]:
    rules = []
    while link is not None:
        rule, link = link
        rules.append(rule)
    return rules[::-1]
