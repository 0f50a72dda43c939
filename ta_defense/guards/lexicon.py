"""A lexicon is a ranked list of words, which finds those that are near a given string."""

from collections.abc import Iterable
from functools import cached_property

from rapidfuzz.distance import OSA
from rapidfuzz.process import extract

LONGEST_WORD = 30


class Lexicon:
    """These lower-case words are ranked from 1, the most frequent first.

    An edit inserts, replaces or deletes one character, or swaps two neighbours.
    """

    def __init__(self, words: Iterable[str]) -> None:
        self.ranks = {word: rank for rank, word in enumerate(words, 1)}

    def __contains__(self, word: str) -> bool:
        return word in self.ranks

    def one_edit_from(self, text: str) -> list[str]:
        """List the words that are exactly one edit away, by rank."""
        if len(text) > LONGEST_WORD:
            return []
        sharing = {word for key in _deletions(text) for word in self._by_deletion.get(key, ())}
        near = [word for word in sharing if OSA.distance(text, word) == 1]
        return sorted(near, key=self.ranks.__getitem__)

    def two_edits_from(self, text: str) -> list[str]:
        """List the words within two edits that have the same first letter, by rank."""
        near = [
            word
            for length in range(len(text) - 2, len(text) + 3)
            for word, _, _ in extract(
                text,
                self._by_initial_and_length.get((text[0], length), ()),
                scorer=OSA.distance,
                score_cutoff=2,
                limit=None,
            )
        ]
        return sorted(near, key=self.ranks.__getitem__)

    @cached_property
    def _by_deletion(self) -> dict[str, tuple[str, ...]]:
        """Index the words as SymSpell does: two strings within one edit share a deletion."""
        groups: dict[str, tuple[str, ...]] = {}
        for word in self.ranks:
            for key in _deletions(word):
                groups[key] = (*groups.get(key, ()), word)
        return groups

    @cached_property
    def _by_initial_and_length(self) -> dict[tuple[str, int], list[str]]:
        groups: dict[tuple[str, int], list[str]] = {}
        for word in self.ranks:
            groups.setdefault((word[0], len(word)), []).append(word)
        return groups


def _deletions(text: str) -> set[str]:
    return {text[:at] + text[at + 1 :] for at in range(len(text) + 1)}
