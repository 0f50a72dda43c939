"""A lexicon reads any word as one of a fixed number of entries, each of which has scores.

Words are looked up by a hash. Two words with the same hash are read alike, by the prediction and
by its certificate, so a collision cannot make a certificate false.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ta_defense.certificates.words import JOINERS, folded

MOST_DIGITS = 8
"""Unknown words have an entry for each count of digits up to this one."""

# The hash of a word is the sum of character i times _BASE ** (i + 1), modulo 2 ** 64.
_BASE = np.uint64(0x9E3779B97F4A7C15)
_INVERSE = np.uint64(pow(int(_BASE), -1, 2**64))
# A row of the table is a hash whose lowest bits have given way to an entry.
_ENTRY = np.uint64(2**20 - 1)
_LETTERS = np.arange(ord("a"), ord("z") + 1, dtype=np.uint64)
_CHARACTERS_AT_ONCE = 10_000  # The typos of each take nearly 3 kB.


class Lexicon:
    """A word is read as itself if it is known, and else as a typo of the first word that fits.

    Entry i is known word i, and entry `len(words) + i` a typo of it. The last entries are for
    the words that are neither. Letter case is ignored.

    Args:
        words: the known words in lower case, the most frequent first.
        reads_typos: without it, a typo is an unknown word.
    """

    def __init__(self, words: Sequence[str], reads_typos: bool) -> None:
        self.words = list(words)
        self.first_unknown = len(words) * (2 if reads_typos else 1)
        self.size = self.first_unknown + MOST_DIGITS + 1
        assert self.size < _ENTRY
        rows = [np.array([np.iinfo(np.uint64).max])]  # Every search ends here at the latest.
        for places, characters in _by_length(words):
            entries = np.array(places, dtype=np.uint64)
            rows.append(_hashes(characters) & ~_ENTRY | entries)
            if reads_typos:
                misspelt = entries[:, None] + np.uint64(len(words))
                rows.append((_typo_hashes(characters) & ~_ENTRY | misspelt).ravel())
        self._table = np.concatenate(rows)
        self._table.sort()

    def entries(self, words: Sequence[str]) -> np.ndarray:
        """Return the entry that each word is read as."""
        hashes = np.empty(len(words), dtype=np.uint64)
        for places, characters in _by_length([folded(word) for word in words]):
            hashes[places] = _hashes(characters)
        entries = self._look_up(hashes)
        for place in np.flatnonzero(entries < 0).tolist():
            entries[place] = self._unknown(_count_digits(words[place]))
        return entries

    def entries_of_typos(self, words: Sequence[str]) -> list[set[int]]:
        """Return, for each word, every entry that one of its typos can be read as."""
        reached: list[set[int]] = [set() for _ in words]
        for places, characters in _by_length([folded(word) for word in words]):
            if characters.shape[1] < 2:
                continue
            entries = np.sort(self._look_up(_typo_hashes(characters)), axis=1)
            is_new = np.diff(entries, axis=1, prepend=-2) > 0
            for place, row, new in zip(places, entries, is_new, strict=True):
                reached[place].update(row[new].tolist())
        for word, entries_of_word in zip(words, reached, strict=True):
            if -1 in entries_of_word:
                digits = _count_digits(word)  # A typo may remove a digit, and adds none.
                entries_of_word.remove(-1)
                entries_of_word.update(map(self._unknown, (digits, max(digits - 1, 0))))
            if trimmed := _trimmed_typos(word):
                entries_of_word.update(self.entries(trimmed).tolist())
        return reached

    def _look_up(self, hashes: np.ndarray) -> np.ndarray:
        """Return the lowest entry that has each hash, or -1."""
        keys = (hashes & ~_ENTRY).ravel()
        order = keys.argsort()  # A search in order is several times quicker.
        rows = np.empty_like(keys)
        rows[order] = self._table[self._table.searchsorted(keys[order])]
        entries = (rows & _ENTRY).astype(np.int64)
        is_found = ((rows & ~_ENTRY) == keys) & (entries < self.size)
        return np.where(is_found, entries, -1).reshape(hashes.shape)

    def _unknown(self, digits: int) -> int:
        return self.first_unknown + min(digits, MOST_DIGITS)


def _count_digits(word: str) -> int:
    return sum(map(str.isdecimal, word))


def _trimmed_typos(word: str) -> list[str]:
    """List what is read of the typos that leave a joiner at an end, as "-ray" is read as "ray"."""
    if len(word) < 3 or (word[1] not in JOINERS and word[-2] not in JOINERS):
        return []
    swapped = [word[1] + word[0] + word[2:], word[:-2] + word[-1] + word[-2]]
    return [typo.strip(JOINERS) for typo in (word[1:], word[:-1], *swapped)]


def _by_length(words: Sequence[str]) -> Iterator[tuple[list[int], np.ndarray]]:
    """Yield the places of words of one length, with their code points (words, length)."""
    groups = defaultdict(list)
    for place, word in enumerate(words):
        groups[len(word)].append(place)
    for length, group in groups.items():
        at_once = max(1, _CHARACTERS_AT_ONCE // length)
        for start in range(0, len(group), at_once):
            places = group[start : start + at_once]
            joined = "".join(words[place] for place in places).encode("utf-32-le")
            yield places, np.frombuffer(joined, "<u4").astype(np.uint64).reshape(-1, length)


def _powers(count: int) -> np.ndarray:
    return np.full(count, _BASE).cumprod()


def _hashes(characters: np.ndarray) -> np.ndarray:
    return (characters * _powers(characters.shape[1])).sum(1)


def _typo_hashes(characters: np.ndarray) -> np.ndarray:
    """Return the hashes (words, typos) of all typos, without spelling the typos out."""
    count, length = characters.shape
    powers = _powers(length + 1)
    terms = characters * powers[:-1]
    before = np.zeros((count, length + 1), dtype=np.uint64)
    before[:, 1:] = terms.cumsum(1)
    whole = before[:, -1:]
    after = whole - before
    letters = powers[:, None] * _LETTERS
    inserted = (before + after * _BASE)[:, :, None] + letters
    replaced = (whole - terms)[:, :, None] + letters[:-1]
    deleted = before[:, :-1] + after[:, 1:] * _INVERSE
    swapped = whole - np.diff(characters) * np.diff(powers[:-1])
    return np.hstack([inserted.reshape(count, -1), replaced.reshape(count, -1), deleted, swapped])
