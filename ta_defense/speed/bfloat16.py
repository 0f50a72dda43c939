"""Convert a model to bfloat16 for inference."""

import copy
from typing import Any

import torch

from ta_defense.speed.onednn import use_onednn_layers


def fast_bfloat16(device: torch.device) -> bool:
    """Tell whether the device has bfloat16 instructions. Emulation is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    has_instructions = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    # Only oneDNN uses these instructions, and it may be missing or set to avoid them.
    onednn_uses_them = (
        torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )
    return has_instructions and onednn_uses_them


def in_bfloat16(model: Any, reorder: bool) -> Any:
    """Return a copy of the model in bfloat16.

    With `reorder`, a CPU's linear layers take oneDNN's layout. That suits a model whose layers are
    called but whose weights are never read, as in `encode_packed`.
    """
    converted = copy.deepcopy(model).to(torch.bfloat16)
    if reorder and converted.device.type == "cpu" and fast_bfloat16(converted.device):
        use_onednn_layers(converted.base_model)
    return converted
