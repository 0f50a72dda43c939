"""What a transform is given: one example, its own random numbers, and where to find helpers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from random import Random

from ta_defense.transforms.words import Edit, Text, Word

_MOST_WORDS = 10


@dataclass(frozen=True)
class Helpers:
    resources: str
    device: str = "cpu"
    translators: tuple[str, ...] = ()


@dataclass(frozen=True)
class Source:
    texts: Sequence[Text]
    meaning: str | None
    """Of the example's label."""
    random: Random
    helpers: Helpers
    protected: Sequence[tuple[int, int, int]] = ()
    """The side, start and end of each span that must stay as it is."""

    @property
    def words(self) -> Iterator[Word]:
        return (word for text in self.texts for word in text.words)

    @property
    def vocabulary(self) -> frozenset[str]:
        return frozenset().union(*(text.vocabulary for text in self.texts))

    def allows(self, edits: Iterable[Edit]) -> bool:
        return not any(
            edit.side == side and edit.start < end and start < edit.end
            for edit in edits
            for side, start, end in self.protected
        )

    def shuffled(self, text: Text) -> list[Word]:
        """Its content words."""
        words = [word for word in text.words if word.is_content]
        self.random.shuffle(words)
        return words

    def spread(self, share: float, propose: Callable[[Word], list[Edit]]) -> list[Edit]:
        """Edits to random words of each text, among those that `propose` has any for."""
        edits = []
        for text in self.texts:
            proposals = filter(self.allows, filter(None, map(propose, self.shuffled(text))))
            edits += [edit for each in islice(proposals, budget(text, share)) for edit in each]
        return edits


def budget(text: Text, share: float) -> int:
    """TextFlint's number of words to change."""
    return min(max(int(share * len(text.words)), 1), _MOST_WORDS)
