"""Relate a changed text to its original, word by word."""

from difflib import SequenceMatcher

from textattack.shared import AttackedText

from ta_defense.data.examples import Texts, sides_of


def texts_of(text: AttackedText) -> Texts:
    return sides_of(text.tokenizer_input)


def original_of(text: AttackedText) -> AttackedText:
    """Return the text that a search began with."""
    while "previous_attacked_text" in text.attack_attrs:
        text = text.attack_attrs["previous_attacked_text"]
    return text


def kept_words(original: list[str], changed: list[str]) -> dict[int, int]:
    """Map the index of each word that is still there to its new index."""
    if len(original) == len(changed):
        return {index: index for index, word in enumerate(original) if word == changed[index]}
    blocks = SequenceMatcher(None, original, changed, autojunk=False).get_matching_blocks()
    return {old + step: new + step for old, new, size in blocks for step in range(size)}


def count_changed(original: list[str], changed: list[str]) -> int:
    """Count the original's words that are gone, or if none is, the words that were added."""
    gone = len(original) - len(kept_words(original, changed))
    return gone or len(changed) - len(original)


def word_starts(text: str, words: list[str]) -> list[int]:
    """Return where each of a text's words starts, found as TextAttack finds it to replace it."""
    starts, end = [], 0
    for word in words:
        starts.append(text.index(word, end))
        end = starts[-1] + len(word)
    return starts
