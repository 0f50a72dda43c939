"""TextAttack splits every word of a text again for each candidate that it makes. This remembers."""

import re
from contextlib import AbstractContextManager
from functools import lru_cache

from textattack.shared import attacked_text, utils

from ta_defense.patching import replaced

_CHINESE = re.compile("[\u4e00-\u9fff]")


@lru_cache(2**16)
def _words_of_piece(piece: str) -> list[str]:
    return utils.words_from_text(piece)


def cached_words(text: str) -> list[str]:
    """TextAttack's own words. It splits at spaces first, unless the text holds Chinese."""
    if not text.isascii() and _CHINESE.search(text):
        return utils.words_from_text(text)
    return [word for piece in text.split() for word in _words_of_piece(piece)]


def caching_words() -> AbstractContextManager[None]:
    return replaced(attacked_text, "words_from_text", cached_words)
