"""Run linear layers through oneDNN, for inference on x86.

PyTorch's own float32 products go through MKL, which is a quarter slower on AMD's processors.
"""

from typing import Any

import torch
from torch import Tensor, nn


def has_onednn(device: torch.device) -> bool:
    on_x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return device.type == "cpu" and on_x86 and torch.backends.mkldnn.is_available()


class _OneDnnLinear(nn.Module):
    """With `reorder`, this layer copies its weights to oneDNN's layout, once and for all calls."""

    def __init__(self, linear: nn.Linear, reorder: bool) -> None:
        super().__init__()
        self.matrix, self.bias = linear.weight.detach(), linear.bias
        if reorder:
            self.matrix = torch.ops.mkldnn._reorder_linear_weight(self.matrix, 256)

    def forward(self, rows: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(rows, self.matrix, self.bias, "none", [], "")

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the layer as a plain `nn.Linear`.

        TextAttack pickles an attack for its workers, and oneDNN's layout cannot be pickled.
        """
        return _plain_linear, (self.matrix.to_dense(), self.bias)


def _plain_linear(weight: Tensor, bias: nn.Parameter | None) -> nn.Linear:
    linear = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    linear.weight, linear.bias = nn.Parameter(weight), bias  # type: ignore[assignment]
    return linear


def use_onednn_layers(model: nn.Module, reorder: bool = True) -> None:
    """Replace the model's linear layers with oneDNN's, in place.

    Afterwards they can be called, but not trained or moved to another device.
    """
    for parent in list(model.modules()):
        for name, layer in parent.named_children():
            if isinstance(layer, nn.Linear):
                setattr(parent, name, _OneDnnLinear(layer, reorder))
