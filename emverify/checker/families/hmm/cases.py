"""Ways to make an HMM and its sentences."""

import math

import numpy as np
from numpy.typing import ArrayLike

from emverify.checker.case import Case
from emverify.checker.families.hmm.tables import Tables, Words
from emverify.checker.search.dice import Dice


def model(dice: Dice, states: int = 0, words: int = 0, most: int = 9) -> Tables:
    """Positive weights."""
    n = dice.size("states", states) if states else dice.size("states", 2, 4)
    v = dice.size("words", words) if words else dice.size("words", 2, 5)
    shapes = (n,), (n, n + len(dice.options)), (n, v)
    return Tables(*(dice.weights(*shape, most=most) for shape in shapes))


def text(dice: Dice, hmm: Tables, *lengths: int) -> list[Words]:
    """Random words, in one to three short sentences unless `lengths` are given."""
    lengths = lengths or tuple(dice.between(1, 6) for _ in range(dice.between(1, 3)))
    sizes = (dice.size("length", length) for length in lengths)
    return [tuple(dice.rng.integers(hmm.words, size=size).tolist()) for size in sizes]


def sized(dice: Dice, *lengths: int, states: int = 0, words: int = 0) -> Case:
    hmm = model(dice, states, words)
    return hmm.case(text(dice, hmm, *lengths))


def short(dice: Dice, count: int) -> Case:
    longest = 6 if count < 200 else 3
    return sized(dice, *(dice.between(1, longest) for _ in range(count)))


def ordinary(dice: Dice, equal: bool) -> Case:
    """Distinct sentences of two words or more, in which every word type occurs."""
    lengths = [dice.size("length", 2, 7) for _ in range(dice.size("sequences", 1, 4))]
    lengths = lengths[:1] * len(lengths) if equal else lengths
    hmm = model(dice, words=dice.between(2, max(min(5, sum(lengths)), 2)))
    words = dice.shuffled([*range(hmm.words), *text(dice, hmm, sum(lengths))[0]][: sum(lengths)])
    sentences = (tuple(x.tolist()) for x in np.split(words, np.cumsum(lengths)[:-1]))
    return hmm.case(dict.fromkeys(sentences))


def starved(dice: Dice, way: str, states: int = 0) -> Case:
    """A state that is never entered, that says no word of the text, or that only ends it."""
    hmm = model(dice, states, dice.between(3, 5))
    state, last = dice.between(0, hmm.states - 1), hmm.words - 1
    sentences = [tuple(word % max(last, 1) for word in x) for x in text(dice, hmm)]
    if way == "never entered" and hmm.states > 1:
        hmm.start[state] = hmm.trans[:, state] = 0
    elif hmm.states > 1:
        hmm.emit[:, last], hmm.emit[state] = last == 0, np.arange(hmm.words) == last
    return hmm.case((*x, last) if way == "only ends" else x for x in sentences)


def structured(dice: Dice, shape: int, length: int = 0) -> Case:
    """A left-to-right, stepwise, cyclic, frozen or restless model, which may be fully observed."""
    n = dice.size("states", 2, 4)
    hmm, eye = model(dice, n, n if dice.chance(0.5) else 0), np.eye(n)
    shapes = (
        np.triu(np.ones((n, n))),
        eye + np.eye(n, k=1),
        np.roll(eye, 1, 1),
        eye,
        (n == 1) + 1 - eye,
    )
    hmm.trans[:, :n] *= shapes[shape]
    hmm.start[1:] *= dice.chance(0.5)
    if hmm.words == n and not length:
        hmm.emit[:] = eye
    return hmm.case(
        _walk(dice, hmm, length or dice.between(1, 6)) for _ in range(1 if length else 2)
    )


def _walk(dice: Dice, hmm: Tables, length: int) -> Words:
    options, words = hmm.start, list[int]()
    while len(words) < length:
        state = dice.pick(np.flatnonzero(options).tolist())
        words.append(dice.pick(np.flatnonzero(hmm.emit[state]).tolist()))
        options = hmm.trans[state, : hmm.states]
    return tuple(words)


def unsayable(dice: Dice, length: int, at: int) -> Case:
    """A word that no state says, at this position."""
    hmm = model(dice, words=3)
    words = [word % 2 for word in text(dice, hmm, length)[0]]
    hmm.emit[:, -1], words[at] = hmm.words == 1, hmm.words - 1
    return hmm.case([tuple(words)])


def faint(dice: Dice, share: float, states: int = 0) -> Case:
    """Every way into one state is tiny."""
    hmm = model(dice, states)
    state = dice.between(0, hmm.states - 1)
    hmm.start[state] *= dice.tiny(share)
    hmm.trans[:, state] *= dice.tiny(share)
    return hmm.case(text(dice, hmm))


def alternating(dice: Dice, nudge: float) -> Case:
    """The best paths alternate and tie, or nearly, so that no mixture of them is a best path."""
    hmm = model(dice, dice.between(2, 3), dice.between(1, 3), most=1)
    hmm.trans[:, : hmm.states] = 3 - 2 * np.eye(hmm.states)
    for table in hmm:
        table += nudge * dice.weights(*table.shape)
    return hmm.case(text(dice, hmm))


def _two_states(dice: Dice, trans: ArrayLike, emit: ArrayLike, start: ArrayLike = 1) -> Tables:
    ends = np.ones((2, len(dice.options)))
    return Tables(
        np.full(2, start, float),
        np.hstack([np.full((2, 2), trans, float), ends]),
        np.array(emit, float),
    )


def forbidden(dice: Dice, table: str, flipped: bool, length: int = 1) -> Case:
    """One zero in `table` bars a path that would otherwise be by far the best."""
    hmm = _two_states(dice, 1, np.array([[dice.tiny(0.9), 1], [1, 1]]))
    if table == "emit":
        hmm.emit[1, 1] = hmm.trans[0, 1] = hmm.trans[1, 0] = 0
    elif table == "end" and dice.options:
        hmm.trans[1, 2] = 0
    else:
        hmm.start[1] = hmm.trans[0, 1] = 0
        hmm.trans[1, 0] = table == "start"
    first = (1,) if table in ("trans", "emit") else ()
    return hmm.restricted([1, 0] if flipped else [0, 1], [0, 1]).case([first + (0,) * length])


def settled(dice: Dice, nudge: float) -> Case:
    """Parameters that are a fixed point of EM, or a hair away from one."""
    return _two_states(dice, 0.5, 1 + nudge * dice.weights(2, 2)).case([(0, 1), (1, 0)])


def almost_independent(dice: Dice, share: float) -> Case:
    """The rows of `trans` differ only in tiny entries, which the text cannot avoid."""
    tiny = dice.tiny(share)
    return _two_states(dice, [[1, tiny], [1, 3 * tiny]], np.eye(2)).case([(0, 1, 1)])


def lookalikes(dice: Dice) -> Case:
    """Different sentences with the same digits, words, sum or low bytes."""
    hmm = model(dice, 2, 258)
    sentences = (1, 11), (11, 1), (1, 1, 1), (2, 1, 0), (2, 10), (257, 11)
    return hmm.case(tuple(word % hmm.words for word in x) for x in sentences)


def long(dice: Dice, *lengths: int) -> Case:
    """States that persist, so that what is known of one word bears on words far from it."""
    hmm = model(dice, 2 if lengths[0] > 1000 else 3, dice.between(3, 6))
    hmm.trans[:, : hmm.states] += dice.pick((0, 20, 200)) * np.eye(hmm.states)
    return hmm.case(text(dice, hmm, *lengths))


def predictable(dice: Dice, length: int) -> Case:
    """Two long runs and a last word of its own: rounding loses little, and late words matter."""
    hmm = model(dice, 2, 3)
    hmm.trans[:, : hmm.states] += 9 * length * np.eye(hmm.states)
    hmm.emit[:] += 9 * length * np.eye(hmm.states, hmm.words)
    words = (0,) * (length - length // 40) + (1,) * (length // 40 - 1) + (2,)
    return hmm.case([tuple(word % hmm.words for word in words)])


def improbable(dice: Dice) -> Case:
    """A few rare words, whose product underflows as that of a long sentence does."""
    hmm = model(dice, 2, 2)
    hmm.emit[:, -1] *= dice.tiny(0.2)
    return hmm.case([tuple(dice.shuffled([0] + [hmm.words - 1] * 9)), (0, 0)])


def wide(dice: Dice, states: int, words: int, *lengths: int) -> Case:
    """The last states and the last words matter most, as a narrow integer would lose them."""
    hmm = model(dice, states, words)
    hmm.start[-2:] *= 9
    hmm.trans[:, hmm.states - 2 : hmm.states] *= 9
    return hmm.case((hmm.words - 1, *x[1:]) for x in text(dice, hmm, *lengths))


def bottleneck(dice: Dice, states: int) -> Case:
    """Only one state says the middle word, and every way into that state is tiny."""
    hmm = model(dice, states, 2)
    hmm.emit[:-1, 1:] = 0
    hmm.trans[:, hmm.states - 1] *= dice.tiny(0.8)
    return hmm.case([(0, hmm.words - 1, 0)])


def outsider(dice: Dice, states: int) -> Case:
    """The state that is the least likely of all until the last word, which makes it the best."""
    start, emit, state = np.full(states, 2.0), np.tile([1, 1e-6], (states, 1)), dice.pick((0, -1))
    start[state], emit[state] = 1, 1
    trans = np.hstack([np.eye(states), np.ones((states, len(dice.options)))])
    return Tables(start, trans, emit).case([(0, 0, 1)])


def comeback(dice: Dice, share: float, odds: float, first: int = 0) -> Case:
    """One state falls behind by `share` of the decades that the precision allows, then wins.

    The states never change, and each prefers its own word by `odds` to 1.
    """
    steps = max(int(share * dice.decades / math.log10(odds)), 1)
    hmm = _two_states(dice, np.eye(2), [[odds, 1], [1, odds]], dice.weights(2, most=2))
    return hmm.case([(first,) * steps + (1 - first,) * (steps + dice.between(1, 3))])


def rescued(dice: Dice, share: float, order: int) -> Case:
    """The leading state cannot say the first or the last word, so only the other one counts."""
    hmm = _two_states(dice, np.eye(2), dice.shuffled([[1, 0], [1, 99]]), dice.weights(2))
    return hmm.case([((0,) * int(share * dice.decades / 2) + (1,))[::order]])


def twins(dice: Dice, order: int) -> Case:
    """Two long sentences that differ only in the middle, under a model that never varies."""
    hmm = _two_states(dice, 1 + np.eye(2), 1 + 2 * np.eye(2, 3))
    return hmm.case([(0, 1) * 255 + (word,) + (2, 0) * 255 for word in (0, 1)][::order])


def endless(dice: Dice) -> Case:
    """Equal factors, so many that adding up their logarithms in float32 loses digits."""
    hmm = model(dice, 2, 3, most=1)
    return hmm.case(text(dice, hmm, 20_000))
