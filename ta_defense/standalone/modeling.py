"""These classes run a folder that was exported for transformers, in its versions 4 and 5.

Guards need whole texts, and a model is given only tokens. So the folder's tokenizer spells out each
text's bytes. The model reads them back, applies the guards, and then runs the network's own
tokenizer. No way of calling the two can then leave a guard out.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import (
    PretrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerFast,
    TextClassificationPipeline,
)
from transformers.tokenization_utils_base import TruncationStrategy
from transformers.utils import ModelOutput, PaddingStrategy

from ta_defense.data.examples import ModelInput, model_input
from ta_defense.models.loading import EXPORTED_TYPE, empty_classifier
from ta_defense.standalone.classifier import TextClassifier
from ta_defense.support.errors import InputError

END, PADDING = 256, 257
"""These tokens follow the 256 bytes. `END` closes each text, so a pair has it twice."""


class GuardedConfig(PretrainedConfig):
    """This holds the guards, and the network's config and tokenizer."""

    model_type = EXPORTED_TYPE


class ByteTokenizerFast(PreTrainedTokenizerFast):
    """This tokenizer never cuts a text. The model does that itself, after the guards."""

    def set_truncation_and_padding(self, padding_strategy: PaddingStrategy, **options: Any) -> None:
        if padding_strategy == PaddingStrategy.MAX_LENGTH:
            padding_strategy = PaddingStrategy.LONGEST
        options["truncation_strategy"] = TruncationStrategy.DO_NOT_TRUNCATE
        super().set_truncation_and_padding(padding_strategy=padding_strategy, **options)


@dataclass
class GuardedOutput(ModelOutput):
    logits: Tensor | None = None
    margins: Tensor | None = None
    """Each label is certified if this is above 0. It is minus infinity where no bound is known."""


class GuardedModel(PreTrainedModel):
    """This is a network behind its guards. It predicts, and gives no gradients."""

    config_class = GuardedConfig

    def __init__(self, config: GuardedConfig) -> None:
        super().__init__(config)
        self.network = empty_classifier(config.network)
        self.texts = TextClassifier(config.to_dict(), config.network_tokenizer)
        self.post_init()

    def _init_weights(self, module: torch.nn.Module) -> None:
        """Leave the weights to the network's own class."""

    def forward(self, input_ids: Tensor, **_: Any) -> GuardedOutput:
        inputs = [_spelled_by(row) for row in input_ids.tolist()]
        logits = self.texts.logits(inputs, self._network_logits)
        proved = [each["margin"] for each in self.texts.answers(inputs, logits) if "margin" in each]
        margins = [-math.inf if margin is None else margin for margin in proved]
        return GuardedOutput(
            logits=torch.tensor(logits, device=self.device),
            margins=torch.tensor(margins, device=self.device) if margins else None,
        )

    @torch.no_grad()
    def _network_logits(self, batch: dict[str, np.ndarray]) -> np.ndarray:
        tensors = {name: torch.from_numpy(array).to(self.device) for name, array in batch.items()}
        return self.network(**tensors).logits.float().cpu().numpy()


class CertifyingPipeline(TextClassificationPipeline):
    """This pipeline adds `certified` and `margin` to the label that a certified model predicts."""

    def postprocess(self, model_outputs: GuardedOutput, **options: Any) -> Any:
        answer = super().postprocess(model_outputs, **options)
        margin = model_outputs["margins"][0].item()
        label = self.model.config.id2label[model_outputs["logits"][0].argmax().item()]
        for each in [answer] if isinstance(answer, dict) else answer:
            if each["label"] == label:
                each.update(certified=margin > 0, margin=margin if margin > -math.inf else None)
        return answer


def _spelled_by(row: list[int]) -> ModelInput:
    tokens = [token for token in row if token != PADDING]
    if tokens[-1:] != [END] or max(tokens) > END or tokens.count(END) > 2:
        raise InputError(
            "This model's guards need whole texts. Give it the tokens of its own tokenizer, uncut: "
            "AutoTokenizer.from_pretrained(FOLDER, trust_remote_code=True)"
        )
    first = tokens.index(END)
    sides = [tokens[:first], tokens[first + 1 : -1]] if tokens.count(END) == 2 else [tokens[:first]]
    return model_input([bytes(side).decode() for side in sides])
