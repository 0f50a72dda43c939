"""PyTorch writes ONNX by tracing one call. These modules give it calls that hold for any input."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from ta_defense.models.bilstm import BiLSTM
from ta_defense.models.word_models import LSTMClassifier


class Traceable(nn.Module):
    """This takes a network's named inputs by position, and returns its logits."""

    def __init__(self, network: PreTrainedModel, fields: Sequence[str]) -> None:
        super().__init__()
        if isinstance(network, LSTMClassifier):
            network = copy.deepcopy(network)
            network.lstm = _StockBiLSTM(network.lstm)
        self.network, self.fields = network, fields

    def forward(self, *arrays: Tensor) -> Tensor:
        return self.network(**dict(zip(self.fields, arrays, strict=True))).logits


class _StockBiLSTM(nn.Module):
    """This has PyTorch's own layers with the weights of ours, whose loop would be traced unrolled.

    It takes padding on the right.
    """

    def __init__(self, ours: BiLSTM) -> None:
        super().__init__()
        self.forwards, self.backwards = _stock_layer(ours, 0), _stock_layer(ours, 1)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        mirrored = (mask.long().sum(1, keepdim=True) - 1 - torch.arange(mask.shape[1])).clamp(min=0)

        def turned(rows: Tensor) -> Tensor:
            return rows.gather(1, mirrored[..., None].expand_as(rows))

        return torch.cat([self.forwards(vectors)[0], turned(self.backwards(turned(vectors))[0])], 2)


def _stock_layer(ours: BiLSTM, direction: int) -> nn.LSTM:
    def in_stock_order(weights: Tensor) -> Tensor:
        input_gate, forget_gate, output_gate, cell = weights[direction].T.chunk(4)
        return torch.cat([input_gate, forget_gate, cell, output_gate])

    layer = nn.LSTM(ours.from_input.shape[1], ours.hidden, batch_first=True)
    weights = {
        "weight_ih_l0": in_stock_order(ours.from_input),
        "weight_hh_l0": in_stock_order(ours.from_state),
        "bias_ih_l0": in_stock_order(ours.bias)[:, 0],
        "bias_hh_l0": torch.zeros(4 * ours.hidden),
    }
    layer.load_state_dict(weights)
    return layer
