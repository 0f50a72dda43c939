"""Decide which words may be written into a run folder, which people share."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

# How many different uses make a word common. docs/reference/word-models.md gives the reason.
_LEAST_USES = 5


class _Use(NamedTuple):
    """A use is one place where a word stands. Its neighbour at either end of a text is empty."""

    before: str
    after: str
    words_of_text: tuple[str, ...]

    def repeats(self, other: "_Use") -> bool:
        """Tell whether both may come from one text, one signature or one template."""
        if self.before == other.before or self.after == other.after:
            return True
        ours, theirs = set(self.words_of_text), set(other.words_of_text)
        return 2 * len(ours & theirs) > len(ours | theirs)


def storable_words(texts: Iterable[Sequence[str]], public: Sequence[str]) -> list[str]:
    """Return all of the `public` words, then the others that are common to different texts.

    Each text is given as its lower-case words. `public` must not depend on the texts. The common
    words come sorted, since any order taken from the texts would spell out their phrases.
    """
    listed = set(public)
    uses: defaultdict[str, list[_Use]] = defaultdict(list)
    for words in texts:
        # Most texts are held to the end, and a set of new strings takes ten times the memory.
        words_of_text = tuple(map(sys.intern, set(words)))
        for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
            if word in listed or len(uses[word]) == _LEAST_USES:
                continue
            use = _Use(before, after, words_of_text)
            if not any(use.repeats(earlier) for earlier in uses[word]):
                uses[word].append(use)
    return [*public, *sorted(word for word in uses if len(uses[word]) == _LEAST_USES)]
