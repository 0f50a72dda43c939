"""NLTK data, word vectors, synonyms and helper models: fetched once by `setup`, then offline."""

from ta_defense.resources.nltk_data import nltk_folder, use_nltk_data
from ta_defense.resources.prepare import setup
from ta_defense.resources.profiles import active_profile, is_ready
from ta_defense.resources.vectors import WordVectors, word_vectors

__all__ = [
    "WordVectors",
    "active_profile",
    "is_ready",
    "nltk_folder",
    "setup",
    "use_nltk_data",
    "word_vectors",
]
