"""Leetspeak writes digits and signs for the letters that they resemble."""

import re
from functools import lru_cache
from itertools import product

from ta_defense.guards.english import english_words, is_english
from ta_defense.guards.verbatim import VERBATIM

_SIGN = r"(?:[^\W_]|[$€¢])"
_TOKEN = re.compile(rf"{VERBATIM}|({_SIGN}(?:{_SIGN}|[@!|](?={_SIGN}))*+)")
_SUSPECT = re.compile(r"[a-zA-Z][0-9$€¢@!|]|[0-9$€¢][a-zA-Z]")
_READINGS = {"1": "il", "|": "li", "!": "i"} | dict(zip("4@3€05$789¢", "aaeeosstbgc", strict=True))
_VOWELS = str.maketrans("4310", "aeio")
_ONLY_VOWELS_CHANGED = re.compile(r"(?:[^\W\d_aeioAEIO]|[4310])+")
_DIGIT_INSIDE = re.compile(r"[a-z][4310]+[a-z]")
_QUANTITY = re.compile(r"\$?\d+[a-zA-Z]{1,2}")
_LONGEST = 24
_MOST_AMBIGUOUS = 4


def without_leetspeak(text: str) -> str:
    """Read "fr33" as "free". Numbers, "4th", "mp3", product codes and links stay."""
    if not _SUSPECT.search(text):
        return text
    tokens = [token for token in _TOKEN.findall(text) if token]
    suspects = [token for token in tokens if len(token) <= _LONGEST and _SUSPECT.search(token)]
    sure = {token for token in suspects if _is_surely_a_word(token)}
    # Without a dictionary, a text in another language shows itself by digits where its vowels were.
    vowelless = {each for each in suspects if _has_digits_for_vowels(each)}
    shaped = {each for each in vowelless if _DIGIT_INSIDE.search(each)}
    is_disguised = len(sure) >= 2 or len(shaped) >= 3 or (sure and 2 * len(suspects) > len(tokens))
    readings = {token: _reading(token) for token in (suspects if is_disguised else sure)}
    if is_disguised:
        for token in vowelless:
            if not readings[token] and not _QUANTITY.fullmatch(token):
                readings[token] = token.lower().translate(_VOWELS)
    if not any(readings.values()):
        return text
    return _TOKEN.sub(lambda match: _cased(match[0], readings.get(match[1], "")), text)


def _has_digits_for_vowels(token: str) -> bool:
    return len(token) >= 3 and bool(_ONLY_VOWELS_CHANGED.fullmatch(token))


def _is_surely_a_word(token: str) -> bool:
    letters = sum(map(str.isalpha, token))
    if letters < 2 or len(token) > 2 * letters + 1 or _QUANTITY.fullmatch(token):
        return False
    if token[-1] in "15789" and is_english(token[:-1]):  # As in "Power5".
        return False
    word = _reading(token)
    return bool(word) and english_words()[word] <= (3_000 if len(word) == 3 else 50_000)


@lru_cache(2**16)
def _reading(token: str) -> str:
    """Return the most frequent English word that a token can spell, or nothing."""
    options = [_READINGS.get(character, character) for character in token.lower()]
    if sum(len(each) > 1 for each in options) > _MOST_AMBIGUOUS:
        return ""
    ranks = english_words()
    words = [word for word in map("".join, product(*options)) if word in ranks]
    best = min(words, key=ranks.__getitem__, default="")
    # "4nd" and "0ut" are words, but "50s" and "10g" are quantities.
    rarest = 60 if len(token) < 3 else 3_000 if _QUANTITY.fullmatch(token) else None
    return best if is_english(best, rarest) else ""


def _cased(token: str, word: str) -> str:
    if len(word) != len(token):
        return token
    if token.isupper() and sum(map(str.isalpha, token)) > 1:
        return word.upper()
    return "".join(old if old.isalpha() else new for old, new in zip(token, word, strict=True))
