"""Compute an encoder's matrix products in 8-bit integers, through oneDNN.

Each token is scaled by its own range, so an output does not depend on the rest of its batch.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ta_defense.speed.onednn import has_onednn
from ta_defense.speed.packed import Layer, as_tokens, encode_packed, layers_of

# Weights are rounded to quantized numbers up to this size. Without VNNI instructions, a sum of two
# full 8-bit products overflows, and one range for all processors keeps their results alike.
_LARGEST_WEIGHT = 63
# This many input features of each layer stay in float32. A few features dwarf the rest, and would
# use up the 8-bit range (Dettmers et al. 2022).
_OUTLIERS = 14
# Adding this rounds a float32 to a whole number, which its lowest byte then holds.
_WHOLE_NUMBERS = 1.5 * 2**23
_LINEAR_PARTS = ("query", "key", "value", "mix", "widen", "narrow")
# Any text shows which inputs of a layer are outliers. A fixed one does not vary with the data.
_SAMPLE = (
    "The film was long, but we liked most of it. Nobody could say why the second half felt so "
    "much worse than the first, or what happened to the music!"
)


def fast_int8(device: torch.device) -> bool:
    """Tell whether oneDNN's 8-bit linear layers can run on the device."""
    return has_onednn(device) and hasattr(torch.ops.onednn, "qlinear_pointwise")


def has_int8_instructions(device: torch.device) -> bool:
    """Tell whether the processor has VNNI. Without it, only a wide model gains from 8 bits."""
    return fast_int8(device) and torch.cpu._is_vnni_supported()


class Quantized(NamedTuple):
    """Each of these rows is its `step` times its bytes, plus its lowest value and its outliers."""

    bytes: Tensor
    step: Tensor
    rest: Tensor
    """Its columns are the outliers, the lowest value, and 1."""


class Int8Linear:
    """This layer computes what `linear` does, approximately, in 8-bit integers.

    `sample` holds typical input rows. The features that are largest in it stay in float32.
    """

    def __init__(self, linear: nn.Linear, sample: Tensor) -> None:
        self.outliers = sample.abs().amax(0).topk(_OUTLIERS).indices
        weight = linear.weight.index_fill(1, self.outliers, 0)
        self.steps = (weight.abs().amax(1) / _LARGEST_WEIGHT).clamp_min(1e-20)
        quantized = (weight / self.steps[:, None]).round_()
        self.packed = torch.ops.onednn.qlinear_prepack(quantized.to(torch.int8), None)
        self.zeros = torch.zeros(linear.out_features, dtype=torch.long)
        rounded = quantized.mul_(self.steps[:, None])
        bias = linear.bias + weight.sub_(rounded) @ sample.mean(0)
        # One small float32 product adds the outliers, each row's offset, and the bias.
        self.rest = torch.cat([linear.weight[:, self.outliers].T, rounded.sum(1)[None], bias[None]])

    def __call__(self, rows: Tensor) -> Tensor:
        """Return the layer's output, and leave `rows` overwritten."""
        return self.product(self.quantize(rows))

    def quantize(self, rows: Tensor) -> Quantized:
        """Round the rows to bytes, and leave `rows` overwritten."""
        outliers = rows.index_select(1, self.outliers)
        low = rows.index_fill_(1, self.outliers, 0).amin(1, keepdim=True)
        step = ((rows.amax(1, keepdim=True) - low) / 254).clamp_min_(1e-20)
        zero = (low / step).floor_().neg_()
        rounded = rows.mul_(1 / step).add_(zero + _WHOLE_NUMBERS).view(torch.int32)
        rest = torch.cat([outliers, -zero * step, torch.ones_like(low)], dim=1)
        return Quantized(rounded.to(torch.uint8), step, rest)

    def product(self, rows: Quantized) -> Tensor:
        weights = (self.packed, self.steps, self.zeros, None)
        product = torch.ops.onednn.qlinear_pointwise.default(
            rows.bytes, 1.0, 0, *weights, 1.0, 0, torch.float32, "none", [], ""
        )
        return product.mul_(rows.step).addmm_(rows.rest, self.rest)


class _Int8Layer(Layer):
    """This layer rounds its input once for three products, and copies what it will add back."""

    def project(self, queries: Tensor, states: Tensor) -> Sequence[Tensor]:
        shared = self.key.quantize(states.clone())
        asking = shared if queries is states else self.key.quantize(queries.clone())
        return self.query.product(asking), self.key.product(shared), self.value.product(shared)

    def rest(self, attended: Tensor, states: Tensor) -> Tensor:
        states = self.first_norm(self.mix(attended).add_(states))
        widened = self.activation(self.widen(states.clone()))
        return self.last_norm(self.narrow(widened).add_(states))


@torch.no_grad()
def int8_layers(encoder: Any, tokenizer: Any) -> list[Layer]:
    """Return the encoder's layers with 8-bit products, for `encode_packed`."""
    layers, samples = layers_of(encoder), {}

    def keep(linear: nn.Module, inputs: tuple[Tensor]) -> None:
        samples[linear] = inputs[0]

    with ExitStack() as hooks:
        for layer in layers:
            for name in _LINEAR_PARTS:
                hooks.enter_context(getattr(layer, name).register_forward_pre_hook(keep))
        encode_packed(encoder, [as_tokens(tokenizer(_SAMPLE, truncation=True).input_ids)])

    def converted(name: str, part: Any) -> Any:
        return Int8Linear(part, samples[part]) if name in _LINEAR_PARTS else part

    return [
        _Int8Layer(**{name: converted(name, part) for name, part in vars(layer).items()})
        for layer in layers
    ]
