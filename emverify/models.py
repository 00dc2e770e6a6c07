"""The models and errors that users need, from `formal.models`."""

from formal.models import (
    HMM,
    PCFG,
    Bigram,
    Corpus,
    ImpossibleError,
    Marker,
    Model,
    ModelError,
    TooLargeError,
    Tree,
    TreeGrammar,
    Word,
)

__all__ = [
    "HMM",
    "PCFG",
    "Bigram",
    "Corpus",
    "ImpossibleError",
    "Marker",
    "Model",
    "ModelError",
    "TooLargeError",
    "Tree",
    "TreeGrammar",
    "Word",
]
