"""Probabilistic context-free grammars."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from emverify.checker import notation
from emverify.checker.case import Case
from emverify.checker.domain import Domain, Facts
from emverify.checker.families.models import model_family
from emverify.checker.families.pcfg import cases, variants
from emverify.checker.families.pcfg.grammar import Grammar, Rule, rules_of
from emverify.checker.families.pcfg.textbook import GrammarEM
from emverify.checker.families.pcfg.watchlist import WATCHLIST
from emverify.checker.layouts import Keyed
from emverify.checker.search.smaller import each_changed, shorter
from emverify.checker.verbs import contracts


def _rules(case: Case) -> list[Rule]:
    return case.model.q.events.prepared(rules_of)


def _layout(case: Case) -> Keyed:
    return Keyed([(rule,) for rule in _rules(case)], case.parts)


def _argument(case: Case, name: str) -> Any:
    match name:
        case "rules":
            return dict(zip(_rules(case), case.values.tolist(), strict=True))
        case "start":
            return Grammar.of(case).start
        case "words":
            return list(case.sentences[0])
    return list(map(list, case.sentences))


def _sizes(case: Case) -> Facts:
    return {
        "nonterminals": [len(case.model.q.events.rows)],
        "rules": [len(case.values)],
        "length": list(map(len, case.sentences)),
        "start_symbol": Grammar.of(case).start,
    }


def _work(case: Case) -> float:
    branching = sum(len(right) > 1 for _, right in _rules(case))
    return len(case.values) + sum(8 + branching * len(x) ** 3 / 40 for x in case.sentences)


def _renamed(case: Case, names: dict[str, str]) -> Case:
    text = (tuple(names.get(word, word) for word in x) for x in case.sentences)
    return Grammar.of(case).renamed(names).case(text).with_steps(case.steps)


def _fit(case: Case, domain: Domain) -> Case:
    """The start symbol swaps names with the one that the code wants."""
    start = Grammar.of(case).start
    wanted = str(domain.traits.get("start_symbol", start))
    return case if wanted == start else _renamed(case, {start: wanted, wanted: start})


def _simpler(case: Case) -> Iterator[Case]:
    yield from map(case.with_text, each_changed(case.sentences, shorter))
    grammar, words = Grammar.of(case), list(dict.fromkeys(w for x in case.sentences for w in x))
    for kept in filter(None, map(grammar.keeping, _fewer_rules(grammar, words))):
        yield kept.case(case.sentences).with_steps(case.steps)
    for first, *others in filter(None, (list(grammar.totals), words)):
        yield from (_renamed(case, {other: first}) for other in others[:8])


def _fewer_rules(grammar: Grammar, words: list[str]) -> Iterator[tuple[Rule, ...]]:
    rules, known = tuple(grammar.weights), {*grammar.totals, *words}
    if (usable := tuple(rule for rule in rules if known.issuperset(rule[1]))) != rules:
        yield usable
    yield from shorter(rules)
    if 16 < len(rules) < 60:
        yield from (rules[:at] + rules[at + 1 :] for at in range(len(rules)))


def _working(em: GrammarEM) -> str:
    """The inside and outside weight of each span that is part of a parse."""
    lines = [line for x in list(dict.fromkeys(em.sentences))[:3] for line in em.infer(x).spans()]
    return notation.table([["symbol", "words", "inside", "outside"], *lines[:30]]) if lines else ""


FAMILY = model_family(
    draw=cases.short,
    argument=_argument,
    verbs={
        "log_likelihood": replace(contracts.LOG_LIKELIHOOD, one_sentence=True),
        "em_step": contracts.em_step(_layout),
        "train": contracts.train(_layout),
    },
    sizes=_sizes,
    work=_work,
    kinds=cases.kinds,
    simpler=_simpler,
    fit=_fit,
    textbook=GrammarEM,
    variants=variants.VARIANTS,
    patterns=variants.PATTERNS,
    working=_working,
    watchlist=WATCHLIST,
    parts=("rules",),
    reach="spans whose inside weights lie less than {} apart",
)
