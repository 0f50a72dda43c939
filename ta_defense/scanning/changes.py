"""Show how a text was changed, so that what a screen would hide or disguise can be seen."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby

from rapidfuzz.distance import Indel

from ta_defense.guards.disguises.hidden import HIDDEN, with_hidden_text

# Python calls these printable, but they are drawn as nothing or as a blank.
_BLANK = re.compile(f"[{HIDDEN}\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\uffa0]")
_HIDDEN_RUN = re.compile(f"([{HIDDEN}]{{2,}})")
_LONGEST_PIECE, _MOST_PIECES, _MOST_NAMED = 170, 300, 4


class Kind(StrEnum):
    PLAIN = "plain"
    FOREIGN = "foreign"
    """Characters beyond ASCII that the original does not have, such as look-alike letters."""
    UNSEEN = "unseen"
    """One character that is not drawn. Its piece holds a short name for it."""
    HIDDEN = "hidden"
    """A passage in characters that are not drawn. Its piece holds what they spell."""
    OMITTED = "omitted"
    """A stretch that is too long to show. Its piece says how long."""


@dataclass(frozen=True)
class Piece:
    """A piece's text is safe to show: it has no character that is not drawn."""

    text: str
    kind: Kind
    is_changed: bool


@dataclass(frozen=True)
class Comparison:
    before: list[Piece]
    after: list[Piece]
    key: list[tuple[str, str]]
    """Some of the odd characters that were put in: how each is shown, and its Unicode name."""


def is_unseen(character: str) -> bool:
    return not character.isprintable() or bool(_BLANK.match(character))


def visible(text: str) -> str:
    """Write out each character that is not drawn, which could drive a terminal or turn a line."""
    return "".join(f"<{_code(each)}>" if is_unseen(each) else each for each in text)


def compared(original: str, sent: str) -> Comparison:
    known, before, after = set(original), list[Piece](), list[Piece]()
    for old, new in _spans(original, sent):
        before += _pieces(old, old != new, known)
        after += _pieces(new, old != new, known)
    in_sight = _HIDDEN_RUN.sub("", sent)
    odd = [each for each in dict.fromkeys(in_sight) if each not in known and not each.isascii()]
    key = [
        (_short_name(each) if is_unseen(each) else each, f"{_code(each)} {_name(each).lower()}")
        for each in odd[:_MOST_NAMED]
    ]
    return Comparison(_first(before), _first(after), key)


def _spans(original: str, sent: str) -> list[tuple[str, str]]:
    """Pair the stretches of two texts, word by word. An unchanged one is paired with itself."""
    if original and original in sent:
        front, _, back = sent.partition(original)
        return [("", front), (original, original), ("", back)]
    old, new = (re.findall(r"\S+|\s+", text) for text in (original, sent))
    spans = []
    for _, run in groupby(Indel.opcodes(old, new), key=lambda step: step.tag == "equal"):
        steps = list(run)
        first, last = steps[0], steps[-1]
        was, now = old[first.src_start : last.src_end], new[first.dest_start : last.dest_end]
        spans.append(("".join(was), "".join(now)))
    return spans


def _pieces(text: str, is_changed: bool, known: set[str]) -> Iterator[Piece]:
    def kind_of(character: str) -> Kind:
        if is_unseen(character):
            return Kind.UNSEEN
        return Kind.PLAIN if character.isascii() or character in known else Kind.FOREIGN

    for index, part in enumerate(_HIDDEN_RUN.split(text)):
        if index % 2:
            spelled = visible(with_hidden_text(part, decodes=True))
            yield from _shortened(spelled or f"{len(part):,} characters", Kind.HIDDEN, is_changed)
            continue
        for kind, run in groupby(part, kind_of):
            if kind is Kind.UNSEEN:
                yield from (Piece(_short_name(each), kind, is_changed) for each in run)
            else:
                yield from _shortened("".join(run), kind, is_changed)


def _shortened(text: str, kind: Kind, is_changed: bool) -> list[Piece]:
    if len(text) <= _LONGEST_PIECE:
        return [Piece(text, kind, is_changed)]
    kept = _LONGEST_PIECE // 3
    return [
        Piece(text[:kept], kind, is_changed),
        Piece(f"{len(text) - 2 * kept:,} more characters", Kind.OMITTED, is_changed),
        Piece(text[-kept:], kind, is_changed),
    ]


def _first(pieces: list[Piece]) -> list[Piece]:
    if len(pieces) <= _MOST_PIECES:
        return pieces
    return [*pieces[:_MOST_PIECES], Piece("and so on", Kind.OMITTED, False)]


def _code(character: str) -> str:
    return f"U+{ord(character):04X}"


def _name(character: str) -> str:
    return unicodedata.name(character, "")


def _short_name(character: str) -> str:
    """Return the initials of a character's name, such as ZWS, or else its code."""
    initials = "".join(word[0] for word in re.findall(r"\w+", _name(character)))
    return initials if len(initials) > 1 else _code(character)
