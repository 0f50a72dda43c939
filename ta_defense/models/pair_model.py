"""Put a head that compares two sentences on any Hugging Face encoder.

The model takes the tokenizer's ordinary encoding of a pair and splits it itself, so that
TextAttack's stock trainer and wrappers work with it in either mode.
"""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, PretrainedConfig, PreTrainedModel

from ta_defense.models.interface import ClassifierOutput
from ta_defense.models.pair_heads import DPMHead, Sentence, SiameseHead
from ta_defense.models.sentence_cache import SentenceCache
from ta_defense.schemas.recipe import PairModelSettings
from ta_defense.support.errors import InputError


def without_gpu_shortcuts(model_type: str | None) -> dict[str, Any]:
    """Return the settings under which a model runs on a GPU as it does on a CPU.

    Left alone, ModernBERT compiles itself, which needs a C compiler. It also takes FlashAttention
    wherever that is installed, which rounds to bfloat16 and flattens the batch.
    """
    if model_type == "modernbert":
        return {"reference_compile": False, "attn_implementation": "sdpa"}
    return {}


class PairConfig(PretrainedConfig):
    """This holds the encoder's config, the head's settings, and how two texts are joined."""

    model_type = "ta-defense-pair"

    def __init__(
        self,
        backbone: dict[str, Any] | None = None,
        settings: dict[str, Any] | None = None,
        separators: int = 1,
        score_range: list[float] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.backbone = backbone or {}
        self.settings = settings or {}
        self.separators = separators
        self.score_range = score_range
        self.texts_per_input = 2


class PairModel(PreTrainedModel):
    """A pair model encodes two texts, and gives their token states to a head that compares them.

    In interaction mode the encoder reads both texts together. Otherwise it reads each one alone.
    """

    config_class = PairConfig
    base_model_prefix = "backbone"

    def __init__(self, config: PairConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config)
        self.settings = PairModelSettings(**config.settings)
        plain = without_gpu_shortcuts(config.backbone.get("model_type"))
        backbone_config = AutoConfig.for_model(**config.backbone | plain)
        width, outputs = backbone_config.hidden_size, config.num_labels
        self.head = (
            DPMHead(width, outputs, self.settings)
            if self.settings.head == "dpm"
            else SiameseHead(width, outputs, config.score_range or (0, 1))
        )
        # This must come before the backbone is attached, or it would draw those weights again.
        self.post_init()
        self.backbone = backbone or AutoModel.from_config(backbone_config)
        if hasattr(self.backbone, "pooler"):
            self.backbone.pooler = None
        self.gradient_passes = 0

    def get_input_embeddings(self) -> nn.Embedding:
        return self.backbone.get_input_embeddings()

    def _init_weights(self, module: nn.Module) -> None:
        """Keep PyTorch's own initial values."""

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        sentence_cache: SentenceCache | None = None,
        **_: Any,
    ) -> ClassifierOutput:
        if torch.is_grad_enabled():
            self.gradient_passes += 1  # This tells a SentenceCache that the weights may change.
        embeddings = self.get_input_embeddings()
        vectors = embeddings(input_ids) if inputs_embeds is None else inputs_embeds
        if input_ids is None:
            is_separator = (vectors == embeddings.weight[self.config.sep_token_id]).all(-1)
        else:
            is_separator = input_ids == self.config.sep_token_id
        real = torch.ones_like(is_separator) if attention_mask is None else attention_mask.bool()
        is_separator = is_separator & real
        if (is_separator.sum(1) <= self.config.separators).any():
            raise InputError("This model compares two texts, but was given one. Give it pairs.")
        separators_before = is_separator.long().cumsum(1) - is_separator.long()
        in_first = real & (separators_before == 0)
        in_second = real & (separators_before >= self.config.separators)
        # Each side keeps [CLS] and its closing separator, so an empty text still has tokens.
        sides = torch.cat([in_first, in_second | (real & (real.long().cumsum(1) == 1))])

        if self.settings.mode == "interaction":
            joint = _select(vectors, real)
            segments = {}
            if token_type_ids is not None:
                segments["token_type_ids"] = _select(token_type_ids[..., None], real).states[..., 0]
            states = self._encode(joint, **segments)
            selected = _select(sides[..., None], real.repeat(2, 1)).states[..., 0]
            both = _select(states.repeat(2, 1, 1), selected)
        else:
            apart = _select(vectors.repeat(2, 1, 1), sides)
            if sentence_cache is None or input_ids is None:
                states = self._encode(apart)
            else:
                ids = _select(input_ids.repeat(2, 1)[..., None], sides).states[..., 0]
                states = sentence_cache.states(self, ids, apart, self._encode)
            both = Sentence(states * apart.mask[..., None], apart.mask)
        return self.head(*map(Sentence, both.states.chunk(2), both.mask.chunk(2)))

    def _encode(self, text: Sentence, **segments: Tensor) -> Tensor:
        mask = text.mask.long()
        return self.backbone(inputs_embeds=text.states, attention_mask=mask, **segments)[0]


def _select(values: Tensor, kept: Tensor) -> Sentence:
    """Move the kept tokens of (batch, length, width) to the left, and pad them with zeros."""
    lengths = kept.sum(1, keepdim=True)
    longest: Any = lengths.max()  # As an int, it would be a constant in an ONNX export.
    mask = torch.arange(longest, device=kept.device) < lengths
    selected = values.new_zeros(*mask.shape, values.shape[-1])
    selected[mask] = values[kept]
    return Sentence(selected, mask)
