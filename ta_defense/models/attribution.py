"""The influence of each word on a prediction (Zhan et al. 2023, equation 3)."""

import torch
from torch import Tensor
from transformers import BatchEncoding

from ta_defense.errors import InputError


def word_numbers(batch: BatchEncoding) -> Tensor:
    """Each token's word (batch, length), numbered from 0 through both texts of a pair.

    Special tokens and padding belong to no word, and get -1.
    """
    if not batch.is_fast:
        raise InputError("Finding words needs a fast tokenizer. Load it with use_fast=True.")
    rows = []
    for encoding in batch.encodings:
        numbers: dict[tuple[int, int], int] = {}
        rows.append(
            [
                -1 if word is None else numbers.setdefault((side, word), len(numbers))
                for side, word in zip(encoding.sequence_ids, encoding.word_ids, strict=True)
            ]
        )
    return torch.tensor(rows, dtype=torch.long, device=batch["input_ids"].device)


def word_influence(logits: Tensor, targets: Tensor, embeddings: Tensor, words: Tensor) -> Tensor:
    """The norm of the true logit's gradient over all of each word's pieces (batch, length).

    Column w is word w, and columns past a text's last word are 0. The graph is kept for the
    training loss to use, and the parameters' gradients are not touched.
    """
    true_logits = logits if logits.shape[1] == 1 else logits.gather(1, targets[:, None])
    (gradient,) = torch.autograd.grad(true_logits.sum(), embeddings, retain_graph=True)
    squares = gradient[:, : words.shape[1]].square().sum(-1) * (words >= 0)
    return torch.zeros_like(squares).scatter_add(1, words.clamp(min=0), squares).sqrt()
