"""The optimizer is the stock trainer's, with a learning rate of its own for the model's head."""

import torch
from transformers import PreTrainedModel

_SPENT_MOMENTUM = 1e-25
_STEPS_BETWEEN_DROPS = 100


def with_head_rate(
    stock: torch.optim.Optimizer,
    model: PreTrainedModel,
    encoder_rate: float,
    head_rate: float,
    device: torch.device,
) -> torch.optim.AdamW:
    """Split each of the stock optimizer's groups into the encoder's weights and the head's."""
    encoder = set(model.base_model.parameters())
    groups = []
    for group in stock.param_groups:
        in_encoder = [weights for weights in group["params"] if weights in encoder]
        in_head = [weights for weights in group["params"] if weights not in encoder]
        for part, rate in ((in_encoder, encoder_rate), (in_head, head_rate)):
            groups.append({"params": part, "weight_decay": group["weight_decay"], "lr": rate})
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
