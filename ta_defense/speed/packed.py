"""Run BERT and similar encoders for inference, without padding or unread outputs.

The tokens of a batch lie end to end in one matrix. Only attention needs to know where texts end.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby
from operator import attrgetter
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

Tokens = tuple[bytes, ...]
"""This holds one input's token ids as int32, and then its segment ids if the model takes them."""

# A matrix's count of rows is rounded up to a multiple of this. oneDNN builds and keeps a kernel
# for each shape, and leftover rows go through kernels that round differently.
_ROW_MULTIPLE = 16
_BERT_PARTS = (
    *("attention.self.query", "attention.self.key", "attention.self.value"),
    *("attention.output.dense", "attention.output.LayerNorm"),
    *("intermediate.dense", "intermediate.intermediate_act_fn", "output.dense", "output.LayerNorm"),
)
_DISTILBERT_PARTS = (
    *("attention.q_lin", "attention.k_lin", "attention.v_lin"),
    *("attention.out_lin", "sa_layer_norm"),
    *("ffn.lin1", "ffn.activation", "ffn.lin2", "output_layer_norm"),
)


def as_tokens(*fields: Sequence[int]) -> Tokens:
    return tuple(np.array(field, dtype=np.int32).tobytes() for field in fields)


def ids_of(field: bytes) -> np.ndarray:
    return np.frombuffer(field, dtype=np.int32)


def length_of(row: Tokens) -> int:
    return len(row[0]) // 4


def bytes_of(row: Tokens) -> int:
    return sum(map(len, row))


@dataclass(frozen=True)
class Layer:
    """These are the parts of a transformer layer, under the same names for every architecture."""

    query: Any
    key: Any
    value: Any
    mix: Any
    first_norm: Any
    widen: Any
    activation: Any
    narrow: Any
    last_norm: Any

    def project(self, queries: Tensor, states: Tensor) -> Sequence[Tensor]:
        return self.query(queries), self.key(states), self.value(states)

    def rest(self, attended: Tensor, states: Tensor) -> Tensor:
        """Compute the layer's output from the attended values and the layer's input."""
        states = self.first_norm(self.mix(attended).add_(states))
        return self.last_norm(self.narrow(self.activation(self.widen(states))).add_(states))


def layers_of(encoder: Any) -> list[Layer]:
    if encoder.config.model_type == "distilbert":
        layers, parts = encoder.transformer.layer, _DISTILBERT_PARTS
    else:
        layers, parts = encoder.encoder.layer, _BERT_PARTS
    found = [Layer(*attrgetter(*parts)(layer)) for layer in layers]
    if type(found[0].activation).__name__ == "GELUActivation":  # In place, it stays in the cache.
        return [replace(layer, activation=torch.ops.aten.gelu_) for layer in found]
    return found


def can_pack(encoder: nn.Module) -> bool:
    """Tell whether `encode_packed` can run this encoder."""
    config: Any = encoder.config
    known = ("BertModel", "DistilBertModel", "RobertaModel", "XLMRobertaModel")
    plain = getattr(config, "position_embedding_type", "absolute") == "absolute"
    changed = any(getattr(config, name, None) for name in ("is_decoder", "pruned_heads"))
    return type(encoder).__name__ in known and plain and not changed


def encode_packed(
    encoder: Any,
    rows: Sequence[Tokens],
    positions: Sequence[int] | None = None,
    layers: Sequence[Layer] = (),
) -> Tensor:
    """Return the last hidden state of every token, with the rows end to end.

    With `positions`, return one state for each row: that of the token at its position.
    `layers` run in place of the encoder's own.

    The encoder must be in eval mode. It is fastest where rows of one length are neighbours.
    """
    groups = [list(group) for _, group in groupby(rows, key=length_of)]
    shapes = [(len(group), length_of(group[0])) for group in groups]
    states = _stacked([_embedded(encoder, group).flatten(0, 1) for group in groups])
    layers = layers or layers_of(encoder)
    heads = encoder.config.num_attention_heads
    for layer in layers:
        queries, query_shapes = states, shapes
        if positions is not None and layer is layers[-1]:
            # Nothing reads the last layer's other outputs, so they are not computed.
            starts = accumulate(map(length_of, rows), initial=0)
            wanted = [start + position for start, position in zip(starts, positions, strict=False)]
            queries = _stacked([states[wanted]])
            query_shapes = [(count, 1) for count, _ in shapes]
        projected = zip(layer.project(queries, states), (query_shapes, shapes, shapes), strict=True)
        parts = zip(*(_by_text(*each, heads) for each in projected), strict=True)
        attended = [scaled_dot_product_attention(*part).transpose(1, 2) for part in parts]
        states = layer.rest(_stacked([a.reshape(-1, states.shape[1]) for a in attended]), queries)
    return states[: sum(map(length_of, rows)) if positions is None else len(rows)]


def _stacked(parts: list[Tensor]) -> Tensor:
    """Join matrices, and add rows of zeros up to a multiple of `_ROW_MULTIPLE`."""
    spare = -sum(map(len, parts)) % _ROW_MULTIPLE
    return torch.cat([*parts, parts[0].new_zeros(spare, parts[0].shape[1])])


def _embedded(encoder: Any, rows: Sequence[Tokens]) -> Tensor:
    fields = (np.stack([*map(ids_of, field)]) for field in zip(*rows, strict=True))
    ids, *segments = (torch.from_numpy(field).to(encoder.device, torch.long) for field in fields)
    if segments and encoder.config.model_type != "distilbert":
        return encoder.embeddings(input_ids=ids, token_type_ids=segments[0])
    return encoder.embeddings(input_ids=ids)


def _by_text(states: Tensor, shapes: list[tuple[int, int]], heads: int) -> list[Tensor]:
    """Split packed states into one view for each run of equally long texts.

    A view's shape is (texts, heads, length, width of a head).
    """
    sizes = [count * length for count, length in shapes]
    runs = states[: sum(sizes)].split(sizes)
    return [
        run.view(*shape, heads, -1).transpose(1, 2) for run, shape in zip(runs, shapes, strict=True)
    ]
