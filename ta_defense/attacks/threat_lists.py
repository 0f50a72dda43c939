"""A named threat is filled here with the data that the attacks have today."""

from functools import cache
from types import SimpleNamespace

import numpy as np

from ta_defense.attacks.build import build_attack
from ta_defense.certificates.reach import Changes
from ta_defense.certificates.word_list import Section, WordList
from ta_defense.certificates.wordnet_list import wordnet_list
from ta_defense.certificates.words import words_of
from ta_defense.threats.named import SYNONYMS, TYPOS, NamedThreat
from ta_defense.threats.words import stop_words

_ROUNDING = 1e-3
"""A neighbour this far under TextFooler's least cosine is listed too."""


def changes_of(threat: NamedThreat, profile: str) -> Changes:
    lists = {source: word_list(source, profile) for source in threat.sources if source != TYPOS}
    return Changes(TYPOS in threat.sources, stop_words(), lists, threat.any_words)


def word_list(source: str, profile: str) -> WordList:
    return wordnet_list() if source == SYNONYMS else _neighbour_list(profile)


@cache
def _neighbour_list(profile: str) -> WordList:
    """Return every swap that TextFooler can make, before its checks of grammar and meaning."""
    from textattack.constraints.pre_transformation import StopwordModification
    from textattack.constraints.semantics import WordEmbeddingDistance

    attack = build_attack("textfooler", SimpleNamespace(model=None), profile)
    parts = {
        type(each): each for each in attack.pre_transformation_constraints + attack.constraints
    }
    least = parts[WordEmbeddingDistance].min_cos_sim - _ROUNDING
    embedding, most = attack.transformation.embedding, attack.transformation.max_candidates
    vectors = np.asarray(embedding.embedding_matrix)
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    replacements = {}
    for word, row in embedding._word2index.items():
        rows, listed = embedding.nearest_neighbours(row, most), []
        for other, cosine in zip(rows, vectors[rows] @ vectors[row], strict=True):
            neighbour = embedding.index2word(other)
            if cosine >= least:
                listed.append(neighbour)
            listed += _unchecked_forms(neighbour)
        if listed:
            replacements[word] = "\t".join(listed)
    fixed = frozenset(parts[StopwordModification].stopwords)
    return WordList([Section(replacements, [])], fixed)


@cache
def _unchecked_forms(word: str) -> list[str]:
    """List the forms in which TextAttack would not know the word again, and so lets it through."""
    forms = dict.fromkeys([word, word.lower(), word.upper(), word.capitalize()])
    if word.isascii():
        return [] if words_of(word) == [word.lower()] else [word]
    return list(forms)
