"""A training step is one shared forward pass, whose loss each defense changes in turn."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager

import torch
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ta_defense.data.examples import ModelInput
from ta_defense.defenses.base import Defense, Step
from ta_defense.guards.base import Guard, GuardContext, rewrite_inputs
from ta_defense.models.interface import encode, represent, tapped_embeddings
from ta_defense.support.errors import InputError
from ta_defense.training.one_label import loss_under


def training_inputs(
    inputs: Sequence[ModelInput],
    defenses: Sequence[Defense],
    guards: Sequence[Guard],
    tokenizer: PreTrainedTokenizerBase,
) -> Sequence[ModelInput]:
    """Rewrite a batch by the defenses and then by the guards, which always stand last."""
    for defense in defenses:
        rewritten = defense.rewrite_batch(inputs, tokenizer)
        if not isinstance(rewritten, Sequence) or len(rewritten) != len(inputs):
            raise InputError(
                f"{type(defense).__name__}.rewrite_batch must return a list with one input for "
                "each that it is given."
            )
        inputs = rewritten
    return rewrite_inputs(guards, inputs, GuardContext(tokenizer))


def defended_loss(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    defenses: Sequence[Defense],
    *,
    inputs: Sequence[ModelInput],
    targets: Tensor,
    is_adversarial: Tensor,
    adversarial_weight: float,
    row_losses: Callable[[Tensor, Tensor], Tensor],
    progress: float = 1.0,
) -> tuple[Tensor, Tensor]:
    """Return a batch's loss and its logits. `row_losses` takes logits and targets."""
    batch = encode(tokenizer, inputs, targets.device)
    weights = torch.where(is_adversarial, adversarial_weight, 1.0)
    if not defenses:
        logits = model(**batch)[0]
        return (weights * row_losses(logits, targets)).mean(), logits
    same_dropout = _replaying_draws(targets.device)
    needs_embeddings = any(defense.needs_embeddings for defense in defenses)
    with ExitStack() as stack:
        embeddings = stack.enter_context(tapped_embeddings(model)) if needs_embeddings else []
        logits, representations = represent(model, batch)
    step = Step(
        model=model,
        tokenizer=tokenizer,
        batch=batch,
        targets=targets,
        is_adversarial=is_adversarial,
        logits=logits,
        representations=representations,
        embeddings=embeddings[0] if needs_embeddings else None,
        inputs=inputs,
        weights=weights,
        same_dropout=same_dropout,
        progress=progress,
    )
    loss = (weights * row_losses(logits, targets)).mean()
    for defense in sorted(defenses, key=lambda each: each.loss_order):
        loss = loss_under(defense, step, loss)
        if not isinstance(loss, Tensor) or loss.numel() != 1:
            raise InputError(f"{type(defense).__name__}.loss must return a tensor of one number.")
    return loss, logits


def _replaying_draws(device: torch.device) -> Callable[[], AbstractContextManager[None]]:
    """Return a maker of contexts, in each of which PyTorch draws what it is about to draw now."""
    if device.type == "cpu":
        generator, where = torch, []
    else:
        generator, where = torch.get_device_module(device), [device]
    state = generator.get_rng_state(*where)

    @contextmanager
    def replaying() -> Iterator[None]:
        later = generator.get_rng_state(*where)
        generator.set_rng_state(state, *where)
        try:
            yield
        finally:
            generator.set_rng_state(later, *where)

    return replaying
