"""Spaces or dots between its letters hide a word from a tokenizer."""

import re
import string

from ta_defense.guards.disguises.leetspeak import without_leetspeak
from ta_defense.guards.english import english_words, is_english
from ta_defense.guards.splitting import likeliest_words

_LETTER = r"[^\W\d_\u0530-\U0010ffff]"
_ALONE = rf"{_LETTER}(?![^\W_])"
_SIGN_ALONE = r"[a-zA-Z0-9](?![^\W_])"
_START = r"(?:https?://|www\.)\S+|(?<![^\W_])"
_DOTTED = re.compile(rf"{_START}{_ALONE}( ?[^\w\s,'\u2019] ?|_){_ALONE}(?:\1{_ALONE})*+")
_SPACED = re.compile(rf"{_START}{_ALONE}(  |\s){_ALONE}(?:\1{_ALONE})*+")
# This run may change its separator, and may be in leetspeak.
_MIXED = re.compile(rf"{_START}{_SIGN_ALONE}(?:([^\w\n]|_|[^\w\s] | [^\w\s] ){_SIGN_ALONE}){{3,}}+")
_THREE_ALONE = re.compile(r"(?<![^\W_])[^\W_](?:[\W_]{1,3}[^\W_](?![^\W_])){2}")
_WIDE_GAP = re.compile(r"(?<=\S) {2,3}(?=\S)")
_LONGER_THAN_MOST_WORDS = 14


def with_letters_joined(text: str) -> str:
    """Join "f r e e" and "f.r.e.e". Initials, and lists such as "a b c", stay."""
    if not _THREE_ALONE.search(text):
        return text
    return _MIXED.sub(_as_one_word, _joined(_joined(text, _DOTTED), _SPACED))


def _as_one_word(run: re.Match[str]) -> str:
    word = without_leetspeak("".join(filter(str.isalnum, run[0])))
    return word if run[1] and is_english(word) else run[0]


def _joined(text: str, runs: re.Pattern[str]) -> str:
    # One run that is surely a disguise tells on the shorter ones with the same separator.
    separators = {run[1] for run in runs.finditer(text) if run[1] and _is_a_disguise(run)}
    if not separators:
        return text
    has_word_gaps = runs is _DOTTED or bool(_WIDE_GAP.search(text))

    def replaced(run: re.Match[str]) -> str:
        if run[1] not in separators:
            return run[0]
        letters = _letters(run)
        may_be_one_word = len(letters) < _LONGER_THAN_MOST_WORDS
        if (may_be_one_word and has_word_gaps) or is_english(letters) or not letters.isascii():
            return letters
        words = likeliest_words(letters, english_words())
        return letters if may_be_one_word and not all(map(is_english, words)) else " ".join(words)

    text = runs.sub(replaced, text)
    return _WIDE_GAP.sub(" ", text) if " " in separators else text


def _letters(run: re.Match[str]) -> str:
    return "".join(filter(str.isalpha, run[0]))


def _is_a_word(run: re.Match[str]) -> bool:
    letters = _letters(run)
    is_initials = len(letters) == 3 and letters.isupper() and run[1].startswith(".")
    rarest = 5_000 if len(letters) == 3 else None
    return len(letters) >= 3 and not is_initials and is_english(letters, rarest)


def _is_a_disguise(run: re.Match[str]) -> bool:
    letters = _letters(run).lower()
    is_a_list = letters in string.ascii_lowercase or len(set(letters)) == 1
    is_a_formula = run[1].strip() in ("+", "=", "<", ">")
    return not is_a_list and (_is_a_word(run) or (len(letters) >= 6 and not is_a_formula))
