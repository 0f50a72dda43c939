"""A speller rewrites a text with the words of its lexicon. It needs no model and no tokenizer."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby, pairwise

from ta_defense.guards.lexicon import LONGEST_WORD, Lexicon
from ta_defense.guards.splitting import likeliest_words
from ta_defense.guards.verbatim import VERBATIM

_CLITIC = r"['\u2019](?i:s|t|re|ve|ll|d|m)\b"
_TOKEN = re.compile(rf"{VERBATIM}|(?<= ){_CLITIC}|([^\W_]++(?:{_CLITIC})?)")
_STEM = re.compile(r"(.+?)((?i:n(?=['\u2019]t$))?['\u2019].+)?")
_DRAWN_OUT = re.compile(r"(.)\1{2,}")

_SHORTEST_TYPO = 3
_SHORTEST_FOR_TWO_EDITS = 8
_SHORTEST_WITH_A_LOST_LETTER = 6
_RAREST_PIECE = 15_000
_CACHED_WORDS = 2**18
_CACHED_TEXTS, _LONGEST_CACHED_TEXT = 2**12, 1000


def words_in(text: str) -> list[str]:
    """Return a text's words in lower case, without links, addresses, handles and numbers."""
    stems = (_stem_and_clitic(token)[0] for token in _TOKEN.findall(text) if token)
    return [stem.lower() for stem in stems if stem.isalpha() and len(stem) <= LONGEST_WORD]


class Speller:
    """A speller mends typos, and words that were split or run together.

    Args:
        margin: a typo of several unrelated words goes to the first in rank, if the next one's
            rank is this many times as large. Otherwise it is unknown.
        unknown: what is written for a word that cannot be mended. `None` leaves it as it is.
    """

    def __init__(self, lexicon: Lexicon, margin: float, unknown: str | None) -> None:
        self.lexicon, self.margin, self.unknown = lexicon, margin, unknown
        self._contractions = {word.replace("'", ""): word for word in lexicon.ranks if "'" in word}
        self.word = lru_cache(_CACHED_WORDS)(self._word)
        self._joined = lru_cache(_CACHED_WORDS)(self._join)
        # In an audit, the first pass leaves a few texts of hundreds, and each is asked about often.
        self._remembered = lru_cache(_CACHED_TEXTS)(self._mended)

    def rewrite(self, text: str) -> str:
        """Return the mended text. Mending it again changes nothing."""
        # A mended word may join its neighbour. The second pass is nearly always the last.
        for _ in range(LONGEST_WORD):
            mended = self._remembered if len(text) <= _LONGEST_CACHED_TEXT else self._mended
            text, earlier = mended(text), text
            if text == earlier:
                break
        return text

    def share_changed(self, texts: Iterable[str]) -> float:
        """Return the share of the texts' words that are changed. It is large in other languages."""
        words = words_in(" ".join(texts))
        return sum(self.word(word) != word for word in words) / max(len(words), 1)

    def forget_texts(self) -> None:
        """Forget the whole texts that were mended, and keep the words."""
        self._remembered.cache_clear()

    def _mended(self, text: str) -> str:
        found = [(match.start(), match.end(), match[1]) for match in _TOKEN.finditer(text)]
        tokens = [token for token in found if token[2]]
        joins = [
            self._joined(left, text[end], right) if start == end + 1 else ""
            for (_, end, left), (start, _, right) in pairwise(tokens)
        ] + ["", ""]
        pieces, written = [], 0
        for index, (start, end, token) in enumerate(tokens):
            if start < written:
                continue
            # A piece that fits on both sides goes to the longer word.
            if joins[index] and len(joins[index]) >= len(joins[index + 1]):
                mended, end = joins[index], tokens[index + 1][1]
            elif len(token) <= LONGEST_WORD:
                mended = self.word(token)
            else:
                mended = self._word(token)  # Long strings would let a text fill the memory.
            pieces += [text[written:start], mended]
            written = end
        return "".join([*pieces, text[written:]])

    def _word(self, token: str) -> str:
        """Return what is written for one run of letters and digits, whatever its neighbours."""
        if token.lower().replace("\u2019", "'") in self.lexicon:
            return _cased_like(token, token.lower())
        stem, clitic = _stem_and_clitic(token)
        lower = stem.lower()
        if len(stem) < _SHORTEST_TYPO or not _is_latin(stem):
            return token
        if lower in self.lexicon:
            return _cased_like(stem, lower) + clitic
        if stem.isalpha():
            mended = self._correction(lower)
        elif _has_a_stray_digit(stem) and (near := self.lexicon.one_edit_from(lower)):
            mended = self._choice(near)
        else:
            return token
        if mended and not (clitic and "'" in mended):
            return _cased_like(stem, mended) + clitic
        return token if self.unknown is None else self.unknown

    def _correction(self, typo: str) -> str:
        if typo in self._contractions:
            return self._contractions[typo]
        if _DRAWN_OUT.search(typo):  # As in "sooo gooood".
            forms = [_DRAWN_OUT.sub(kept, typo) for kept in (r"\1\1", r"\1")]
            if known := [form for form in forms if form in self.lexicon]:
                return min(known, key=self.lexicon.ranks.__getitem__)
        if near := self.lexicon.one_edit_from(typo):
            return self._choice([word for word in near if _is_a_usual_slip(typo, word)] or near)
        pieces = self._split(typo)
        if len(pieces) != 2 and len(typo) >= _SHORTEST_FOR_TWO_EDITS:
            return self._choice(self.lexicon.two_edits_from(typo)) or " ".join(pieces)
        return " ".join(pieces)

    def _choice(self, near: list[str]) -> str:
        """Choose among words in order of rank. A guess would let an attacker pick the word."""
        if not near:
            return ""
        ranks, best = self.lexicon.ranks, near[0]
        rival = next((word for word in near[1:] if not _are_akin(best, word)), None)
        return best if rival is None or ranks[rival] >= self.margin * ranks[best] else ""

    def _split(self, letters: str) -> list[str]:
        """Return the likeliest common words that spell these letters, or none."""
        ranks = self.lexicon.ranks
        pieces = likeliest_words(letters, ranks)
        are_common = all(ranks.get(piece, _RAREST_PIECE) < _RAREST_PIECE for piece in pieces)
        # A name can be spelled with many short words.
        return pieces if are_common and 3 * len(pieces) <= len(letters) else []

    def _join(self, left: str, between: str, right: str) -> str:
        """Return the word that one character has split in two, or nothing."""
        stem, clitic = _stem_and_clitic(right)
        whole = left + stem
        if between in "\r\n" or len(whole) < _SHORTEST_TYPO or not whole.isalpha():
            return ""
        if right.lower() in ("n't", "n\u2019t"):  # Tokenised text has "ca n't".
            return ""
        ranks, unranked = self.lexicon.ranks, len(self.lexicon.ranks) + 1
        rarer_piece = max(ranks.get(piece.lower(), unranked) for piece in (left, stem))
        # "a musing" is joined, since "amusing" is more frequent than "musing". "a part" is not.
        if ranks.get(whole.lower(), unranked) < rarer_piece:
            return _cased_like(whole, whole.lower()) + clitic
        # The character may also stand in a letter's place, as in "b@d" and "terr ble".
        is_long = len(whole) + 1 >= _SHORTEST_WITH_A_LOST_LETTER
        if rarer_piece < unranked or (between in " -/'\u2019" and not is_long):
            return ""
        near = self.lexicon.one_edit_from(f"{left} {stem}".lower())
        word = self._choice([each for each in near if len(each) > len(whole) and each.isalpha()])
        return _cased_like(whole, word) + clitic if word else ""


def _stem_and_clitic(token: str) -> tuple[str, str]:
    match = None if token.isalnum() else _STEM.fullmatch(token)
    return (match[1], match[2] or "") if match else (token, "")


def _is_latin(word: str) -> bool:
    """Say whether at least half of a word is ASCII. Other scripts are not this lexicon's."""
    return 2 * len(word.encode("ascii", errors="ignore")) >= len(word)


def _has_a_stray_digit(word: str) -> bool:
    """Tell "go0d" and "terribl3" from "mp3", "4th" and "RTX4090"."""
    is_inside = word[0].isalpha() and word[-1].isalpha()
    return sum(map(str.isalpha, word)) == len(word) - 1 and len(word) >= (4 if is_inside else 6)


def _is_a_usual_slip(typo: str, word: str) -> bool:
    """Say whether an edit swapped, doubled or undoubled a letter, as people's mostly do."""
    if len(typo) == len(word):
        return sorted(typo) == sorted(word)
    return [letter for letter, _ in groupby(typo)] == [letter for letter, _ in groupby(word)]


def _are_akin(first: str, second: str) -> bool:
    """Say whether two words look like forms of one, as "terrible" and "terribly" do."""
    shared = max(4, min(len(first), len(second)) - 2)
    return first[:shared] == second[:shared]


def _cased_like(token: str, word: str) -> str:
    """Write a word in lower case, in capitals or with a capital, so that a case is no typo."""
    if token.isupper() and len(word.upper()) == len(word):
        return word.upper()
    if token[0].isupper() and token[0].lower() == word[0]:
        return token[0] + word[1:]
    return word
