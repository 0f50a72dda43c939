"""TextAttack's WordNet swap, without the network and in a fixed order."""

from textattack.transformations import WordSwapWordNet


class OfflineWordSwapWordNet(WordSwapWordNet):
    def __init__(self) -> None:
        # The stock constructor asks NLTK's server for other languages' wordnets, every time.
        self.language = "eng"

    def _get_replacement_words(self, word: str) -> list[str]:
        # The stock order is a set's, which breaks ties differently in every process.
        return sorted(super()._get_replacement_words(word))
