"""The prediction and its certificate both split a text into words here, as TextAttack does."""

import re

JOINERS = "'-_*@"
"""These characters belong to a word unless they begin or end it."""

# TextAttack counts its look-alike letters as letters, and three of them are not \w.
_LETTER = r"(?:[^\W_]|[`\u02d7\u00d7])"
_WORD = re.compile(rf"{_LETTER}++(?:[-'_*@]++{_LETTER}++)*+")
_WORD_OR_MARK = re.compile(rf"{_WORD.pattern}|\S")
_CHINESE = re.compile("[\u4e00-\u9fff]")


def words_of(text: str) -> list[str]:
    """List a text's words as they are written."""
    return _WORD.findall(text)


def words_and_marks(text: str) -> list[str]:
    """List a text's words, and each other character but for spaces."""
    return _WORD_OR_MARK.findall(text)


def folded(word: str) -> str:
    """Put a word in lower case, one character for one, so that a typo stays one typo."""
    if word.isascii():
        return word.lower()
    return "".join(each.lower() if len(each.lower()) == 1 else each for each in word)


def has_chinese(text: str) -> bool:
    """Say whether TextAttack would split this text with a segmenter, and so find other words."""
    return not text.isascii() and bool(_CHINESE.search(text))
