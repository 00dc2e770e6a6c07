"""NLTK's `best_path`, which its tagger uses, and which works in float32."""

from typing import Any

from emverify.libraries.nltk import tagger

CONVENTIONS = {"dtype": "float32"}


def hmm_viterbi(start: Any, trans: Any, emit: Any, obs: Any) -> Any:
    return tagger(start, trans, emit).best_path(obs.tolist())
