"""Find a text's words as its tokenizer splits them, and replace some of them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import BatchEncoding, PreTrainedTokenizerBase

from ta_defense.data.examples import ModelInput, model_input, sides_of
from ta_defense.support.errors import InputError


class Word(NamedTuple):
    """A word has its place in a text, its spelling, and the positions of its tokens."""

    side: int
    """This is 0 for a word in the first or only text, and 1 in the second text of a pair."""
    start: int
    text: str
    tokens: tuple[int, ...]


def _encodings(batch: BatchEncoding) -> list[Any]:
    if not batch.is_fast:
        raise InputError("Finding words needs a fast tokenizer. Load it with use_fast=True.")
    return batch.encodings


def word_numbers(batch: BatchEncoding) -> Tensor:
    """Return each token's word (batch, length), numbered from 0 through both texts of a pair.

    Special tokens and padding belong to no word, and get -1.
    """
    rows = []
    for encoding in _encodings(batch):
        numbers: dict[tuple[int, int], int] = {}
        rows.append(
            [
                -1 if word is None else numbers.setdefault((side, word), len(numbers))
                for side, word in zip(encoding.sequence_ids, encoding.word_ids, strict=True)
            ]
        )
    return torch.tensor(rows, dtype=torch.long, device=batch["input_ids"].device)


def words_of(batch: BatchEncoding, inputs: Sequence[ModelInput]) -> list[list[Word]]:
    """List the words of each input, in the order in which `word_numbers` numbers them."""
    rows = []
    for encoding, text in zip(_encodings(batch), inputs, strict=True):
        tokens, offsets, words = defaultdict(list), encoding.offsets, []
        for token, place in enumerate(zip(encoding.sequence_ids, encoding.word_ids, strict=True)):
            if place[1] is not None:
                tokens[place].append(token)
        for (side, _), own in tokens.items():
            end = offsets[own[-1]][1]
            spelled = sides_of(text)[side][offsets[own[0]][0] : end].lstrip()
            words.append(Word(side, end - len(spelled), spelled, tuple(own)))
        rows.append(words)
    return rows


def rewritten(text: ModelInput, changes: Mapping[Word, str]) -> ModelInput:
    """Return the text with some words replaced. An empty replacement also removes a space."""
    sides = list(sides_of(text))
    for word, new in sorted(changes.items(), reverse=True):
        side = sides[word.side]
        before, after = side[: word.start], side[word.start + len(word.text) :]
        if not new and (not before or before[-1].isspace()):
            after = after.removeprefix(" ")
        sides[word.side] = before + new + after
    return model_input(sides)


def tokens_of_words(tokenizer: PreTrainedTokenizerBase, words: Iterable[str]) -> list[list[int]]:
    """Return each word's token ids, as they are inside a text."""
    # Each follows a space, since some tokenizers split a first word differently.
    return tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"]
