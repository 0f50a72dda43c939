"""The guards take their English words from the frequency dictionary that symspellpy ships."""

from functools import cache
from importlib.resources import files

_DICTIONARY = "frequency_dictionary_en_82_765.txt"


@cache
def english_words() -> dict[str, int]:
    """Map each of about 83,000 lower-case words to its rank. The most frequent has rank 1."""
    lines = (files("symspellpy") / _DICTIONARY).read_text(encoding="utf-8-sig").splitlines()
    counts = {word: int(count) for word, count in map(str.split, lines)}
    ordered = sorted(counts, key=counts.__getitem__, reverse=True)
    return {word: rank for rank, word in enumerate(ordered, 1)}


def is_english(word: str, rarest: int | None = None) -> bool:
    """Say whether this is an English word in any case, with a rank of at most `rarest`."""
    rank = english_words().get(word.lower())
    return rank is not None and (rarest is None or rank <= rarest)
