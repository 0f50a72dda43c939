"""Ask BERT which tokens could fill a mask."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from transformers import AutoTokenizer, BertForMaskedLM

from ta_defense.resources.pretrained import load_encoder
from ta_defense.speed.batching import Batcher, Remembered
from ta_defense.speed.packed import Tokens, as_tokens, bytes_of, encode_packed, ids_of, length_of

_GUESSES_CACHED = 128
_MEGABYTES = 30


class MaskedModel:
    """This is a masked language model whose calls are batched and whose guesses are cached."""

    def __init__(self, folder: Path, device: str) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.model = load_encoder(BertForMaskedLM, folder, device)
        self._batcher = Batcher.for_device(self.model.device)
        self._at_first_mask = Remembered(self._best_at_first_mask, _MEGABYTES, bytes_of)
        self._at_each_mask = Remembered(self._best_at_each_mask, _MEGABYTES, bytes_of)

    def guesses(self, texts: Sequence[str], max_length: int) -> list[Iterator[tuple[str, float]]]:
        """Guess each text's first mask: tokens with their probabilities, likeliest first."""
        rows = [self._tokens(text, max_length) for text in texts]
        masked = [row for row in rows if self._mask_positions(row)]
        best = dict(zip(masked, self._at_first_mask(masked), strict=True))
        return [self._in_order(row, best[row]) if row in best else iter(()) for row in rows]

    def guesses_for_each_mask(self, text: str, max_length: int) -> list[list[str]]:
        """Return each mask's likeliest tokens, best first, from one pass over the masked text."""
        (best,) = self._at_each_mask([self._tokens(text, max_length)])
        return [self.tokenizer.convert_ids_to_tokens(ids) for ids in best.tolist()]

    def _tokens(self, text: str, max_length: int) -> Tokens:
        return as_tokens(self.tokenizer(text, max_length=max_length, truncation=True).input_ids)

    def _mask_positions(self, row: Tokens) -> list[int]:
        return np.flatnonzero(ids_of(row[0]) == self.tokenizer.mask_token_id).tolist()

    def _in_order(self, row: Tokens, best: np.ndarray) -> Iterator[tuple[str, float]]:
        """Yield the cached guesses, and then the rest of the vocabulary."""
        yield from self._as_words(best)
        # A caller reads this far only if punctuation crowds the words out of the cached guesses.
        yield from self._as_words(self._ranked([row], self.model.config.vocab_size)[0][len(best) :])

    def _as_words(self, guesses: np.ndarray) -> Iterator[tuple[str, float]]:
        for token, probability in guesses.tolist():
            yield self.tokenizer.convert_ids_to_tokens(int(token)), probability

    def _best_at_first_mask(self, rows: list[Tokens]) -> list[np.ndarray]:
        lengths = [length_of(row) for row in rows]
        return self._batcher.run(lambda batch: self._ranked(batch, _GUESSES_CACHED), rows, lengths)

    @torch.inference_mode()
    def _ranked(self, rows: list[Tokens], count: int) -> np.ndarray:
        """Return the id and probability of each row's best tokens, as (rows, count, 2)."""
        states = encode_packed(
            self.model.bert, rows, [self._mask_positions(row)[0] for row in rows]
        )
        probabilities, ids = self.model.cls(states).softmax(1).topk(count)
        return torch.stack([ids.float(), probabilities], dim=-1).cpu().numpy()

    @torch.inference_mode()
    def _best_at_each_mask(self, rows: list[Tokens]) -> list[np.ndarray]:
        states = (encode_packed(self.model.bert, [row])[self._mask_positions(row)] for row in rows)
        best = (self.model.cls(each).topk(_GUESSES_CACHED).indices for each in states)
        return [ids.int().cpu().numpy() for ids in best]
