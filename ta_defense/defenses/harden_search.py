"""The search of `harden` ranks every stand-in of a batch by one gradient."""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate, chain

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from ta_defense.data.examples import ModelInput
from ta_defense.defenses.base import Step, row_losses
from ta_defense.defenses.noise import StandIns
from ta_defense.models.interface import evaluating
from ta_defense.models.words import Word, rewritten, words_of


def loss_gradient(step: Step) -> Tensor:
    """Return the gradient of the task's loss against the token embeddings, and keep the graph."""
    assert step.embeddings is not None
    return torch.autograd.grad(step.task_loss(step.logits), step.embeddings, retain_graph=True)[0]


def worst_copies(
    step: Step,
    gradient: Tensor,
    offers: Callable[[int, str], StandIns],
    share: float,
    smaller: Sequence[int] = (),
) -> list[ModelInput]:
    """Return each input with its most harmful stand-ins in place of their words.

    Args:
        offers: gives the stand-ins of a word, in the row of this number.
        share: the largest share of words that change, among those that have stand-ins.
        smaller: copies with only this many of the changes are tried on the model too.
    """
    places = [
        (row, word, offered)
        for row, words in enumerate(words_of(step.batch, step.inputs))
        for word in words
        if (offered := offers(row, word.text))
    ]
    found: list[list[tuple[float, Word, str]]] = [[] for _ in step.inputs]
    for (row, word, offered), harm in zip(places, _harm(step, gradient, places), strict=True):
        found[row].append((harm.max(), word, list(offered.values())[harm.argmax()]))
    candidates = []
    for text, changes in zip(step.inputs, found, strict=True):
        worst = sorted(changes, reverse=True)[: math.ceil(share * len(changes))]
        harmful = [(word, new) for harm, word, new in worst if harm > 0]
        copies = (rewritten(text, dict(harmful[:size])) for size in (*smaller, None))
        candidates.append(list(dict.fromkeys(copies)))
    return _with_highest_loss(step, candidates)


@torch.no_grad()
def _with_highest_loss(step: Step, candidates: list[list[ModelInput]]) -> list[ModelInput]:
    """Return the worst of each row's candidates. A lone candidate is not asked about."""
    asked = [(row, text) for row, texts in enumerate(candidates) if texts[1:] for text in texts]
    asked.sort(key=lambda each: len(str(each[1])))
    losses: dict[tuple[int, ModelInput], float] = {}
    for start in range(0, len(asked), len(candidates)):
        part = asked[start : start + len(candidates)]
        with evaluating(step.model):
            logits = step.model(**step.encode([text for _, text in part])).logits
        targets = step.targets[[row for row, _ in part]]
        losses.update(zip(part, row_losses(logits, targets).tolist(), strict=True))
    return [
        max(texts, key=lambda text: losses.get((row, text), 0))
        for row, texts in enumerate(candidates)
    ]


@torch.no_grad()
def _harm(
    step: Step, gradient: Tensor, places: list[tuple[int, Word, StandIns]]
) -> list[np.ndarray]:
    """Estimate how much each stand-in of each word raises the loss, to first order.

    A word's embedding is taken to be the mean of its tokens' embeddings.
    """
    assert step.embeddings is not None
    if not places:
        return []
    length = gradient.shape[1]
    positions = [[row * length + token for token in word.tokens] for row, word, _ in places]
    slopes = _pooled(gradient.flatten(0, 1), positions, "sum")
    old = (_pooled(step.embeddings.flatten(0, 1), positions, "mean") * slopes).sum(1)
    counts = [len(offered) for _, _, offered in places]
    place = torch.repeat_interleave(torch.tensor(counts, device=gradient.device))
    table = step.model.get_input_embeddings().weight
    new = _pooled(table, [tokens for _, _, offered in places for tokens in offered], "mean")
    harm = (new * slopes[place]).sum(1) - old[place]
    return np.split(harm.float().cpu().numpy(), np.cumsum(counts[:-1], dtype=int))


def _pooled(vectors: Tensor, groups: Sequence[Sequence[int]], mode: str) -> Tensor:
    """Return the `mean` or the `sum` of each group of rows of `vectors`."""
    indices = torch.tensor([*chain.from_iterable(groups)], dtype=torch.long, device=vectors.device)
    starts = indices.new_tensor([*accumulate(map(len, groups[:-1]), initial=0)])
    return embedding_bag(indices, vectors.detach(), starts, mode=mode)
