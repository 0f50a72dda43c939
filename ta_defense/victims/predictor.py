"""A victim can answer as a `Predictor` does."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from ta_defense.data.examples import ModelInput
from ta_defense.guards.base import Guard
from ta_defense.guards.certified import Certificate, certifier_of, single_texts
from ta_defense.guards.inputs import readable
from ta_defense.guards.storage import checked_guards
from ta_defense.models.heads import Head
from ta_defense.models.loading import pick_device
from ta_defense.standalone.answers import answers_to, labels_given, probabilities_of
from ta_defense.support.errors import InputError
from ta_defense.victims.guarded import GuardedVictim
from ta_defense.victims.outputs import Outputs, as_logits
from ta_defense.victims.spec import Loading, VictimSpec, stock_probes


class VictimPredictor:
    """This predicts with a model that is no PyTorch network, by that model's own decision."""

    def __init__(
        self,
        spec: VictimSpec,
        device: str | torch.device | None = None,
        guards: Sequence[Guard] = (),
        texts_per_input: int | None = None,
    ) -> None:
        loading = Loading(
            stock_probes(texts_per_input or spec.texts_per_input), reuses_answers=False
        )
        spec, guards = replace(spec, loading=loading), checked_guards(guards)
        where = pick_device(device)
        self.victim = spec.create_guarded(where, guards) if guards else spec.create(where)
        self.labels, self.tokenizer = tuple(self.victim.labels), self.victim.tokenizer
        self.guards = self.victim.guards if isinstance(self.victim, GuardedVictim) else ()
        self.head: Head = "classes" if self.labels else "score"
        if self.victim.traits.multi_label:
            self.head = "multi-label"

    def logits(self, inputs: Sequence[ModelInput]) -> np.ndarray:
        """Return the guarded model's logits. Those of probabilities are their logarithms."""
        if not (texts := readable(inputs)):
            return np.empty((0, len(self.labels) or 1))
        traits = self.victim.traits
        return as_logits(self.victim.rows(texts), traits.outputs, traits.multi_label)

    def probabilities(self, inputs: Sequence[ModelInput]) -> np.ndarray:
        """Return the softmax over classes, or the sigmoid of each output that stands alone."""
        return probabilities_of(self.logits(inputs), self.head)

    def predict(self, inputs: Sequence[ModelInput]) -> list[Any]:
        """Return each input's class, its list of labels, or its score in regression."""
        return self._decided(self.logits(inputs))

    def answers(self, inputs: Sequence[ModelInput]) -> list[dict[str, Any]]:
        """Return what the command `predict` prints for each input, from one query each."""
        logits, thresholds = self.logits(inputs), self.victim.thresholds
        answers = answers_to(inputs, logits, self.head, self.labels, self.guards, thresholds)
        for answer, prediction in zip(answers, self._decided(logits), strict=True):
            if self.head == "classes":
                answer["label"] = prediction  # The model may have a threshold.
            if self.victim.traits.outputs == Outputs.LABELS:
                del answer["probabilities"]
        return answers

    def _decided(self, logits: np.ndarray) -> list[Any]:
        if self.head == "multi-label":
            return labels_given(logits, self.labels, self.victim.thresholds)
        predictions = self.victim.decision.predictions(logits, None)
        return [self.labels[int(each)] for each in predictions] if self.labels else predictions

    def certify(self, texts: Sequence[str]) -> list[Certificate]:
        """Return each text's `label`, whether that is `certified`, and its `margin`."""
        if (guard := certifier_of(self.guards)) is None:
            raise InputError("This model has no certificate. Only `train` can give it one.")
        texts = single_texts(readable(texts))
        return guard.certificates(texts, self.logits(texts).argmax(1).tolist(), self.labels)
