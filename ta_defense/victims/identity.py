"""An identity tells one victim from another, for records, resuming, workers and `bench`."""

import hashlib
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import torch

from ta_defense.data.examples import ModelInput, model_input, sides_of
from ta_defense.records.schema import StoredIdentity
from ta_defense.speed.seeding import seeded
from ta_defense.support.digests import digest_of
from ta_defense.victims.base import Victim
from ta_defense.victims.outputs import as_logits

_ROWS_ASKED = 16
_TOLERANCE = 0.01
"""Logits that differ by less than this share of the largest count as the same, since their last
digits vary with the machine."""


@dataclass(frozen=True)
class Identity:
    files: str
    """A digest of what can be seen of the victim: weights, config, tokenizer, guards and code."""
    logits: tuple[float, ...] | None
    """Its answers to a few texts, which stand in for what cannot be seen."""

    def stored(self) -> StoredIdentity:
        if self.logits is None:
            return StoredIdentity(files=self.files)
        step = self._step()
        rounded = [round(logit / step) for logit in self.logits]
        return StoredIdentity(files=self.files, outputs=digest_of(step, rounded)[:20])

    def answers_like(self, other: "Identity") -> bool:
        ours, theirs = self.logits or (), other.logits or ()
        return len(ours) == len(theirs) and np.allclose(ours, theirs, rtol=0, atol=self._step())

    def _step(self) -> float:
        _, exponent = math.frexp(max(map(abs, self.logits or (1,))))
        return _TOLERANCE * 2.0 ** (exponent - 1)


def identity_of(victim: Victim, files: str, probes: Sequence[ModelInput]) -> Identity:
    # No seed of ours steadies a randomised server, so its answers would never be the same twice.
    if victim.traits.transparent or (victim.traits.remote and victim.traits.randomised):
        return Identity(files, None)
    rows = probes[-_ROWS_ASKED:]
    # A defense may leave every clean text's answer as it was.
    texts = [*rows, *map(mistyped, rows)]
    if victim.traits.remote:
        with suppress(Exception):  # This fills its cache with requests that go side by side.
            victim.rows(texts)
    logits: list[float] = []
    with seeded(0):
        for text in texts:
            with suppress(Exception):  # That will be the example's error, when its turn comes.
                logits += as_logits(victim.rows([text]), victim.traits.outputs).ravel().tolist()
    return Identity(files, tuple(logits))


def weights_digest(victim: Victim, code: bytes) -> str:
    """Digest the code that defines a victim, and its weights if they are PyTorch's."""
    digest = hashlib.sha256(code)
    if isinstance(victim.model, torch.nn.Module):
        for name, weights in sorted(victim.model.state_dict().items()):
            if isinstance(weights, torch.Tensor) and not weights.is_quantized:
                digest.update(name.encode())
                digest.update(weights.cpu().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()


def mistyped(text: ModelInput) -> ModelInput:
    """Drop the third letter of every other word."""

    def side(words: list[str]) -> str:
        return " ".join(w[:2] + w[3:] if index % 2 else w for index, w in enumerate(words))

    return model_input(tuple(side(each.split(" ")) for each in sides_of(text)))
