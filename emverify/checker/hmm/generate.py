"""Ways to make an HMM and its sentences."""

import math
from dataclasses import replace

import numpy as np

from emverify.checker.cases import Dice, Floats
from emverify.checker.hmm.case import HMMCase, Model
from emverify.checker.hmm.oracle import Sentence


def model(dice: Dice, states: int = 0, words: int = 0, most: int = 9) -> Model:
    """A model with positive probabilities."""
    n, v = states or dice.between(2, 4), words or dice.between(2, 5)
    shapes = ((n,), (n, n + dice.end), (n, v))
    return Model(*(dice.weights(*shape, most=most) for shape in shapes))


def with_text(dice: Dice, hmm: Model, *lengths: int) -> HMMCase:
    """`hmm` with random words, which it may well find impossible."""
    lengths = lengths or _lengths(dice)
    words = (dice.rng.integers(hmm.words, size=length).tolist() for length in lengths)
    return HMMCase(hmm, tuple(map(tuple, words)))


def with_samples(dice: Dice, hmm: Model, *lengths: int) -> HMMCase:
    """`hmm` with sentences that walk along its nonzero entries, however small they are."""
    return HMMCase(hmm, tuple(_walk(dice, hmm, n) for n in lengths or _lengths(dice)))


def _lengths(dice: Dice) -> tuple[int, ...]:
    return tuple(dice.between(1, 6) for _ in range(dice.between(1, 3)))


def _walk(dice: Dice, hmm: Model, length: int) -> Sentence:
    moves = [np.flatnonzero(row[: hmm.states]).tolist() for row in hmm.trans]
    says = [np.flatnonzero(row).tolist() for row in hmm.emit]
    options, words = np.flatnonzero(hmm.start).tolist(), list[int]()
    while options and len(words) < length:
        state = dice.pick(options)
        words.append(dice.pick(says[state]))
        options = moves[state]
    return tuple(words)


def _sprinkle(dice: Dice, hmm: Model, value: float) -> Model:
    """Put `value` in some entries of some of the three tables, but never in all of a row."""

    def sprinkled(weights: Floats) -> Floats:
        luck = dice.rng.random(weights.shape) * (weights > 0)
        chosen = (luck < dice.pick((0, 0.3, 0.6))) & (luck < luck.max(-1, keepdims=True))
        return np.where(chosen, value, weights)

    return Model(sprinkled(hmm.start), sprinkled(hmm.trans), sprinkled(hmm.emit))


def ordinary(dice: Dice) -> HMMCase:
    """Distinct sentences of one length, in which every word type occurs."""
    count, length = dice.between(1, 4), dice.between(2, 9)
    hmm = model(dice, words=dice.between(2, min(5, count * length)))
    words = [*range(hmm.words), *dice.rng.integers(hmm.words, size=count * length - hmm.words)]
    text = np.reshape(dice.shuffled(words), (count, length)).tolist()
    return HMMCase(hmm, tuple(dict.fromkeys(map(tuple, text))))


def zeros(dice: Dice, states: int = 0, *lengths: int) -> HMMCase:
    return with_samples(dice, _sprinkle(dice, model(dice, states), 0), *lengths)


def impossible(dice: Dice, length: int = 0) -> HMMCase:
    """Mostly impossible data: a word that no state says, or that none can say at that point."""
    hmm = _sprinkle(dice, _sprinkle(dice, model(dice), 0), 0)
    if length or dice.chance(0.3):
        (words,) = with_samples(dice, model(dice, hmm.states, hmm.words), length or 4).sentences
        hmm, at = model(dice, hmm.states, hmm.words + 1), dice.between(length // 2, len(words))
        hmm.emit[:, -1] = 0
        return HMMCase(hmm, ((*words[:at], hmm.words - 1, *words[at:]),))
    return with_text(dice, hmm, dice.between(1, 5))


def bottleneck(dice: Dice, states: int) -> HMMCase:
    """Only one state says the middle word, and every way into that state is tiny."""
    hmm = model(dice, states, 2)
    hmm.emit[:-1, 1] = 0
    hmm.trans[:, states - 1] *= 10.0 ** -int(0.8 * dice.decades)
    return HMMCase(hmm, ((0, 1, 0),))


def tiny(dice: Dice) -> HMMCase:
    hmm = _sprinkle(dice, model(dice), 0) if dice.chance(0.5) else model(dice)
    return with_samples(dice, _sprinkle(dice, hmm, dice.tiny()))


def rare(dice: Dice, word: bool, share: float = 0, states: int = 0) -> HMMCase:
    """One word, or else one state, is tiny wherever it occurs: by `share` of the decades."""
    hmm, scale = model(dice, states), 10.0 ** -int(share * dice.decades) if share else dice.tiny()
    text = with_text(dice, hmm).sentences
    if word:
        hmm.emit[:, text[0][-1]] *= scale
    else:
        state = dice.between(0, hmm.states - 1)
        hmm.start[state] *= scale
        hmm.trans[:, state] *= scale
    return HMMCase(hmm, text)


def ties(dice: Dice, nudge: float = 0) -> HMMCase:
    """Many paths are equally good or, with a `nudge`, very nearly so."""
    hmm = model(dice, dice.between(2, 3), dice.between(1, 3), most=dice.between(1, 2))
    if dice.chance(0.5):  # the best paths alternate, so that no mixture of them is a best path
        hmm.trans[:, : hmm.states] = 3 - 2 * np.eye(hmm.states)
    for table in (hmm.start, hmm.trans, hmm.emit):
        table += nudge * dice.weights(*table.shape)
    return with_text(dice, hmm)


def starved(dice: Dice, states: int = 0) -> HMMCase:
    """A state that is never entered, that says no word of the text, or that only ends it."""
    hmm = model(dice, states)
    text = with_text(dice, hmm).sentences
    state, way = dice.between(0, hmm.states - 1), dice.between(0, 2)
    if way == 0:
        hmm.start[state] = hmm.trans[:, state] = 0
        return HMMCase(hmm, text)
    emit = np.column_stack([hmm.emit, np.zeros(hmm.states)])
    emit[state] = np.arange(hmm.words + 1) == hmm.words
    last = (hmm.words,) * (way - 1)
    return HMMCase(replace(hmm, emit=emit), tuple(sentence + last for sentence in text))


def structured(dice: Dice, length: int = 0) -> HMMCase:
    """A left-to-right, cyclic or fully observed model."""
    n = dice.between(2, 4)
    hmm, eye = model(dice, n, n if dice.chance(0.5) else 0), np.eye(n)
    shapes = (np.triu(np.ones((n, n))), eye + np.eye(n, k=1), np.roll(eye, 1, 1), eye, 1 - eye)
    hmm.trans[:, :n] *= dice.pick(shapes)
    hmm.start[1:] *= dice.chance(0.5)
    if hmm.words == n and not length:
        hmm.emit[:] = eye
    return with_samples(dice, hmm, *[length] * bool(length))


def repeated(dice: Dice, times: int = 0) -> HMMCase:
    case = with_text(dice, model(dice), *[dice.between(1, 5) for _ in range(dice.between(1, 3))])
    first = case.sentences[0]
    more = [first] * (times or dice.between(1, 3)) + [first[::-1]] * dice.between(0, 1)
    return replace(case, sentences=tuple(dice.shuffled([*case.sentences, *more])))


def sized(dice: Dice, *lengths: int, states: int = 0, words: int = 0) -> HMMCase:
    return with_text(dice, model(dice, states, words), *lengths)


def ragged(dice: Dice, count: int, longest: int) -> HMMCase:
    return sized(dice, *[dice.between(1, longest) for _ in range(count)], states=dice.between(2, 3))


def long(dice: Dice, *lengths: int) -> HMMCase:
    """States that persist, so that what is known of one word bears on words far from it."""
    hmm = model(dice, 2 if lengths[0] > 1000 else 3, dice.between(3, 6))
    hmm.trans[:, : hmm.states] += dice.pick((0, 20, 200)) * np.eye(hmm.states)
    return with_text(dice, hmm, *lengths)


def wide(dice: Dice, states: int, words: int, *lengths: int) -> HMMCase:
    """The last states and the last words matter most, as a narrow integer would lose them."""
    hmm = model(dice, states, words)
    hmm.start[-2:] *= 9
    hmm.trans[:, states - 2 : states] *= 9
    text = with_text(dice, hmm, *lengths).sentences
    return HMMCase(hmm, tuple((words - 1, *sentence[1:]) for sentence in text))


def outsider(dice: Dice, states: int) -> HMMCase:
    """The state that is the least likely of all until the last word, which makes it the best."""
    hmm, state = model(dice, states, 2), dice.pick((0, states - 1))
    hmm.trans[:, :states] = np.eye(states)
    hmm.trans[:, states:] = 1
    hmm.start[:], hmm.emit[:] = 2, (1, 1e-6)
    hmm.start[state], hmm.emit[state] = 1, (1, 1)
    return HMMCase(hmm, ((0, 0, 1),))


def forbidden(dice: Dice, table: str, flipped: bool, length: int = 1) -> HMMCase:
    """One zero in `table` bars a path that would otherwise be by far the best."""
    start, trans, emit = np.ones(2), np.ones((2, 2 + dice.end)), np.ones((2, 2))
    emit[0, 0] = 10.0 ** -int(0.9 * dice.decades)
    if table == "emit":
        emit[1, 1] = trans[0, 1] = trans[1, 0] = 0
    elif table == "end" and dice.end:
        trans[1, 2] = 0
    else:
        start[1] = trans[0, 1] = 0
        trans[1, 0] = table == "start"
    words = (1,) * (table in ("trans", "emit")) + (0,) * length
    order = [1, 0] if flipped else [0, 1]
    return HMMCase(Model(start, trans, emit).restricted(order, [0, 1]), (words,))


def comeback(dice: Dice, share: float, odds: float, first: int = 0) -> HMMCase:
    """One state falls behind by `share` of the decades that the precision allows, then wins.

    The states never change, and each prefers its own word by `odds` to 1.
    """
    steps = max(int(share * dice.decades / math.log10(odds)), 1)
    trans = np.column_stack([np.eye(2), np.ones((2, int(dice.end)))])
    emit = np.array([[1, 1 / odds], [1 / odds, 1]]) if odds > 1e3 else 1 + (odds - 1) * np.eye(2)
    words = (first,) * steps + (1 - first,) * (steps + dice.between(1, 3))
    return HMMCase(Model(dice.weights(2, most=2), trans, emit), (words,))


def rescued(dice: Dice, share: float) -> HMMCase:
    """The leading state cannot say the first or the last word, so only the other one counts."""
    steps, hmm = int(share * dice.decades / 2), model(dice, 2, 2)
    hmm.trans[:, :2] = np.eye(2)
    hmm.trans[:, 2:] = 1
    hmm.emit[:] = dice.shuffled([[1, 0], [1, 99]])
    return HMMCase(hmm, (((0,) * steps + (1,))[:: dice.pick((1, -1))],))


def endless(dice: Dice) -> HMMCase:
    """Equal factors, so many that adding up their logarithms in float32 loses digits."""
    return with_text(dice, model(dice, 2, 3, most=1), 20_000)


def improbable(dice: Dice) -> HMMCase:
    """A few rare words, whose product underflows as that of a long sentence does."""
    hmm = model(dice, 2, 2)
    hmm.emit[:, 1] *= 10.0 ** -(dice.decades // 5)
    return HMMCase(hmm, (tuple(dice.shuffled([0] + [1] * 9)), (0, 0)))


def settled(dice: Dice) -> HMMCase:
    """Parameters that are a fixed point of EM, or a hair away from one."""
    hmm = model(dice, 2, 2, most=1)
    hmm.trans[:, 2:] = 2
    hmm.emit[:] += dice.pick((0, 1e-4, 1e-7, 1e-10)) * dice.weights(2, 2)
    return HMMCase(hmm, ((0, 1), (1, 0)))


def lookalikes(dice: Dice) -> HMMCase:
    """Different sentences with the same digits, words, sum or low bytes."""
    text = (1, 11), (11, 1), (1, 1, 1), (2, 1, 0), (2, 10), (257, 11)
    return HMMCase(model(dice, 2, 258), text)


def twins(dice: Dice, order: int) -> HMMCase:
    """Two long sentences that differ only in the middle, under a model that never varies."""
    hmm = Model(np.ones(2), 1 + np.eye(2, 2 + dice.end), 1 + 2 * np.eye(2, 3))
    return HMMCase(hmm, tuple((0, 1) * 255 + (word,) + (2, 0) * 255 for word in (0, 1))[::order])


def almost_independent(dice: Dice) -> HMMCase:
    """The rows of `trans` differ only in tiny entries, which the text cannot avoid."""
    trans = np.ones((2, 2 + dice.end))
    trans[:, 1] = dice.tiny() * np.array([1, 3])
    return HMMCase(Model(np.ones(2), trans, np.eye(2)), ((0, 1, 1),))


def medium(dice: Dice) -> HMMCase:
    lengths = [dice.between(10, 40), *(dice.between(1, 20) for _ in range(dice.between(0, 5)))]
    return sized(dice, *lengths, states=dice.between(2, 8), words=dice.between(2, 16))
