"""Draw sentences from a bigram model: one long walk over its words."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from emverify.formal.models import BOUNDARY, Bigram, Marker, Tree, Word
from emverify.formal.models.table import Array, objects
from emverify.numeric.compiling import kernel
from emverify.numeric.derivations import check_ends
from emverify.numeric.em import Floats
from emverify.numeric.hmm.fast import Indices
from emverify.numeric.hmm.walks import draw, until_the_ends

UNSEEN = -1


class Links(NamedTuple):
    """The table's entries, with each row sorted by the number of its next word, `UNSEEN` first."""

    rows: Indices
    targets: Indices
    sums: Floats


def sentences(model: Bigram, count: int, random: np.random.Generator) -> list[tuple[Any, ...]]:
    """`count` independent sentences."""
    links, words, end = model.prepared(_links)

    def walk(last: int, piece: Indices) -> None:
        _walk(links, last, random, piece)

    path, bounds = until_the_ends(walk, end, count)
    named = tuple(words[path].tolist())
    return [named[i:j] for i, j in pairwise(bounds)]


def tree_of(sentence: tuple[Any, ...]) -> Tree:
    """The one hidden tree of a sentence: the chain of its bigrams."""
    chain = [BOUNDARY, *(Word(word) if word == BOUNDARY else word for word in sentence), BOUNDARY]
    return Tree(tuple(((a, b), int(a != BOUNDARY)) for b, a in pairwise(chain)))


def _links(model: Bigram) -> tuple[Links, Array, int]:
    events = model.q.events
    if not all(model.q[BOUNDARY, b] > 0 for b in events.rows):
        check_ends(model)
    number = {label: k for k, label in enumerate(events.rows)} | {Marker.UNSEEN: UNSEEN}
    targets = np.array([number[a] for a, _ in events], np.intp)
    order = np.lexsort((targets, np.arange(len(events.rows)).repeat(events.sizes)))
    sums = [row.cumsum() for row in np.split(model.q.floats[order], events.offsets[1:-1])]
    words = objects(label.text if isinstance(label, Word) else label for label in events.rows)
    return Links(events.offsets, targets[order], np.concatenate(sums)), words, number[BOUNDARY]


@kernel
def _walk(links: Links, word: int, random: np.random.Generator, path: Indices) -> None:
    """The words that a row does not list share its `UNSEEN` entry equally."""
    rows, targets, sums = links
    for t in range(len(path)):
        listed = targets[rows[word] : rows[word + 1]]
        word = listed[draw(sums, rows, word, random.random())]
        while word == UNSEEN:
            word = int(random.random() * (len(rows) - 1))
            place = np.searchsorted(listed, word)
            if place < len(listed) and listed[place] == word:
                word = UNSEEN
        path[t] = word
