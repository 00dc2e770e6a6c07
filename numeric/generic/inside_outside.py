"""The engine's three functions: the weights of a forest's events come from the table q."""

from collections.abc import Iterable

import numpy as np

from emverify.formal.models import Best, Corpus, Model, TreeGrammar
from emverify.formal.models.distributions.numbers import as_floats
from emverify.formal.models.distributions.outcomes import outcomes_among
from emverify.formal.models.distributions.points import check_points
from emverify.formal.models.events import Event
from emverify.formal.models.grammar import derivation
from emverify.numeric.distributions.weights import PointWeights
from emverify.numeric.em import Expectation, Floats
from emverify.numeric.generic.forest import NumberedForest


class ModelForest(NumberedForest):
    """A forest that knows where in a model's table each of its events is.

    The events of distributions are numbered after those of the table.
    """

    def __init__(self, model: Model, grammars: Iterable[TreeGrammar]) -> None:
        table = model.q.events
        rows, unlisted = table.rows, len(table)
        first = dict(zip(rows, table.offsets[:-1].tolist(), strict=True))
        others: dict[Event, int] = {}

        def positions(events: list[Event | None]) -> list[int]:
            found = []
            for event in events:
                if event is None:
                    found.append(-1)
                else:
                    a, b = event
                    try:
                        k = rows[b].get(a)
                    except KeyError:
                        found.append(others.setdefault(event, unlisted + 1 + len(others)))
                    else:
                        found.append(unlisted if k is None else first[b] + k)
            return found

        super().__init__(grammars, positions)
        self.listed = slice(np.searchsorted(self.events, unlisted))
        self.position = self.events[self.listed]
        self.row = np.searchsorted(table.offsets, self.position, side="right") - 1
        self.points, self.places = [], []
        for b, (numbers, points) in outcomes_among(model, others).items():
            self.points.append(np.ascontiguousarray(as_floats(points)))
            self.places.append(np.searchsorted(self.events, [others[a, b] for a in numbers]))

    def log_q(self, model: Model) -> Floats:
        """ln q(a|b) for each event. One that q does not list has probability 0."""
        logs = np.full(len(self.events), -np.inf)
        with np.errstate(divide="ignore"):
            logs[self.listed] = np.log(model.q.floats[self.position])
        if model.distributions:
            from emverify.numeric.distributions.rows import log_densities

            rows = model.distributions.values()
            for row, x, places in zip(rows, self.points, self.places, strict=True):
                logs[places] = log_densities([row], check_points([row], x, None))[0]
        return logs

    def weights(self, model: Model, log_counts: Floats) -> list[PointWeights]:
        """The weights of each distribution's points. Tied ones have the same, and go together."""
        lines = [log_counts[places] for places in self.places]
        whole, found = float(log_counts.max(initial=-np.inf)), []
        groups = [np.array(lines)] if model.tied else [line[None] for line in lines]
        for x, logs in zip(self.points, groups, strict=False):
            scales = np.nan_to_num(logs.max(axis=1, initial=-np.inf), neginf=0)
            found.append(PointWeights(x, np.exp(logs - scales[:, None]), scales, whole))
        return found

    def counts(self, model: Model, log_counts: Floats) -> tuple[Floats, Floats]:
        """The counts in the table's order, each row's divided by a scale; and ln of the scales."""
        table, log_counts = model.q.events, log_counts[self.listed]
        scales = np.full(len(table.rows), -np.inf)
        np.maximum.at(scales, self.row, log_counts)
        scales[(scales > -14) | (scales == -np.inf)] = 0  # in range as they are
        counts = np.zeros(len(table))
        with np.errstate(over="ignore"):
            counts[self.position] = np.exp(log_counts - scales[self.row])
        return counts, scales


def _forest(model: Model, corpus: Corpus) -> ModelForest:
    return ModelForest(model, map(model.H, corpus))


def log_likelihoods(model: Model, corpus: Corpus) -> Floats:
    """ln p(x) = ln β(s₀)."""
    forest = corpus.prepared_for(model, _forest)
    return forest.log_likelihoods(forest.log_q(model))


def expectation(model: Model, corpus: Corpus) -> Expectation:
    """ln p(x), and count(a,b) = Σ_x c(x) · χ_x(a,b)."""
    forest = corpus.prepared_for(model, _forest)
    logs, log_counts = forest.expectation(forest.log_q(model), corpus.float_weights)
    if log_counts is None:
        raise model.impossible(corpus, int(logs.argmin()))
    weights = forest.weights(model, log_counts) if model.distributions else []
    return Expectation(logs, *forest.counts(model, log_counts), weights=weights)


def best(model: Model, corpus: Corpus) -> Best:
    """The inside pass with max for Σ."""
    grammar = model.H(corpus.sentences[0])
    forest = ModelForest(model, [grammar])
    delta, chosen = forest.best(forest.log_q(model))
    if delta[0] == -np.inf:
        raise model.impossible(corpus, 0)
    rules = {grammar.rules[r].state: grammar.rules[r] for r in chosen.values()}
    return Best(model.tree(derivation(grammar.start, rules)), float(delta[0]))
