"""A word list says what may replace each word. A run stores those that it was certified for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Section:
    """A section holds the replacements of one part of speech, under each word's base form."""

    replacements: dict[str, str]
    """The replacements of each word in lower case, with a tab between them."""
    endings: list[list[str]]
    """Each pair is a word's ending and that of its base form, such as "ies" and "y"."""


@dataclass(frozen=True)
class WordList:
    sections: list[Section]
    stop_words: frozenset[str]
    """These words never change. As in TextAttack, "The" is another word than "the"."""

    def replacements(self, word: str) -> list[str]:
        """List all that may replace a word, apart from their letter case."""
        if word in self.stop_words:
            return []
        word, found = word.lower(), []
        for section in self.sections:
            bases = [word[: -len(old)] + new for old, new in section.endings if word.endswith(old)]
            for base in (word, *bases):
                if listed := section.replacements.get(base):
                    found += listed.split("\t")
        return found
