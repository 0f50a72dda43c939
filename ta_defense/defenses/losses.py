"""These losses are pure functions of tensors."""

import math

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

# The logits of `balanced_bounded_loss` are multiplied by this, since a copy's margins are small.
_SHARPNESS = 3


def siwcon_loss(originals: Tensor, first: Tensor, second: Tensor, temperature: float) -> Tensor:
    """Compute equation 7 of Zhan et al. (2023) from representations (batch, width) and two views.

    Its denominator compares each sentence with itself too, and the loss can be negative. The
    sums are taken as log-sum-exp, because exp(1 / 0.01) overflows float32.
    """
    r, a, b = (normalize(vectors, dim=1) for vectors in (originals, first, second))
    positive = torch.stack([(a * b).sum(1), (r * a).sum(1), (r * b).sum(1)], dim=1)
    own = torch.eye(len(r), dtype=torch.bool, device=r.device)
    other_views = [(r @ view.T).masked_fill(own, -torch.inf) for view in (a, b)]
    negative = torch.cat([r @ r.T, *other_views], dim=1)
    return ((negative / temperature).logsumexp(1) - (positive / temperature).logsumexp(1)).mean()


def balanced_bounded_loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Compute a soft count of wrong rows, in which the classes that hold up least weigh most.

    It is the generalised cross-entropy of Zhang and Sabuncu (2018), so a hopeless row stops
    pulling. Its exponent gives a guess a survival of one half, for any number of classes.
    """
    bits = math.log2(logits.shape[1])
    survival = (-cross_entropy(_SHARPNESS * logits, targets, reduction="none") / bits).exp()
    survivors = survival.new_zeros(logits.shape[1]).index_add(0, targets, survival.detach())
    balance = 1 / (survivors[targets] + 0.5)
    return bits * (weights * balance * (1 - survival)).sum() / balance.sum()


def disagreement(clean: Tensor, noisy: Tensor) -> Tensor:
    """Compute KL(clean || noisy) from logits, or in regression their squared difference."""
    if clean.shape[1] == 1:
        return (clean - noisy).square().mean()
    p, q = clean.log_softmax(1), noisy.log_softmax(1)
    return (p.exp() * (p - q)).sum(1).mean()
