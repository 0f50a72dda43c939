"""BERT's guesses for a masked word."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from transformers import AutoTokenizer, BertForMaskedLM

from ta_defense.resources.pretrained import load_quietly

_GUESSES_CACHED = 128
_TEXTS_CACHED = 2**14  # About 2 kB each.


class MaskedModel:
    def __init__(self, folder: Path, device: str) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.model = load_quietly(BertForMaskedLM, folder, device)

    def guesses(self, masked_text: str, max_length: int) -> Iterator[tuple[str, float]]:
        """Tokens for the first mask, with their probabilities, likeliest first."""
        ids = tuple(self.tokenizer(masked_text, max_length=max_length, truncation=True).input_ids)
        if self.tokenizer.mask_token_id not in ids:
            return
        yield from self._as_tokens(*_best_guesses(self, ids))
        # Reached only where punctuation crowds the words out of the cached guesses.
        ranking, probabilities = self.rank(ids, self.model.config.vocab_size)
        yield from self._as_tokens(ranking[_GUESSES_CACHED:], probabilities[_GUESSES_CACHED:])

    def guesses_for_each_mask(self, masked_text: str, max_length: int) -> list[list[str]]:
        """The likeliest tokens, best first, from one pass with all of the masks in place."""
        ids = tuple(self.tokenizer(masked_text, max_length=max_length, truncation=True).input_ids)
        return [self.tokenizer.convert_ids_to_tokens(row.tolist()) for row in _at_masks(self, ids)]

    def _as_tokens(self, ids: np.ndarray, probabilities: np.ndarray) -> Iterator[tuple[str, float]]:
        tokens = map(self.tokenizer.convert_ids_to_tokens, ids.tolist())
        return zip(tokens, probabilities.tolist(), strict=True)

    @torch.inference_mode()
    def rank(self, ids: tuple[int, ...], count: int) -> tuple[np.ndarray, np.ndarray]:
        states = self.model.bert(torch.tensor([ids], device=self.model.device)).last_hidden_state
        logits = self.model.cls(states[0, ids.index(self.tokenizer.mask_token_id)])
        probabilities, ranking = logits.softmax(dim=0).topk(count)
        return ranking.cpu().numpy().astype(np.int32), probabilities.cpu().numpy().copy()


# Outside the class, so that an attack can still be pickled for TextAttack's workers.
@lru_cache(_TEXTS_CACHED)
def _best_guesses(model: MaskedModel, ids: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    return model.rank(ids, _GUESSES_CACHED)


@lru_cache(2 * _TEXTS_CACHED)
@torch.inference_mode()
def _at_masks(model: MaskedModel, ids: tuple[int, ...]) -> np.ndarray:
    tokens = torch.tensor([ids], device=model.model.device)
    states = model.model.bert(tokens).last_hidden_state[tokens == model.tokenizer.mask_token_id]
    return model.model.cls(states).topk(_GUESSES_CACHED).indices.int().cpu().numpy()
