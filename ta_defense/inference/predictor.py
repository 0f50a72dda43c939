"""`Predictor` gives the predictions of a run or of any Hugging Face classifier."""

import copy
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ta_defense.data.examples import ModelInput
from ta_defense.guards.base import Guard, GuardContext, guarded, guarded_mean, rewrite_without_draws
from ta_defense.guards.certified import Certificate, certifier_of, single_texts
from ta_defense.guards.inputs import readable
from ta_defense.guards.storage import StoredGuard, checked_guards, resolve_guards, stored_guards
from ta_defense.inference.locating import locate_model
from ta_defense.models.heads import Head, head_of, split_sigmoid
from ta_defense.models.interface import (
    evaluating,
    fitted_tokenizer,
    ignores_padding,
    labels_of,
    tokenize,
)
from ta_defense.models.label_thresholds import stored_thresholds
from ta_defense.models.loading import load_classifier, pick_device
from ta_defense.models.pair_model import PairModel
from ta_defense.models.sentence_cache import SentenceCache
from ta_defense.speed.batching import Batcher
from ta_defense.speed.packed import Tokens, as_tokens, ids_of, length_of
from ta_defense.standalone.answers import labels_given, probabilities_of
from ta_defense.support.errors import InputError
from ta_defense.support.patching import replaced


class Predictor:
    """A predictor classifies texts, or tuples of two texts. It does not import TextAttack.

    Args:
        model: a run folder, a Hugging Face name or folder, or a model object. An object with
            a single sigmoid is copied, to read it as two classes.
        tokenizer: the tokenizer of a model object.
        device: by default a GPU where there is one. A model object stays where it is.
        guards: each stands in for the model's stored guard of its name, or else goes in front.
    """

    def __init__(
        self,
        model: str | Path | PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase | None = None,
        *,
        device: str | torch.device | None = None,
        guards: Sequence[Guard] = (),
    ) -> None:
        self.given_guards = checked_guards(guards)
        if isinstance(model, str | Path):
            device = pick_device(device)
            model, tokenizer = load_classifier(locate_model(model), str(model))
        if tokenizer is None:
            raise InputError("Give the model's tokenizer too, or the path of a saved model.")
        if head_of(model) == "sigmoid":
            model = copy.deepcopy(model)
            split_sigmoid(model)
        self.model = model if device is None else model.to(pick_device(device))
        self.tokenizer = fitted_tokenizer(model, tokenizer)
        self._sentences = SentenceCache()
        self._batchers: dict[torch.device, Batcher] = {}
        self._stored: list[StoredGuard] = stored_guards(self.model.config)
        self._guards = resolve_guards(self._stored, self.given_guards)

    @property
    def guards(self) -> tuple[Guard, ...]:
        """These guards are applied, in order. They follow the config when training changes it."""
        stored = stored_guards(self.model.config)
        if stored != self._stored:
            self._guards, self._stored = resolve_guards(stored, self.given_guards), stored
        return self._guards

    @property
    def labels(self) -> tuple[str, ...]:
        """These are the class names, in the order of the outputs. A regression model has none."""
        return () if self.head == "multi-score" else labels_of(self.model)

    @property
    def head(self) -> Head:
        """The head says what the model's outputs mean."""
        return head_of(self.model)

    @property
    def thresholds(self) -> dict[str, float]:
        """A multi-label model gives each label from this probability on. Others have none."""
        if self.head != "multi-label":
            return {}
        return stored_thresholds(self.model.config, self.labels)

    @property
    def guard_context(self) -> GuardContext:
        """This is what the guards are told of the model."""
        multi_label = self.head == "multi-label"
        return GuardContext(self.tokenizer, labels=self.labels, multi_label=multi_label)

    def logits(self, inputs: Sequence[ModelInput]) -> np.ndarray:
        """Return the guarded model's outputs (inputs, classes). A randomised guard draws afresh."""
        return guarded(self.guards, self.network_logits, self.guard_context)(readable(inputs))

    def mean_logits(self, inputs: Sequence[ModelInput]) -> np.ndarray:
        """Estimate the mean of `logits` over the draws of any randomised guard."""
        return guarded_mean(self.guards, self.network_logits, self.guard_context)(readable(inputs))

    def rewritten(self, inputs: Sequence[ModelInput]) -> list[ModelInput]:
        """Return the inputs as the guards that are not randomised rewrite them."""
        return rewrite_without_draws(self.guards, readable(inputs), self.guard_context)

    def probabilities(self, inputs: Sequence[ModelInput]) -> np.ndarray:
        """Return the softmax over classes, or the sigmoid of each output that stands alone."""
        return probabilities_of(self.logits(inputs), self.head)

    def predict(self, inputs: Sequence[ModelInput]) -> list[Any]:
        """Return the name of each input's class, or its score in regression.

        A multi-label model gives a list of the labels that reach their `thresholds`, and a
        model of several scores a list of those.
        """
        logits, labels = self.logits(inputs), self.labels
        if self.head == "multi-label":
            return labels_given(logits, labels, self.thresholds)
        if self.head == "multi-score":
            return logits.tolist()
        return [labels[i] for i in logits.argmax(1)] if labels else logits[:, 0].tolist()

    def certify(self, texts: Sequence[str]) -> list[Certificate]:
        """Return each text's `label`, whether that is `certified`, and its `margin`.

        A certified label holds under every change inside the threat that the run was trained for.
        """
        guard, texts = certifier_of(self.guards), single_texts(readable(texts))
        if guard is None:
            raise InputError(
                "This model has no certificate. Give it one: "
                "ta-defense train --recipe certified --model MODEL --dataset DATA"
            )
        sums = guard.word_sums.sums(texts)
        classes = sums.argmax(1)
        # A sum above 0 decides, whatever the network says, so it is not asked about those texts.
        left = np.flatnonzero(sums.max(1) <= 0).tolist()
        classes[left] = self.logits([texts[row] for row in left]).argmax(1)
        return guard.certificates(texts, classes.tolist(), self.labels)

    def network_logits(self, inputs: Sequence[ModelInput]) -> np.ndarray:
        """Return the network's own float32 outputs (inputs, classes), with no guard."""
        check_arity(self.model, inputs)
        if not len(inputs):
            return np.empty((0, self.model.config.num_labels), dtype=np.float32)
        rows = self.tokens(inputs)
        distinct = list(dict.fromkeys(rows))
        outputs = dict(zip(distinct, self._outputs(distinct), strict=True))
        return np.array([outputs[row] for row in rows])

    def tokens(self, inputs: Sequence[ModelInput]) -> list[Tokens]:
        """Return all that the network reads of each input, in a form that can be hashed."""
        batch = tokenize(self.tokenizer, inputs, return_attention_mask=False)
        fields = [batch[name] for name in ("input_ids", "token_type_ids") if name in batch]
        return [as_tokens(*row) for row in zip(*fields, strict=True)]

    def _outputs(self, rows: list[Tokens]) -> Sequence[np.ndarray]:
        """Run the network on tokenized rows, in batches of like length."""
        model = self.model
        padded = ignores_padding(model)
        # A decoder with no padding token refuses a batch, and so does BART if a text holds </s>.
        alone = model.config.pad_token_id is None or model.config.is_encoder_decoder
        if alone and not padded:
            batcher = Batcher(0)
        else:
            batcher = self._batchers.setdefault(model.device, Batcher.for_device(model.device))
        with torch.no_grad(), evaluating(model), _exact_convolutions():
            return batcher.run(
                lambda batch: self._forward(batch).float().cpu().numpy(),
                rows,
                [length_of(row) for row in rows],
                padded,
            )

    def _forward(self, rows: list[Tokens]) -> torch.Tensor:
        """Pad one batch and return its logits."""
        lengths = np.array([length_of(row) for row in rows])
        # An empty text may have no tokens at all, and then the model reads one of padding.
        mask = np.arange(lengths.max(initial=1)) < lengths[:, None]
        arrays = {}
        if ignores_padding(self.model) or "attention_mask" in self.tokenizer.model_input_names:
            arrays["attention_mask"] = mask.astype(np.int64)
        fills = {"input_ids": self.tokenizer.pad_token_id or 0, "token_type_ids": 0}
        for (name, fill), field in zip(fills.items(), zip(*rows, strict=True), strict=False):
            arrays[name] = np.full(mask.shape, fill, dtype=np.int64)
            arrays[name][mask] = ids_of(b"".join(field))
        device = self.model.device
        batch = {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}
        cache = {"sentence_cache": self._sentences} if isinstance(self.model, PairModel) else {}
        return self.model(**batch, **cache).logits


def _exact_convolutions() -> AbstractContextManager[None]:
    """Keep cuDNN from rounding float32 to TF32, which it does by default."""
    cudnn = torch.backends.cudnn
    # From PyTorch 2.9, even reading the older switch raises once a user has set the newer one.
    if hasattr(cudnn, "conv"):
        return replaced(cudnn.conv, "fp32_precision", "ieee")
    return replaced(cudnn, "allow_tf32", False)


def texts_per_input(model: PreTrainedModel) -> int | None:
    """Return 1 or 2 for a model that we trained, and None for any other."""
    return getattr(model.config, "texts_per_input", None)


def check_arity(model: PreTrainedModel, inputs: Sequence[ModelInput]) -> None:
    """Refuse single texts for a model of pairs, and pairs for a model of single texts."""
    expected = texts_per_input(model)
    if expected == 2 and any(isinstance(item, str) or len(item) != 2 for item in inputs):
        raise InputError("This model compares two texts, but was given one. Give it pairs.")
    if expected == 1 and not all(isinstance(item, str) for item in inputs):
        raise InputError("This model reads single texts, but was given pairs. Give it one text.")
