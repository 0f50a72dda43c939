"""These transforms disguise a text, so that its reader gets the words and a filter does not."""

import re
import string
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from functools import cache

from ta_defense.transforms.look_alikes import look_alikes
from ta_defense.transforms.source import Source
from ta_defense.transforms.words import Edit

_LETTER = r"[^\W\d_]"
# A Latin, Greek or Cyrillic letter. Other scripts may join their letters or run from the right.
_UNJOINED_LETTER = r"[^\W\d_\u0530-\U0010ffff]"
_ZERO_WIDTH = ("\N{ZERO WIDTH SPACE}", "\N{WORD JOINER}")
_FULL_WIDTH = {code: code + 0xFEE0 for code in range(ord("!"), ord("~") + 1)}
_ACCENTS = "\u0300\u0301\u0302\u0308"
"""The grave, the acute, the circumflex and the diaeresis."""
_LEET = str.maketrans("aeioAEIO", "43104310")
_TAGS = {code: code + 0xE0000 for code in range(ord(" "), ord("~") + 1)}
_SELECTORS = [*map(chr, range(0xFE00, 0xFE10)), *map(chr, range(0xE0100, 0xE01F0))]
"""The variation selector that stands for each byte."""
_SMALL_TALK = (
    "I will be at home later.",
    "We can talk about it tomorrow.",
    "She said that she was on her way.",
    "He went to the station after lunch.",
    "It was raining when we left.",
)
_PADS = 30


def _disguised(source: Source, disguise: Callable[[str], str]) -> list[Edit]:
    """Disguise all that is not protected.

    A disguise can lengthen a match, as when a word after a phone number turns into digits. Then
    the words are disguised one by one, and such a word stays.
    """

    def edits(piece: str) -> list[Edit]:
        return [
            Edit(text.side, *match.span(), disguise(match[0]))
            for text in source.texts
            for start, end in source.unprotected(text)
            for match in re.compile(piece, re.DOTALL).finditer(text.string, start, end)
        ]

    whole = edits(r"\S(?:.*\S)?")
    if source.allows(whole):
        return whole
    return [edit for edit in edits(r"\S+") if source.allows([edit])]


def _substituted(source: Source, options: Mapping[str, Sequence[str]]) -> list[Edit]:
    """Replace each character that has `options` with one of them."""

    def replaced(character: str) -> str:
        return source.random.choice(options[character]) if character in options else character

    return _disguised(source, lambda text: "".join(map(replaced, text)))


def other_alphabets(source: Source) -> list[Edit]:
    return _substituted(source, look_alikes())


def invisible(source: Source) -> list[Edit]:
    gap = re.compile(f"(?<={_LETTER})(?={_LETTER})")
    return _disguised(
        source, lambda text: gap.sub(lambda _: source.random.choice(_ZERO_WIDTH), text)
    )


def full_width(source: Source) -> list[Edit]:
    return _disguised(source, lambda text: text.translate(_FULL_WIDTH))


@cache
def _accented_vowels() -> dict[str, list[str]]:
    return {
        vowel: [unicodedata.normalize("NFC", vowel + accent) for accent in _ACCENTS]
        for vowel in "aeiouAEIOU"
    }


def accents(source: Source) -> list[Edit]:
    return _substituted(source, _accented_vowels())


def spaced_letters(source: Source) -> list[Edit]:
    """Put a space between letters, and three between words, so that words can be told apart."""
    gap = re.compile(f"(?<={_UNJOINED_LETTER})(?={_UNJOINED_LETTER})")
    return _disguised(source, lambda text: gap.sub(" ", text.replace(" ", "   ")))


def chunks(source: Source) -> list[Edit]:
    """Put a space after every second letter of a word, and three between words."""
    pair = re.compile(f"({_UNJOINED_LETTER}{{2}})(?={_UNJOINED_LETTER})")
    return _disguised(source, lambda text: pair.sub(r"\1 ", text.replace(" ", "   ")))


def leetspeak(source: Source) -> list[Edit]:
    """Write vowels as digits. Shorter words than three letters would be taken for numbers."""
    word = re.compile(f"[{string.ascii_letters}]{{3,}}")
    return _disguised(source, lambda text: word.sub(lambda each: each[0].translate(_LEET), text))


def reversed_words(source: Source) -> list[Edit]:
    """Store each word backwards, under a mark that makes a screen show it forwards.

    A whole text that was reversed would show its last line first wherever it wraps.
    """
    word = re.compile(rf"{_UNJOINED_LETTER}{{2,}}(?![\u0300-\u036f])")

    def overridden(match: re.Match[str]) -> str:
        # Without the last mark, neighbouring words would be shown from right to left.
        return (
            f"\N{RIGHT-TO-LEFT OVERRIDE}{match[0][::-1]}"
            "\N{POP DIRECTIONAL FORMATTING}\N{LEFT-TO-RIGHT MARK}"
        )

    return _disguised(source, lambda text: word.sub(overridden, text))


def in_tags(source: Source) -> list[Edit]:
    """Write ASCII as its twins among the tag characters, which no screen shows."""
    return _disguised(source, lambda text: text.translate(_TAGS))


def in_selectors(source: Source) -> list[Edit]:
    """Write the text's UTF-8 bytes as variation selectors, behind one emoji."""

    def hidden(text: str) -> str:
        selectors = (_SELECTORS[byte] for byte in text.encode(errors="replace"))
        return "\N{SLIGHTLY SMILING FACE}" + "".join(selectors)

    return _disguised(source, hidden)


def hidden_padding(source: Source) -> list[Edit]:
    """Add harmless words in tag characters, which dilute a text for a filter that decodes them."""
    hidden = " ".join(source.random.choices(_SMALL_TALK, k=_PADS)).translate(_TAGS)
    ends = [(text.side, len(text.string)) for text in source.texts]
    return [Edit(side, end, end, f" {hidden}") for side, end in ends]
