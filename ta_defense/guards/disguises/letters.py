"""These functions say which Latin letter a character is built on, or is drawn like."""

import json
import re
import unicodedata
from functools import cache, lru_cache
from importlib.resources import files

MARKS = "\u0300-\u036f\u0488\u0489\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20e2\u20e4-\u20ff\ufe20-\ufe2f"
"""The combining marks that belong to no one script, less the one that makes a keycap emoji."""
_UNSPACED = "\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uffdc\U00020000-\U0003ffff"
_LETTER = rf"[^\W_{_UNSPACED}]"
WORD = re.compile(rf"(?:https?://|www\.)\S+|({_LETTER}(?:{_LETTER}|[{MARKS}])*+)")
"""This matches a link, or a word as its first group."""
BEYOND_ASCII = re.compile(rf"[^\W\x00-\x7f]|[{MARKS}]")
"""Where this is not found, every word is ASCII, though the text may have signs such as £."""
_CODE_PAGES = {"CYRILLIC": "cp1251", "GREEK": "cp1253"}
_LATIN_NAME = re.compile(
    r"LATIN (?:SMALL |CAPITAL )?LETTER (?:SMALL CAPITAL |DOTLESS |OPEN |SCRIPT )?([A-Z])"
    r"(?: WITH .*| BAR)?"
)


@lru_cache(2**14)
def script_of(character: str) -> str:
    """Return the first word of a letter's name, such as `CYRILLIC`. A digit or a mark has none."""
    return unicodedata.name(character, "?").split()[0] if character.isalpha() else ""


@lru_cache(2**14)
def base_of(character: str) -> str:
    """Return the ASCII letter that a Latin one is built on, as "o" for "ø", or else the same."""
    named = _LATIN_NAME.fullmatch(unicodedata.name(character, ""))
    if not named:
        return character
    return named[1] if character.isupper() else named[1].lower()


@cache
def _confusables() -> dict[str, list[str]]:
    """Read Unicode's confusables (UTS #39), in which each pair is listed both ways."""
    table = json.loads((files("confusable_homoglyphs") / "confusables.json").read_bytes())
    # The table wraps right-to-left letters in direction marks.
    return {
        character.strip("\u200e"): [each["c"].strip("\u200e") for each in alike]
        for character, alike in table.items()
    }


@lru_cache(2**14)
def twin_of(character: str) -> str:
    """Return the ASCII letter that a character is drawn like, or nothing."""
    if character.isascii():
        return character
    for other in _confusables().get(character, ()):
        if other == "rn":  # Unicode's prototype for all that looks like "m".
            return "m"
        if len(other) == 1 and other.isascii() and other.isalpha():
            if not character.isupper():
                return other.lower()
            return "I" if other == "l" else other
    return ""


@lru_cache(2**14)
def likeness_of(character: str) -> str:
    """Return the ASCII letter that a character could be read as, or else the same character.

    This is looser than `twin_of`. It allows accents, and small letters that are shaped as capitals.
    """
    bare = unicodedata.normalize("NFD", character)[0]
    if twin := twin_of(character) or twin_of(bare):
        return twin
    bases = [base_of(other[0]) for other in (bare, *_confusables().get(bare, ()))]
    bases.append(twin_of(bare.upper()[0]).lower())
    return next((base for base in bases if base.isascii() and base.isalpha()), character)


@cache
def twins_in(script: str) -> dict[str, str]:
    """Map ASCII letters to their twins in the Russian or the Greek alphabet."""
    letters = bytes(range(0xC0, 0x100)).decode(_CODE_PAGES.get(script, "ascii"), errors="ignore")
    return {twin_of(each): each for each in letters if twin_of(each)}
