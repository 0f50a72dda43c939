"""Unicode has bold, circled, full-width and other copies of the Latin letters."""

import re
import unicodedata
from functools import lru_cache

_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)} | {0x3000: 0x20}
_FULL_WIDTH_RUN = re.compile("[\uff01-\uff5e\u3000]+")
_FULL_WIDTH_LETTER = re.compile("[\uff21-\uff3a\uff41-\uff5a]")
_EAST_ASIAN = re.compile("[\u3001-\u9fff\uac00-\ud7af]")
_STYLED_NAME = re.compile(
    r"(?:LATIN LETTER SMALL CAPITAL|(?:NEGATIVE |PARENTHESIZED |CIRCLED |SQUARED )+"
    r"LATIN (CAPITAL|SMALL) LETTER) ([A-Z])"
)
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
# Two regional indicators make a flag. One alone is drawn as a letter.
_LONE_INDICATOR = re.compile("(?<![{0}])[{0}](?![{0}])".format("\U0001f1e6-\U0001f1ff"))


def in_plain_letters(text: str) -> str:
    """Write styled letters as plain ones. Signs such as ², ™ and Chinese commas stay."""
    is_east_asian = bool(_EAST_ASIAN.search(text))

    def narrowed(run: re.Match[str]) -> str:
        is_honest = is_east_asian and not _FULL_WIDTH_LETTER.search(run[0])
        return run[0] if is_honest else run[0].translate(_FULL_WIDTH)

    text = _FULL_WIDTH_RUN.sub(narrowed, text)
    text = _LONE_INDICATOR.sub(lambda sign: chr(ord(sign[0]) - 0x1F1E6 + ord("A")), text)

    def plain(match: re.Match[str]) -> str:
        character, at = match[0], match.start()
        letter = _plain(character)
        if letter == character or unicodedata.name(character).startswith("MATHEMATICAL"):
            return letter
        # By itself it is an emoji, a unit or the end of "1º".
        neighbours = text[at - 1 : at] + text[at + 1 : at + 2]
        is_in_a_word = any(_plain(each).isalpha() and _plain(each).isascii() for each in neighbours)
        return letter if is_in_a_word or _is_among_styled(text, at) else character

    return _NOT_ASCII.sub(plain, text)


def _is_among_styled(text: str, at: int) -> bool:
    """Say whether a styled letter stands just beyond a space or a mark, on either side."""
    return any(_plain(each) != each for each in text[max(at - 2, 0) : at] + text[at + 1 : at + 3])


@lru_cache(2**14)
def _plain(character: str) -> str:
    name = unicodedata.name(character, "")
    if named := _STYLED_NAME.fullmatch(name):
        return named[2] if named[1] == "CAPITAL" else named[2].lower()
    folded = unicodedata.normalize("NFKC", character)
    if name.startswith("MATHEMATICAL") and folded.isalnum():
        return folded
    is_letter = character.isalpha() and "ORDINAL" not in name
    return folded if is_letter and folded.isascii() and folded.isalpha() else character
