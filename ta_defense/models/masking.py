"""RanMASK's random masking of words, which training and inference share."""

from functools import lru_cache

import numpy as np
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ta_defense.data.examples import ModelInput

MASKING = "random_masking"
"""The key of a model's config that holds its `share` and `copies`."""
EVEN_MASKINGS = 16


def masking_of(model: PreTrainedModel) -> dict | None:
    return getattr(model.config, MASKING, None)


def masked(text: ModelInput, share: float, tokenizer: PreTrainedTokenizerBase) -> ModelInput:
    """It draws from NumPy's global generator, of which each example under attack has its own."""
    if not isinstance(text, str):
        return tuple(str(masked(side, share, tokenizer)) for side in text)
    words = text.split()
    places = np.random.permutation(len(words))[: _hidden(len(words), share)]
    return _with_masks(words, places, tokenizer)


def evenly_masked(
    text: ModelInput, share: float, tokenizer: PreTrainedTokenizerBase, side: int = 0
) -> list[ModelInput]:
    """Fixed maskings that hide each word equally often, so a few stand for very many draws."""
    if not isinstance(text, str):
        sides = (map(str, evenly_masked(each, share, tokenizer, i)) for i, each in enumerate(text))
        return list(zip(*sides, strict=True))
    words = text.split()
    return [_with_masks(words, each, tokenizer) for each in _even_places(len(words), share, side)]


@lru_cache(1024)
def _even_places(words: int, share: float, seed: int) -> list[np.ndarray]:
    random, times_hidden = np.random.default_rng(seed), np.zeros(words)
    maskings = []
    for _ in range(EVEN_MASKINGS):
        maskings.append(np.argsort(times_hidden + random.random(words))[: _hidden(words, share)])
        times_hidden[maskings[-1]] += 1
    return maskings


def _hidden(words: int, share: float) -> int:
    return min(round(share * words), max(words - 1, 0))


def _with_masks(words: list[str], places: np.ndarray, tokenizer: PreTrainedTokenizerBase) -> str:
    words, mask = words.copy(), tokenizer.mask_token or tokenizer.unk_token
    for index in places.tolist():
        words[index] = mask
    return " ".join(words)
