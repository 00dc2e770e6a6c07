"""The definitions as plain data, shared by both layers. Nothing here does inference."""

from formal.models.bigram import Bigram
from formal.models.corpus import Corpus
from formal.models.errors import ImpossibleError, ModelError, TooLargeError
from formal.models.events import Event, Events
from formal.models.grammar import Rule, TreeGrammar
from formal.models.hmm import HMM
from formal.models.labels import BOUNDARY, Marker, Word
from formal.models.model import Model
from formal.models.pcfg import PCFG
from formal.models.results import Best, Trellis
from formal.models.table import Parameters, Table
from formal.models.trees import ParseTree, Tree

__all__ = [
    "BOUNDARY",
    "HMM",
    "PCFG",
    "Best",
    "Bigram",
    "Corpus",
    "Event",
    "Events",
    "ImpossibleError",
    "Marker",
    "Model",
    "ModelError",
    "Parameters",
    "ParseTree",
    "Rule",
    "Table",
    "TooLargeError",
    "Tree",
    "TreeGrammar",
    "Trellis",
    "Word",
]
