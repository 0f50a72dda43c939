"""Sentence vectors for the attacks' check of meaning."""

from collections import OrderedDict
from itertools import groupby
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from ta_defense.resources.pretrained import load_quietly

_MAX_TOKENS = 256  # Where sentence-transformers cuts the input of all-MiniLM-L6-v2.
_TOKENS_PER_BATCH = 2048


class Encoder(Protocol):
    def encode(self, sentences: list[str]) -> np.ndarray: ...


class MeanPoolingEncoder:
    """The mean of a transformer's last hidden states, as sentence-transformers computes it."""

    def __init__(self, folder: Path, device: str) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(folder)
        self._model = load_quietly(AutoModel, folder, device, add_pooling_layer=False)

    @torch.inference_mode()
    def encode(self, sentences: list[str]) -> np.ndarray:
        ids = self._tokenizer(sentences, max_length=_MAX_TOKENS, truncation=True).input_ids
        vectors = np.empty((len(ids), self._model.config.hidden_size), dtype=np.float32)
        # Candidates differ by one word, so they come in few lengths, and need no padding.
        by_length = sorted(range(len(ids)), key=lambda row: len(ids[row]))
        for length, group in groupby(by_length, key=lambda row: len(ids[row])):
            rows, size = list(group), _TOKENS_PER_BATCH // length
            for batch in (rows[first : first + size] for first in range(0, len(rows), size)):
                inputs = torch.tensor([ids[row] for row in batch], device=self._model.device)
                vectors[batch] = self._model(inputs).last_hidden_state.mean(dim=1).cpu().numpy()
        return vectors


class CachedEncoder:
    """Encodes each distinct sentence once, and remembers the `capacity` most recently used."""

    def __init__(self, encoder: Encoder, capacity: int = 2**16) -> None:
        self._encoder = encoder
        self._capacity = capacity
        self._vectors: OrderedDict[str, np.ndarray] = OrderedDict()

    def encode(self, sentences: list[str]) -> np.ndarray:
        new = [sentence for sentence in dict.fromkeys(sentences) if sentence not in self._vectors]
        if new:
            # Copied, or one remembered row would keep its whole batch in memory.
            self._vectors.update(zip(new, map(np.copy, self._encoder.encode(new)), strict=True))
        vectors = np.stack([self._vectors[sentence] for sentence in sentences])
        for sentence in sentences:
            self._vectors.move_to_end(sentence)
        while len(self._vectors) > self._capacity:
            self._vectors.popitem(last=False)
        return vectors
