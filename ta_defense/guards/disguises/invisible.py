"""Invisible characters split a word for a tokenizer, and not for a reader."""

import re
import unicodedata

from ta_defense.guards.disguises.direction import is_right_to_left
from ta_defense.guards.english import is_english

# These are the controls, and Unicode's default ignorables other than tags and selectors.
# The seven controls that are left out are Windows' quotes and dashes in a misread file.
_INVISIBLE = (
    "\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x90\x98-\x9f\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f"
    "\u200a-\u200f\u202a-\u202e\u2060-\u206f\ufeff\ufff0-\ufffb\U00013430-\U0001343f"
    "\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0080-\U000e00ff\U000e01f0-\U000e0fff"
)
_RUN = re.compile(f"[{_INVISIBLE}]+")
_SPLIT_WORD = re.compile(f"(?<![a-zA-Z])[a-zA-Z]++(?:[{_INVISIBLE}]++[a-zA-Z]++)++")
_BLANKS = re.compile("(?<![\u2801-\u28ff])[\u2800\u3164\uffa0]")
_JOINER = "\N{ZERO WIDTH JOINER}"
# From Hebrew to the scripts of South-East Asia, joiners and breaks are part of spelling.
_SHAPED_SCRIPT = re.compile("[\u0590-\u109f\u1780-\u1cff\ua800-\uab2f\ufb1d-\ufdff\ufe70-\ufefc]")
_SHAPING = re.compile("[\u180b-\u180f\u200b-\u200d]{1,2}")
_DIRECTIONS = re.compile("[\u061c\u200e\u200f\u202a-\u202c\u2066-\u2069]+")


def without_invisibles(text: str) -> str:
    """Remove invisible characters, but for those that emoji and some scripts need."""
    text = _BLANKS.sub(" ", text)
    if not _RUN.search(text):
        return text
    text = _SPLIT_WORD.sub(_word_or_words, text)
    has_two_directions = any(map(is_right_to_left, set(text)))

    def kept(run: re.Match[str]) -> str:
        before, after = text[run.start() - 1 : run.start()], text[run.end() : run.end() + 1]
        if _DIRECTIONS.fullmatch(run[0]):
            return run[0] if has_two_directions else ""
        if _SHAPING.fullmatch(run[0]) and _SHAPED_SCRIPT.match(before):
            return run[0]
        return run[0] if run[0] == _JOINER and _is_emoji(before) and _is_emoji(after) else ""

    return _RUN.sub(kept, text)


def _word_or_words(match: re.Match[str]) -> str:
    """Join the pieces, unless they are words and the invisible characters stood for spaces."""
    pieces = _RUN.split(match[0])
    whole = "".join(pieces)
    words = sum(len(piece) for piece in pieces if len(piece) > 1 and is_english(piece))
    are_words = 4 * words >= 3 * len(whole) and not is_english(whole)
    return " ".join(pieces) if are_words and "\N{SOFT HYPHEN}" not in match[0] else whole


def _is_emoji(character: str) -> bool:
    # An emoji that is newer than Python's tables has no category yet.
    categories = ("So", "Sk", "Sm", "Cn")
    if character.isascii():
        return False
    return character == "\ufe0f" or unicodedata.category(character) in categories
