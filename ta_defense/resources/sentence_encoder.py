"""Encode sentences as vectors, with which attacks check that a text keeps its meaning."""

from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from ta_defense.resources.pretrained import load_encoder, load_quietly
from ta_defense.speed.batching import Batcher, Remembered
from ta_defense.speed.int8 import int8_layers
from ta_defense.speed.packed import Tokens, as_tokens, encode_packed, length_of

_MAX_TOKENS = 256  # sentence-transformers cuts the input of all-MiniLM-L6-v2 at this length.
_MEGABYTES = 100


class Encoder(Protocol):
    def encode(self, sentences: list[str]) -> np.ndarray: ...


class MeanPoolingEncoder:
    """This encoder averages a transformer's last hidden states, as sentence-transformers does."""

    def __init__(self, folder: Path, device: str, precision: str = "fp32") -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(folder)
        load = load_quietly if precision == "int8" else load_encoder
        dtype = torch.bfloat16 if precision == "bf16" else torch.float32
        self._model = load(AutoModel, folder, device, add_pooling_layer=False, dtype=dtype)
        self._layers = int8_layers(self._model, self._tokenizer) if precision == "int8" else ()
        self._batcher = Batcher.for_device(self._model.device)

    def encode(self, sentences: list[str]) -> np.ndarray:
        ids = self._tokenizer(sentences, max_length=_MAX_TOKENS, truncation=True).input_ids
        rows = [as_tokens(each) for each in ids]
        distinct = list(dict.fromkeys(rows))  # Different typos may be the same unknown word.
        means = self._batcher.run(self._means, distinct, [*map(length_of, distinct)])
        vectors = dict(zip(distinct, means, strict=True))
        return np.stack([vectors[row] for row in rows])

    @torch.inference_mode()
    def _means(self, rows: list[Tokens]) -> np.ndarray:
        packed = encode_packed(self._model, rows, layers=self._layers)
        texts = packed.split([length_of(row) for row in rows])
        return torch.stack([states.float().mean(0) for states in texts]).cpu().numpy()


class CachedEncoder:
    """This wraps an encoder, so that a sentence is not encoded again while it is in the cache."""

    def __init__(self, encoder: Encoder) -> None:
        self.uncached = encoder
        self._vectors = Remembered(encoder.encode, _MEGABYTES)

    def encode(self, sentences: list[str]) -> np.ndarray:
        return np.stack(self._vectors(sentences))
