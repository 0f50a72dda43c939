"""Load the attacks' helper models."""

from pathlib import Path
from typing import Any

import torch
from transformers import PreTrainedModel
from transformers.utils import logging

from ta_defense.speed.onednn import has_onednn, use_onednn_layers
from ta_defense.support.patching import replaced


def load_quietly(model_class: Any, folder: Path, device: str, **options: Any) -> PreTrainedModel:
    """Load a model in eval mode, without the warning about the checkpoint's unused heads."""
    with replaced(logging.get_logger("transformers.modeling_utils"), "disabled", True):
        return model_class.from_pretrained(folder, **options).to(device).eval()


def load_encoder(model_class: Any, folder: Path, device: str, **options: Any) -> PreTrainedModel:
    """Load a BERT-like model for inference, with oneDNN's linear layers where they can run."""
    model = load_quietly(model_class, folder, device, **options)
    if has_onednn(model.device):
        # Float32 weights stay in their mapped file. A copy would double the peak, to save 5%.
        use_onednn_layers(model, reorder=model.dtype != torch.float32)
    return model
