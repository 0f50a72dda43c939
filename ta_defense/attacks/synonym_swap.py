"""Our sources of synonyms, in the shapes that TextAttack's word swaps take."""

import numpy as np
from textattack.shared import WordEmbedding
from textattack.transformations import WordSwapWordNet

from ta_defense.resources.synonyms import Synonyms


class SynonymEmbedding(WordEmbedding):
    """Unit vectors. A dot product is quick enough to do without the stock, unbounded caches."""

    def __init__(self, synonyms: Synonyms) -> None:
        rows = {word: row for row, word in enumerate(synonyms.words)}
        super().__init__(synonyms.matrix, rows, synonyms.words, synonyms.neighbours)

    def get_cos_sim(self, a: str | int, b: str | int) -> float:
        return float(self[a] @ self[b])

    def get_mse_dist(self, a: str | int, b: str | int) -> float:
        return float(np.square(self[a] - self[b]).sum())


class OfflineWordSwapWordNet(WordSwapWordNet):
    def __init__(self) -> None:
        # The stock constructor asks NLTK's server for other languages' wordnets, every time.
        self.language = "eng"

    def _get_replacement_words(self, word: str) -> list[str]:
        # The stock order is a set's, which breaks ties differently in every process.
        return sorted(super()._get_replacement_words(word))
