"""These are the BiLSTM and the TextCNN (Kim 2014) of the SIWCon paper, over word vectors."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import PretrainedConfig, PreTrainedModel

from ta_defense.models.bilstm import BiLSTM
from ta_defense.models.interface import ClassifierOutput
from ta_defense.models.pooling import masked_max, masked_mean


class WordModelConfig(PretrainedConfig):
    def __init__(
        self,
        vocab_size: int = 3,
        embedding_size: int = 300,
        hidden_size: int = 150,
        dropout: float = 0.3,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"pad_token_id": 0, **kwargs})
        self.vocab_size = vocab_size
        self.embedding_size = embedding_size
        self.hidden_size = hidden_size
        self.dropout = dropout


class LSTMConfig(WordModelConfig):
    model_type = "ta-defense-lstm"
    __init__ = WordModelConfig.__init__  # Transformers 5 replaces one that is only inherited.


class CNNConfig(WordModelConfig):
    model_type = "ta-defense-cnn"
    __init__ = WordModelConfig.__init__


class WordModel(PreTrainedModel):
    """A word model embeds words, lets a subclass read them, and classifies the pooled states.

    The classifier takes the maximum of each feature over the text. The sentence representation is
    the mean of the same states.
    """

    def __init__(self, config: WordModelConfig, width: int) -> None:
        super().__init__(config)
        self.embeddings = nn.Embedding(config.vocab_size, config.embedding_size)
        self.dropout = nn.Dropout(config.dropout)
        self.classifier = nn.Linear(width, config.num_labels)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embeddings

    def _init_weights(self, module: nn.Module) -> None:
        """Keep PyTorch's own initial values."""

    def read(self, vectors: Tensor, mask: Tensor) -> Tensor:
        """Return the states, of shape (batch, length, width). Padding must not affect words."""
        raise NotImplementedError

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        **_: Any,
    ) -> ClassifierOutput:
        if inputs_embeds is None:
            assert input_ids is not None, "Give input_ids or inputs_embeds."
            # A tokenizer gives floats for a batch of empty texts.
            inputs_embeds = self.embeddings(input_ids.long())
        if attention_mask is None:
            attention_mask = inputs_embeds.new_ones(inputs_embeds.shape[:2])
        vectors, mask = inputs_embeds, attention_mask.bool()
        if vectors.shape[1] == 0:
            vectors, mask = nn.functional.pad(vectors, (0, 0, 0, 1)), mask.new_zeros(len(mask), 1)
        states = self.read(self.dropout(vectors), mask)
        logits = self.classifier(self.dropout(masked_max(states, mask)))
        return ClassifierOutput(logits, masked_mean(states, mask))


class LSTMClassifier(WordModel):
    config_class = LSTMConfig
    family = "lstm"

    def __init__(self, config: LSTMConfig) -> None:
        super().__init__(config, 2 * config.hidden_size)
        self.lstm = BiLSTM(config.embedding_size, config.hidden_size)
        self.post_init()

    def read(self, vectors: Tensor, mask: Tensor) -> Tensor:
        return self.lstm(vectors, mask)


class CNNClassifier(WordModel):
    config_class = CNNConfig
    family = "cnn"
    _WINDOWS = (3, 4, 5)

    def __init__(self, config: CNNConfig) -> None:
        super().__init__(config, len(self._WINDOWS) * config.hidden_size)
        self.filters = nn.ModuleList(
            nn.Conv1d(config.embedding_size, config.hidden_size, window, padding=window // 2)
            for window in self._WINDOWS
        )
        self.post_init()

    def read(self, vectors: Tensor, mask: Tensor) -> Tensor:
        length, channels = mask.shape[1], (vectors * mask[..., None]).transpose(1, 2)
        maps = [convolve(channels)[..., :length] for convolve in self.filters]
        return torch.cat(maps, dim=1).transpose(1, 2).relu()


WORD_MODELS: dict[str, type[LSTMClassifier | CNNClassifier]] = {
    "lstm": LSTMClassifier,
    "cnn": CNNClassifier,
}
