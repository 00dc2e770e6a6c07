"""What small random models seldom have: long cycles, many unknowns, high ranks, tiny entries."""

from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from itertools import pairwise

from hypothesis import strategies as st

from emverify.formal.models import (
    PCFG,
    Model,
    Rule,
    TreeGrammar,
)
from emverify.strategies.tables import distributions

TINY = Fraction(1, 10**200)


@st.composite
def unary_cycles(draw: st.DrawFn, *, max_nonterminals: int = 8) -> PCFG:
    """Grammars whose unary rules go round all the nonterminals.

    The likely rules follow one order, and the unlikely ones, which are written first, another. So
    a best tree is deep, and no sweep in the order of the rules follows it.
    """
    names = [f"N{k}" for k in range(draw(st.sampled_from(range(max_nonterminals, 1, -1))))]
    shuffled = draw(st.randoms(use_true_random=True)).sample(names[1:], len(names) - 1)
    ring = dict(pairwise([*names, names[0]]))
    likely = dict(pairwise([names[0], *shuffled, "a"]))
    others = st.sampled_from([("b",), ("a",), (names[0], "b"), *zip(names)])
    rows = {left: Counter([(ring[left],), draw(others)]) for left in names}
    for left, right in likely.items():
        rows[left][(right,)] += 50
    return _normalised(rows)


@st.composite
def branching_pcfgs(draw: st.DrawFn, *, max_nonterminals: int = 4) -> PCFG:
    """Grammars whose total mass, and p of the empty sentence, solve polynomials in many unknowns.

    Their trees may go on for ever. The weights are small, so critical cycles are common.
    """
    names = [f"N{k}" for k in range(draw(st.integers(2, max_nonterminals)))]
    leaves = st.sampled_from([(), ("a",)])
    rights = st.lists(st.sampled_from(names), min_size=1, max_size=2).map(tuple)
    rows = {}
    for left, following in pairwise([*names, names[0]]):
        rows[left] = Counter([draw(st.sampled_from([(following,), (following, left)]))])
        rows[left].update(draw(st.lists(rights | leaves | st.just((left, left)), max_size=3)))
    rows[names[-1]].update([(), ("a",)])
    return _normalised(rows)


def _normalised(rows: Mapping[str, Counter[tuple[str, ...]]]) -> PCFG:
    return PCFG(
        {
            (left, right): Fraction(weight, row.total())
            for left, row in rows.items()
            for right, weight in row.items()
        }
    )


@st.composite
def tree_models(draw: st.DrawFn, *, max_rank: int = 6) -> Model:
    """Plain `Model`s with rules of high rank. A tree is observed if all its leaves are one letter.

    An outcome is a letter, or the states of the children, which are later than their parent's.
    """
    last = draw(st.integers(1, 2))
    ranks = st.sampled_from(range(max_rank, 0, -1))
    q = {last: draw(distributions("ab", positive="a"))}
    for state in range(last):
        later = st.integers(state + 1, last)
        children = draw(st.tuples(*[later] * draw(ranks)))
        q[state] = draw(distributions([children, "a", "b"], positive=[children]))

    def rules(x: str) -> list[Rule]:
        leaves = [Rule((state, x), (x, state)) for state in q]
        return leaves + [
            Rule((state, x), (a, state), tuple((child, x) for child in a))
            for state, row in q.items()
            for a in row
            if isinstance(a, tuple)
        ]

    choice = [Rule("start", None, ((0, x),)) for x in "ab"]
    return Model(
        q,
        lambda x: TreeGrammar((0, x), rules(x)),
        K=TreeGrammar("start", [*choice, *rules("a"), *rules("b")]),
        pi1=lambda tree: tree.events[-1][0],
    )


@st.composite
def skewed(draw: st.DrawFn, kinds: st.SearchStrategy[Model]) -> Model:
    """Models in which some entries are about 1e-200, so that their products leave float64."""
    model = draw(kinds)
    values = model.q.exact.copy()
    for b in model.q.events.rows:
        row = values[model.q.events.span(b)]
        row *= [draw(st.sampled_from([1, TINY])) for _ in row]
        row /= row.sum()
    return model.with_values(values)
