"""These TextAttack `ModelWrapper`s are thin layers over a predictor."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from textattack.models.wrappers import ModelWrapper
from torch import Tensor
from transformers import BatchEncoding, PreTrainedModel, PreTrainedTokenizerBase

from ta_defense.data.examples import ModelInput
from ta_defense.guards.base import Guard
from ta_defense.inference.predictor import Predictor, check_arity
from ta_defense.models.attribution import word_influence
from ta_defense.models.heads import require_one_answer
from ta_defense.models.interface import encode, evaluating, tapped_embeddings, token_limit, tokenize
from ta_defense.models.words import word_numbers, words_of
from ta_defense.resources import use_nltk_data
from ta_defense.support.budget import charge
from ta_defense.support.errors import InputError


class ClassifierWrapper(ModelWrapper):
    """This wrapper gives logits, and pads to the longest text. It takes what `Predictor` takes."""

    def __init__(
        self,
        model: str | Path | PreTrainedModel | Predictor,
        tokenizer: PreTrainedTokenizerBase | None = None,
        *,
        device: str | torch.device | None = None,
        guards: Sequence[Guard] = (),
    ) -> None:
        if not isinstance(model, Predictor):
            model = Predictor(model, tokenizer, device=device, guards=guards)
        elif guards:
            raise InputError("Give the guards to the Predictor that this wrapper is made from.")
        require_one_answer(model.model)
        self.predictor = model
        use_nltk_data()  # TextAttack's own recipes look for WordNet and stop words.

    @property
    def model(self) -> PreTrainedModel:
        return self.predictor.model

    @model.setter
    def model(self, model: PreTrainedModel) -> None:
        self.predictor.model = model

    @property
    def tokenizer(self) -> PreTrainedTokenizerBase:
        return self.predictor.tokenizer

    @property
    def max_length(self) -> int:
        """The most tokens that the model reads, which TextAttack's A2T asks for."""
        return token_limit(self.tokenizer)

    def to(self, device: str | torch.device) -> None:
        self.model.to(device)

    def __call__(self, text_input_list: Sequence[ModelInput], **_: Any) -> Tensor:
        return self._class_logits(torch.from_numpy(self.predictor.logits(text_input_list)))

    def _class_logits(self, logits: Tensor) -> Tensor:
        """Return the logits for TextAttack, which takes their softmax."""
        if self.predictor.head == "multi-label":
            raise InputError(
                "This wrapper of a multi-label model can be trained, but TextAttack attacks one "
                "label at a time. Open it with ta_defense.load(MODEL, flagged=LABEL)."
            )
        return logits

    def get_grad(self, text_input: ModelInput) -> dict[str, Any]:
        """Return token `ids` and the `gradient` (tokens, width) of the loss on the predicted label.

        In regression it is the gradient of the score. Dropout is off, and parameters get none.
        The tokens are those of the text as the guards that are not randomised rewrite it.
        """
        (text,) = self.predictor.rewritten([text_input])
        with self._differentiating(text) as (batch, logits, embeddings):
            loss = logits.sum() if logits.shape[1] == 1 else -logits.log_softmax(1).max()
            (gradient,) = torch.autograd.grad(loss, embeddings)
        return {"ids": batch["input_ids"], "gradient": gradient[0].cpu().numpy()}

    @contextmanager
    def _differentiating(self, text: ModelInput) -> Iterator[tuple[BatchEncoding, Tensor, Tensor]]:
        check_arity(self.model, [text])
        charge(1)
        batch = encode(self.tokenizer, [text], self.model.device)
        with (
            torch.enable_grad(),
            evaluating(self.model),
            tapped_embeddings(self.model) as embeddings,
        ):
            logits = self._class_logits(self.model(**batch).logits)
            yield batch, logits, embeddings[0]

    def _tokenize(self, inputs: Sequence[ModelInput]) -> list[list[str]]:
        rows = tokenize(self.tokenizer, self.predictor.rewritten(inputs))["input_ids"]
        return [self.tokenizer.convert_ids_to_tokens(ids) for ids in rows]


class SIWConWrapper(ClassifierWrapper):
    """This wrapper is for a model that is trained, or about to be trained, with SIWCon.

    SIWCon acts in training alone, so this predicts as any classifier does.
    """

    def word_influence(self, text: ModelInput) -> list[tuple[str, float]]:
        """Return each word with its influence on the predicted class, which SIWCon evens out."""
        (text,) = self.predictor.rewritten([text])
        with self._differentiating(text) as (batch, logits, embeddings):
            words = word_numbers(batch)
            influence = word_influence(logits, logits.argmax(1), embeddings, words)
        spelled = [word.text for word in words_of(batch, [text])[0]]
        return list(zip(spelled, influence[0].tolist(), strict=False))
