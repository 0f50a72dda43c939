"""Cache how texts split into words, which TextAttack works out again for each candidate."""

from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain

from textattack.shared import AttackedText, attacked_text, utils

from ta_defense.certificates.words import has_chinese
from ta_defense.support.patching import replaced

_stock_swap = AttackedText.replace_word_at_index


@lru_cache(2**16)
def _words_of_piece(piece: str) -> list[str]:
    return utils.words_from_text(piece)


def cached_words(text: str) -> list[str]:
    """Return the words that TextAttack would find in a text.

    TextAttack splits at spaces first unless the text holds Chinese, so each piece can be cached.
    """
    if has_chinese(text):
        return utils.words_from_text(text)
    return list(chain.from_iterable(map(_words_of_piece, text.split())))


@lru_cache(2**8)
def _word_starts(text: str) -> list[int]:
    """Return where each word of a text starts.

    The list is empty if some word is not one word when it stands alone, because that shifts
    TextAttack's indices.
    """
    starts, end = [], 0
    for word in cached_words(text):
        if (start := text.find(word, end)) < 0 or len(cached_words(word)) != 1:
            return []
        starts.append(start)
        end = start + len(word)
    return starts


def _swap(text: AttackedText, index: int, new_word: str) -> AttackedText:
    """Swap one word of a single text by splicing, and leave every other case to TextAttack."""
    whole = text.text
    starts = _word_starts(whole) if len(text.column_labels) == 1 else []
    if 0 <= index < len(starts) and len(cached_words(new_word)) == 1:
        old_word, start = text.words[index], starts[index]
        spliced = whole[:start] + new_word + whole[start + len(old_word) :]
        if text.SPLIT_TOKEN not in whole and text.SPLIT_TOKEN not in spliced:
            known, changed = text.attack_attrs, {index} if new_word != old_word else set()
            attributes = {key: known[key] for key in known.keys() & {"label_names"}} | {
                "newly_modified_indices": changed,
                "previous_attacked_text": text,
                "modified_indices": known["modified_indices"] | changed,
                "original_index_map": known["original_index_map"].copy(),
            }
            return AttackedText(OrderedDict({text.column_labels[0]: spliced}), attributes)
    return _stock_swap(text, index, new_word)


@contextmanager
def caching_words() -> Iterator[None]:
    with (
        replaced(attacked_text, "words_from_text", cached_words),
        replaced(AttackedText, "replace_word_at_index", _swap),
    ):
        yield
