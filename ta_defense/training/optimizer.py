"""The optimizer is the stock trainer's, with a learning rate for each part of the model."""

import torch
from transformers import PreTrainedModel

_SPENT_MOMENTUM = 1e-25
_STEPS_BETWEEN_DROPS = 100


def with_own_rates(
    stock: torch.optim.Optimizer,
    model: PreTrainedModel,
    encoder_rate: float,
    head_rate: float,
    embedding_rate: float,
    device: torch.device,
) -> torch.optim.AdamW:
    """Split each of the stock optimizer's groups into the encoder, the head and the token table."""
    table = set(model.get_input_embeddings().parameters())
    encoder = set(model.base_model.parameters()) - table
    parts = (
        (encoder, encoder_rate),
        (set(model.parameters()) - encoder - table, head_rate),
        (table, embedding_rate),
    )
    groups = []
    for group in stock.param_groups:
        for part, rate in parts:
            own = [weights for weights in group["params"] if weights in part]
            groups.append({"params": own, "weight_decay": group["weight_decay"], "lr": rate})
    # The fused optimizer makes the same update in one pass over the weights.
    optimizer = torch.optim.AdamW(groups, fused=device.type in ("cpu", "cuda"))
    if device.type == "cpu":
        optimizer.register_step_post_hook(_drop_spent_momentum)
    return optimizer


def _drop_spent_momentum(optimizer: torch.optim.Optimizer, *_: object) -> None:
    """Zero the momentum that is too small to move a weight.

    A rare word's decays into subnormal numbers, on which a processor's step is ten times slower.
    """
    for state in optimizer.state.values():
        if int(state["step"]) % _STEPS_BETWEEN_DROPS == 0:
            state["exp_avg"].masked_fill_(state["exp_avg"].abs() < _SPENT_MOMENTUM, 0)
