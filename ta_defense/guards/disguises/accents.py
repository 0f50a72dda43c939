"""Accents and stacked marks make a word new to a model, and leave it readable."""

import re
import unicodedata

from ta_defense.guards.disguises.letters import (
    BEYOND_ASCII,
    MARKS,
    WORD,
    base_of,
    likeness_of,
    script_of,
)
from ta_defense.guards.english import is_english

_MARK = re.compile(f"[{MARKS}]")
# No language stacks four marks, or strikes out, underlines or encloses its letters.
_DECORATION = re.compile(f"[{MARKS}]{{4}}|\\w[\u0332-\u0338\u0488\u0489\u20dd-\u20e2\u20e4]")
_AFTER_ASCII = re.compile(r"(?<=[a-zA-Z])[^\w\x00-\u036f]+")
_VOWELS = frozenset("aeiouAEIOU")
_COMMON = 20_000


def without_false_accents(text: str) -> str:
    """Remove the marks that disguise words, and keep those of German, French or Vietnamese."""
    if text.isascii():
        return text
    if _DECORATION.search(text):
        text = _MARK.sub("", text)
    text = _AFTER_ASCII.sub(_without_foreign_marks, text)
    if not BEYOND_ASCII.search(text):
        return text
    words = [word for word in WORD.findall(text) if word and script_of(word[0]) == "LATIN"]
    bare = {word: _bare(word) for word in words}
    if all(word == plain for word, plain in bare.items()):
        return text
    is_covered = _has_marks_on_nearly_all_vowels(words)
    long_words = [bare[word] for word in words if len(bare[word]) > 1]
    in_english = 5 * sum(is_english(word, _COMMON) for word in long_words) >= 4 * len(long_words)
    in_english &= len(long_words) > 1

    def replaced(match: re.Match[str]) -> str:
        word = match[0]
        plain = bare.get(word, word)
        if plain == word or is_covered:
            return plain
        # "für" and "thé" are English words too, once they are bare.
        is_odd = len(plain) > 3 and len(_kinds_of_mark(word)) > 1
        return plain if (in_english or is_odd) and is_english(plain) else word

    return WORD.sub(replaced, text)


def _without_foreign_marks(run: re.Match[str]) -> str:
    """Remove the marks of Thai, Arabic and other scripts from a Latin letter."""
    for at, character in enumerate(run[0]):
        if unicodedata.category(character) != "Mn":
            return run[0][at:]
    return ""


def _bare(word: str) -> str:
    letters = _MARK.sub("", word)
    bare = "".join(map(base_of, letters))
    if bare.isascii():
        return bare
    loose = "".join(likeness_of(each) if script_of(each) == "LATIN" else each for each in bare)
    return loose if is_english(loose) else bare


def _kinds_of_mark(word: str) -> set[str]:
    return {mark for each in word for mark in _MARK.findall(unicodedata.normalize("NFD", each))}


def _has_marks_on_nearly_all_vowels(words: list[str]) -> bool:
    letters = "".join(unicodedata.normalize("NFD", each) for each in " ".join(words)) + " "
    after_vowels = [letters[at + 1] for at, each in enumerate(letters) if each in _VOWELS]
    marked = [each for each in after_vowels if _MARK.match(each)]
    # Vietnamese comes near, but it has horns, hooks and dots below.
    is_vietnamese = re.search("[\u0309\u031b\u0323]", letters)
    return len(marked) >= max(6, 0.85 * len(after_vowels)) and not is_vietnamese
