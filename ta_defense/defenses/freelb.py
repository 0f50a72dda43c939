"""FreeLB (Zhu et al., ICLR 2020) trains along a path of gradient ascent on the embeddings."""

from typing import ClassVar

import torch
from pydantic import Field
from torch import Tensor

from ta_defense.defenses.base import Defense, Step


class FreeLB(Defense):
    """This defense takes the mean loss at `steps` points on a path of gradient ascent.

    The path starts at the clean text, whereas the paper's starts at a random point.
    Sizes are Frobenius norms of a text's whole perturbation, in units of the mean length of a
    token's embedding, so that one setting suits any model. For BERT the unit is about 1.
    """

    needs_embeddings: ClassVar[bool] = True
    fits_multi_label: ClassVar[bool] = True
    loss_order: ClassVar[int] = -2

    steps: int = Field(default=3, ge=2, le=100)
    step_size: float = Field(default=0.1, gt=0)
    max_norm: float = Field(default=0.3, gt=0)

    def loss(self, step: Step, loss: Tensor) -> Tensor:
        clean = step.embeddings
        is_token = step.batch["attention_mask"][..., None]
        assert clean is not None
        if not is_token.any():
            return loss
        unit = (clean.detach().norm(dim=-1, keepdim=True) * is_token).sum() / is_token.sum()
        losses, moved, shift = [step.task_loss(step.logits)], clean, torch.zeros_like(clean)
        for _ in range(self.steps - 1):
            (gradient,) = torch.autograd.grad(losses[-1], moved, retain_graph=True)
            gradient = gradient * is_token
            shift = shift + self.step_size * unit * gradient / _norm(gradient)
            shift = shift * (self.max_norm * unit / _norm(shift)).clamp(max=1)
            moved = clean + shift
            # Under another dropout mask, the gradient would point uphill on another network.
            with step.same_dropout():
                logits, _ = step.forward(step.batch, moved)
            losses.append(step.task_loss(logits))
        return loss - losses[0] + torch.stack(losses).mean()


def _norm(values: Tensor) -> Tensor:
    return values.norm(dim=(1, 2), keepdim=True).clamp_min(1e-20)
