"""A run or a Hugging Face classifier is a victim that the package runs itself."""

import copy
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch.nn.functional import normalize

from ta_defense.data.examples import ModelInput
from ta_defense.guards.base import Guard
from ta_defense.guards.certified import certifier_of
from ta_defense.guards.inputs import readable
from ta_defense.guards.keys import guarded_keys
from ta_defense.inference.reduced import ReducedPredictor, quickest_precision
from ta_defense.inference.search import SearchPredictor
from ta_defense.models.heads import head_of, require_one_answer, split_sigmoid
from ta_defense.models.interface import family_of
from ta_defense.models.loading import load_classifier
from ta_defense.models.words import tokens_of_words
from ta_defense.support.budget import charge
from ta_defense.victims.base import SEARCH_DRAWS, Traits, Victim
from ta_defense.victims.decisions import ScoreShift
from ta_defense.victims.guarded import traits_behind
from ta_defense.victims.outputs import Outputs, as_logits, as_rows
from ta_defense.wrappers.classifier import ClassifierWrapper


class NetworkVictim(Victim):
    """This victim is a network with its tokenizer and guards. Its weights must not change.

    Args:
        precision: `fp32` runs the network as it is. `packed` takes the quickest path in float32,
            and `auto` also lets searches run in bfloat16 or int8.
        guards: each stands in for the stored guard of its name, or else goes in front.
    """

    def __init__(
        self, model: Any, tokenizer: Any, precision: str, guards: Sequence[Guard] = ()
    ) -> None:
        self.exact = SearchPredictor(model, tokenizer, packed=precision != "fp32", guards=guards)
        for guard in guards:
            guard.check_labels(self.exact.labels)
        self.precision = quickest_precision(self.exact) if precision == "auto" else "fp32"
        self.quick = ReducedPredictor(self.exact, self.precision) if self.is_reduced else self.exact
        self.labels = self.exact.labels
        self.model, self.tokenizer = self.exact.model, self.exact.tokenizer
        self.differentiable = ClassifierWrapper(self.exact)
        certifier = certifier_of(self.exact.guards)
        self.word_sums = certifier.word_sums if certifier else None
        unguarded = Traits(
            Outputs.LOGITS,
            batchable=True,
            transparent=True,
            cheap=family_of(model) != "transformer",
            multi_label=self.exact.head == "multi-label",
        )
        self.traits = traits_behind(self.exact.guards, unguarded)
        self.thresholds = self.exact.thresholds
        if not self.labels:
            self.decision = ScoreShift()

    @classmethod
    def from_folder(
        cls,
        folder: Path,
        name: str,
        device: torch.device,
        precision: str,
        has_classes: bool = False,
        guards: Sequence[Guard] = (),
    ) -> Self:
        """Open a saved model. If the data `has_classes`, one unexplained output is a sigmoid."""
        model, tokenizer = load_classifier(folder, name)
        require_one_answer(model, name)
        if has_classes and head_of(model) == "score or sigmoid":
            split_sigmoid(model)
        return cls(model.to(device), tokenizer, precision, guards)

    def scores(self, texts: Sequence[ModelInput]) -> np.ndarray:
        charge(len(texts))
        return self.exact.logits(texts)

    def search_scores(self, texts: Sequence[ModelInput]) -> np.ndarray:
        charge(len(texts))
        return self.quick.logits(texts)

    def search_logits(self, texts: Sequence[ModelInput]) -> np.ndarray:
        charge(len(texts) * (SEARCH_DRAWS if self.traits.randomised else 1))
        return as_logits(as_rows(self.quick.mean_logits(texts), len(texts)), Outputs.LOGITS)

    def input_keys(self, texts: Sequence[ModelInput]) -> Sequence[Hashable]:
        if not texts:
            return ()
        exact = self.exact
        return guarded_keys(exact.guards, exact.tokens, exact.guard_context)(readable(texts))

    def word_vectors(self, words: Sequence[str]) -> np.ndarray | None:
        # A certified model's sums read a word in their own way, which no embedding shows.
        if not self.traits.transparent or self.word_sums:
            return None
        spelled = tokens_of_words(self.tokenizer, map(str, self.exact.rewritten(words)))
        table = self.model.get_input_embeddings().weight.detach()
        vectors = [
            normalize(table[ids].float()).sum(0) / max(len(ids), 1) ** 0.5 for ids in spelled
        ]
        return torch.stack(vectors).cpu().numpy()

    def in_float32(self) -> Self:
        victim = copy.copy(self)
        victim.quick, victim.precision = self.exact, "fp32"
        return victim
