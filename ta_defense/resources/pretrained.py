"""Load the attacks' helper models."""

from pathlib import Path
from typing import Any

from transformers import PreTrainedModel
from transformers.utils import logging

from ta_defense.speed.onednn import has_onednn, reorder_linear_layers
from ta_defense.support.patching import replaced


def load_quietly(model_class: Any, folder: Path, device: str, **options: Any) -> PreTrainedModel:
    """Load a model in eval mode, without the warning about the checkpoint's unused heads."""
    with replaced(logging.get_logger("transformers.modeling_utils"), "disabled", True):
        return model_class.from_pretrained(folder, **options).to(device).eval()


def load_encoder(model_class: Any, folder: Path, device: str, **options: Any) -> PreTrainedModel:
    """Load a BERT-like model for inference, with oneDNN's linear layers where they can run."""
    model = load_quietly(model_class, folder, device, **options)
    if has_onednn(model.device):
        reorder_linear_layers(model)
        # Any weight that still lies in the mapped file would keep all of that file in memory.
        for weights in model.parameters():
            weights.data = weights.data.clone()
    return model
