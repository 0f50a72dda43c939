"""This module chooses the words that word sums know. None of them is a private string."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from ta_defense.certificates.words import folded, words_and_marks, words_of
from ta_defense.models.shapes import SHAPES, shape_normalizer
from ta_defense.models.storable_words import storable_words
from ta_defense.resources import WordVectors

_MOST_PUBLIC_WORDS = 50_000
_MOST_OWN_WORDS = 20_000
_LONGEST = 30
_PARTS_OF_LINKS = ("http", "https", "www", "com")
# A count below this one would show that a single text held the word.
_LEAST_COUNT = 5


def vocabulary_of(texts: Sequence[str], public: Sequence[str]) -> dict[str, int]:
    """Return the words that may be stored, each with its count or 0, the most frequent first."""
    normalizer = shape_normalizer()  # It hides numbers, links and addresses, as in a word model.
    shapes = {shape.strip("[]") for shape in SHAPES}
    # Marks and shapes stay as neighbours, or a name in a signature would pass for a common word.
    split = [words_and_marks(normalizer.normalize_str(text)) for text in texts]
    candidates = dict.fromkeys([*_PARTS_OF_LINKS, *public[:_MOST_PUBLIC_WORDS]])
    listed = [word for word in candidates if words_of(word) == [word]]
    own = storable_words(split, listed)[len(listed) :]
    own = [word for word in own if words_of(word) == [word] and word not in shapes]
    counts = Counter(folded(word) for text in texts for word in words_of(text))
    own = sorted(own, key=lambda word: -counts[word])[:_MOST_OWN_WORDS]
    words = {folded(word) for word in (*listed, *own) if len(word) <= _LONGEST}
    shown = {word: counts[word] if counts[word] >= _LEAST_COUNT else 0 for word in words}
    return dict(sorted(shown.items(), key=lambda item: (-item[1], len(item[0]), item[0])))


def features_of(vocabulary: Mapping[str, int], vectors: WordVectors) -> np.ndarray:
    """Return each word's vector at length 1, or zeros, then how rare it is, and a constant."""
    row_of = {word: row for row, word in enumerate(vectors.words)}
    has_vector = np.array([word in row_of for word in vocabulary])
    known = np.array(vectors.matrix[[row_of[word] for word in vocabulary if word in row_of]])
    known /= np.linalg.norm(known, axis=1, keepdims=True).clip(min=1e-9)
    known -= known.mean(0)
    features = np.zeros((len(vocabulary), known.shape[1] + 2), dtype=np.float32)
    # Adam scales each axis by itself, which works best on the principal ones.
    features[has_vector, :-2] = known @ np.linalg.eigh(known.T @ known)[1]
    features[:, -2] = [0.2 / (1 + count) for count in vocabulary.values()]
    features[:, -1] = 0.03
    return features
