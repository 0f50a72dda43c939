"""Tag characters and variation selectors hide text from a person, and not from a language model."""

import re

from ta_defense.guards.english import is_english

_TAGS = "\U000e0000-\U000e007f"
_SELECTORS = "\ufe00-\ufe0f\U000e0100-\U000e01ef"
HIDDEN = f"{_TAGS}{_SELECTORS}"
"""The characters that can carry hidden text, as ranges for a regular expression."""
_IDEOGRAPHS = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_AS_TAGS = {code: code + 0xE0000 for code in range(128)}
# Other flags than these three are not drawn, and a row of made-up ones could spell anything.
_FLAGS = "|".join(f"{code}\x7f".translate(_AS_TAGS) for code in ("gbeng", "gbsct", "gbwls"))
_HONEST = (
    f"(?<=\N{WAVING BLACK FLAG})(?:{_FLAGS})"
    f"|(?<=[^\\x00-\\x7f{HIDDEN}])(?<![^\\W\u2139])[\ufe00\ufe0e\ufe0f](?![{_SELECTORS}])"
    "|(?<=[0-9#*])\ufe0f(?=\u20e3)"
    f"|(?<=[{_IDEOGRAPHS}])[\ufe00-\ufe02\U000e0100-\U000e011f](?![{_SELECTORS}])"
)
_RUN = re.compile(f"{_HONEST}|([{HIDDEN}]+)")
_ANY = re.compile(f"[{HIDDEN}]")
_WORD = re.compile(f"[a-zA-Z{HIDDEN}]+")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")

# More hidden characters than this could push the visible text past a model's limit.
_MOST_IN_PLACE = 300
_SHORTEST_IN_PLACE = 3


def hides_text(text: str) -> bool:
    """Say whether a text has tags or selectors that no emoji, flag or ideograph needs."""
    return bool(_ANY.search(text)) and any(run[1] for run in _RUN.finditer(text))


def with_hidden_text(text: str, decodes: bool) -> str:
    """Decode hidden text, or else remove it. Emoji, flags and variants of ideographs stay.

    A hidden passage is written where it was. Scraps, and whatever is inside a visible word, are
    put together after the text, so that they spoil neither the visible words nor each other.
    """
    if not _ANY.search(text):
        return text
    if not decodes:
        return _RUN.sub(lambda run: "" if run[1] else run[0], text)
    text = _WORD.sub(_completed, text)
    is_short = len(_ANY.findall(text)) <= _MOST_IN_PLACE
    moved = bytearray()

    def replaced(run: re.Match[str]) -> str:
        if not run[1]:
            return run[0]
        before, after = text[run.start() - 1 : run.start()], text[run.end() : run.end() + 1]
        is_apart = not before.isalpha() and not after.isalpha()
        if is_short and is_apart and len(run[1]) >= _SHORTEST_IN_PLACE:
            # A space parts the passage from the emoji that carried it.
            return ("" if before.isascii() else " ") + _decoded(_bytes(run[1]))
        moved.extend(_bytes(run[1]))
        return ""

    visible = _RUN.sub(replaced, text)
    return " ".join(filter(None, [visible, _decoded(bytes(moved))]))


def _completed(word: re.Match[str]) -> str:
    """Write out a word of which only some letters are hidden."""
    visible = _ANY.sub("", word[0])
    if visible in ("", word[0]) or is_english(visible):
        return word[0]
    whole = _decoded(_bytes(word[0]))
    return whole if is_english(whole) else word[0]


def _bytes(characters: str) -> bytes:
    return bytes(_byte(ord(character)) for character in characters)


def _byte(code: int) -> int:
    """Decode a character. The 256 selectors are the bytes in order, and a tag is its ASCII."""
    return code - 0xE0100 + 16 if code >= 0xE0100 else code & 0x7F


def _decoded(hidden: bytes) -> str:
    return _CONTROLS.sub("", hidden.decode(errors="ignore"))
