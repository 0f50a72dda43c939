"""Blending moves each word's vector towards those of the words that it can stand in for."""

from collections import defaultdict

import torch
from torch import Tensor

from ta_defense.defenses.noise import Change, Noise
from ta_defense.models.words import tokens_of_words


@torch.no_grad()
def blend_vectors(table: Tensor, noise: Noise, strength: float) -> None:
    """Replace each vector by a mean of its own and those of the words that an attack turns into it.

    Its own counts once for each use in the training texts, and once more. Another word's counts
    `strength` times for each use. So a rare stand-in of a common word starts out harmless, and a
    common word stays itself. Only words of one token take part.
    """
    if not noise.uses:
        return
    spelled = tokens_of_words(noise.tokenizer, noise.uses)
    weights = defaultdict(float, {(token, token): 1.0 for token in range(len(table))})
    for (word, uses), own in zip(noise.uses.items(), spelled, strict=True):
        if len(own) != 1:
            continue
        weights[own[0], own[0]] += uses
        for change in Change:
            for tokens in noise.listed(word, change):
                if len(tokens) == 1 and tokens[0] not in (own[0], noise.tokenizer.unk_token_id):
                    weights[tokens[0], own[0]] += strength * uses
    targets, sources = torch.tensor(list(weights), device=table.device).T
    shares = table.new_tensor(list(weights.values()))
    shares /= shares.new_zeros(len(table)).index_add_(0, targets, shares)[targets]
    order = targets.argsort(stable=True)
    starts = torch.searchsorted(targets[order], torch.arange(len(table), device=table.device))
    table.copy_(
        torch.nn.functional.embedding_bag(
            sources[order], table, starts, mode="sum", per_sample_weights=shares[order]
        )
    )
