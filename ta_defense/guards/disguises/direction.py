"""Unicode's direction controls make a screen show characters in another order than the stored."""

import re
import unicodedata
from itertools import groupby
from typing import NamedTuple

from ta_defense.guards.english import is_english

_LRE, _RLE, _PDF, _LRO, _RLO = "\u202a\u202b\u202c\u202d\u202e"
_LRI, _RLI, _FSI, _PDI = "\u2066\u2067\u2068\u2069"
_CONTROL = re.compile("[\u202a-\u202e\u2066-\u2069]")
_CHARACTER = re.compile(".[\u0300-\u036f]*", re.DOTALL)
_PARAGRAPH = re.compile("[^\n\r\x1c-\x1e\x85\u2029]+")
_WORD = re.compile("[a-zA-Z]{3,}")
_DEEPEST = 125  # As in Unicode's algorithm.


class _Scope(NamedTuple):
    level: int
    """An odd level runs from right to left."""
    opener: str


def in_shown_order(text: str) -> str:
    """Put each line in the order in which it is shown, unless it reads better as it is stored."""
    if not _CONTROL.search(text):
        return text
    return _PARAGRAPH.sub(lambda line: _readable(line[0]), text)


def is_right_to_left(character: str) -> bool:
    return unicodedata.bidirectional(character) in ("R", "AL") and character.isalpha()


def _readable(line: str) -> str:
    """Choose a line's shown order, or its stored one if that has more English in it.

    A language model reads the stored order, so an override must not make us garble that.
    """
    if _RLO not in line and any(map(is_right_to_left, line)):
        return line  # Arabic and Hebrew have honest uses for the controls.
    shown, stored = _shown(line), _CONTROL.sub("", line)
    if shown == stored or _letters_in_english(stored) > _letters_in_english(shown):
        return stored
    return _WORD.sub(lambda word: _forwards(word[0]), shown)


def _letters_in_english(text: str) -> int:
    return sum(map(len, filter(is_english, _WORD.findall(text))))


def _forwards(word: str) -> str:
    is_backwards = len(word) > 3 and is_english(word[::-1]) and not is_english(word)
    return word[::-1] if is_backwards else word


def _shown(line: str) -> str:
    """Follow rules X1 to X8 and L2 of UAX #9, for text that runs from the left by nature."""
    placed = _with_levels(line)
    for level in range(max((each for each, _ in placed), default=0), 0, -1):
        placed = _turned_from(level, placed)
    return "".join(character for _, character in placed)


def _turned_from(level: int, placed: list[tuple[int, str]]) -> list[tuple[int, str]]:
    runs = groupby(placed, lambda each: each[0] >= level)
    return [each for is_deep, run in runs for each in (_turned(list(run)) if is_deep else run)]


def _turned(run: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """Reverse a run, unless it is of a script that is read from the right anyway."""
    from_the_right = sum(is_right_to_left(each[0]) for _, each in run if each)
    return run if 2 * from_the_right > len(run) else run[::-1]


def _with_levels(line: str) -> list[tuple[int, str]]:
    scopes, placed = [_Scope(0, "")], []
    for character in _CHARACTER.findall(line):
        level, opener = scopes[-1]
        control = character[0]
        if control in (_LRE, _RLE, _LRO, _RLO, _LRI, _RLI, _FSI):
            if control in (_LRI, _RLI, _FSI):
                placed.append((level, ""))  # It keeps neighbouring isolates apart.
            is_odd = control in (_RLE, _RLO, _RLI)
            deeper = level + 1 if level % 2 != is_odd else level + 2
            if deeper <= _DEEPEST:
                scopes.append(_Scope(deeper, control))
        elif control == _PDF:
            if opener in (_LRE, _RLE, _LRO, _RLO):
                scopes.pop()
        elif control == _PDI:
            isolates = [at for at, each in enumerate(scopes) if each.opener in (_LRI, _RLI, _FSI)]
            if isolates:
                del scopes[isolates[-1] :]
        else:
            # Only an override turns letters round.
            placed.append((level + 1 if opener in (_RLE, _RLI) else level, character))
    return placed
