"""An HMM's states and a hidden tree, as `graphviz.Digraph`s."""

import heapq
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any

from emverify.formal.models import BOUNDARY, HMM, Best, ParseTree, TooLargeError, Tree, Word
from emverify.formal.models.errors import whole_number
from emverify.formal.models.labels import shorten
from emverify.plot.output import NO_DOT, library, require_hmm, text

if TYPE_CHECKING:
    from graphviz import Digraph

MAX_ARROWS, MAX_NODES = 400, 5000


def states(hmm: HMM, *, threshold: float = 0.01, words: int = 3) -> "Digraph":
    """The state diagram: each state with its likeliest `words`, and arrows of at least `threshold`.

    A symbolic entry is always drawn.
    """
    require_hmm(hmm)
    words = whole_number("words", words)
    sources = {BOUNDARY: "start"} | {q: f"q{i}" for i, q in enumerate(hmm.states)}
    targets = sources | {BOUNDARY: "end"}
    moves = [(q, r, p) for q in sources for r, p in hmm.q.row((q, "T")).items() if p != 0]
    arrows = [move for move in moves if _size(move[2]) >= threshold]
    if len(arrows) > MAX_ARROWS:
        raise TooLargeError(f"{len(arrows):,} arrows are over {MAX_ARROWS}: raise `threshold`")
    graph = _graph(rankdir="LR")
    if len(arrows) < len(moves):
        graph.attr(label=f"not drawn: {len(moves) - len(arrows)} below {threshold:g}")
    for name in ["start", "end"][: 1 + hmm.has_end]:
        graph.node(name, shape="plaintext")
    for q in hmm.states:
        label = _label(text(q), "", *_emissions(hmm, q, words))
        graph.node(sources[q], label, shape="box", style="rounded,filled", fillcolor="#e8f0f8")
    for q, r, p in arrows:
        width = 1 if _is_symbolic(p) else 0.5 + 2.5 * _size(p)
        graph.edge(sources[q], targets[r], _label(_number(p)), penwidth=f"{width:.2f}")
    return graph


def tree(hidden: Tree | Best | tuple[object, ...]) -> "Digraph":
    """A hidden tree, or the one in a result of `viterbi`. A PCFG's is drawn as a syntax tree.

    An HMM's path is drawn as the chain of its states.
    """
    hidden = hidden.hidden if isinstance(hidden, Best) else hidden
    if isinstance(hidden, tuple):
        return _path(hidden)
    if not isinstance(hidden, Tree):
        raise ValueError(f"{shorten(repr(hidden))} is not a hidden tree or a path of states")
    if len(hidden.nodes) > MAX_NODES:
        raise TooLargeError(f"the tree has {len(hidden.nodes):,} nodes, over {MAX_NODES:,}")
    graph = _graph(ordering="out", ranksep="0.3")
    graph.attr("node", shape="plaintext", height="0.25", width="0.3")
    graph.attr("edge", arrowhead="none")
    waiting: list[str] = []  # the names of the nodes still to come, the next one last
    for k, (event, rank) in enumerate(hidden.nodes):
        a, b = event or (None, None)
        name, syntax = waiting.pop() if waiting else "root", isinstance(hidden, ParseTree)
        title = text(b) if syntax or event is None else f"{text(a)} | {text(b)}"
        graph.node(name, _label(title))
        below = (a or (Word("ε"),)) if syntax else (None,) * rank
        children = {f"n{k}_{i}": symbol for i, symbol in enumerate(below)}
        for child, symbol in children.items():
            graph.edge(name, child)
            if isinstance(symbol, Word):
                graph.node(child, _label(text(symbol)), fontcolor="#1f5fa0")
        waiting += [c for c, symbol in reversed(children.items()) if not isinstance(symbol, Word)]
    return graph


def _path(states: tuple[object, ...]) -> "Digraph":
    if len(states) > MAX_NODES:
        raise TooLargeError(f"the path has {len(states):,} states, over {MAX_NODES:,}")
    graph = _graph(rankdir="LR")
    for i, q in enumerate(states):
        graph.node(f"q{i}", _label(text(q)), shape="box", style="rounded")
        if i:
            graph.edge(f"q{i - 1}", f"q{i}")
    return graph


@cache
def _diagram_type() -> Any:
    graphviz = library("graphviz")

    class Diagram(graphviz.Digraph):  # type: ignore[name-defined, misc]
        """In a notebook, a missing `dot` gives a message and not a traceback."""

        def _repr_mimebundle_(self, *args: object, **options: object) -> Any:
            try:
                return super()._repr_mimebundle_(*args, **options)
            except graphviz.ExecutableNotFound:
                return {"text/plain": NO_DOT}

    return Diagram


def _graph(**options: str) -> "Digraph":
    font = {"fontname": "Helvetica", "fontsize": "12"}
    return _diagram_type()(graph_attr=font | options, node_attr=font, edge_attr=font)


def _label(*lines: str) -> Any:
    """Graphviz would read backslashes as escapes, &…; as entities and <…> as HTML."""
    escaped = (line.replace("\\", "\\\\").replace("&", "&amp;") for line in lines)
    return library("graphviz").nohtml("\\n".join(escaped))


def _emissions(hmm: HMM, q: Any, count: int) -> list[str]:
    if hmm.distributions:
        return [shorten(" ".join(line[1:]), 50) for line in islice(hmm.e[q].lines(""), 2 * count)]
    row = {word: p for word, p in hmm.q.row((q, "E")).items() if p != 0}
    likeliest = heapq.nlargest(count, row, key=lambda word: _size(row[word]))
    lines = [f"{text(word)}  {_number(row[word])}" for word in likeliest]
    return [*lines, "…"] if len(row) > count else lines


def _is_symbolic(p: Any) -> bool:
    return bool(getattr(p, "free_symbols", ()))


def _size(p: Any) -> float:
    return 1 if _is_symbolic(p) else float(p)


def _number(p: Any) -> str:
    if _is_symbolic(p):
        return text(shorten(str(p), 40))
    return str(p) if getattr(p, "denominator", 100) < 100 else f"{float(p):.3g}"
