"""Word sums are fitted to stay high for a row's class under attack, and low for the others."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn.functional import softplus

from ta_defense.certificates.lexicon import Lexicon
from ta_defense.certificates.reach import Changes, reach_of
from ta_defense.certificates.word_sums import UNIT, WordSums
from ta_defense.certificates.words import words_of

# All of these were tuned on the validation rows of MR, SST-2, IMDB and SMS spam.
_REWARD = 1.5
"""What a certified row is worth against a wrong sum."""
_RESIGNATIONS = (0.25, 0)
"""Each gives one fit. Above 0, it bounds the loss of a hopeless row, which is then given up."""
_STEPS, _LEARNING_RATE = 250, 0.08
_WORD_DECAY, _TYPO_DECAY, _VECTOR_DECAY = 0.15, 0.05, 0.05
_LEAD_WEIGHT = 0.5
"""The scale of a lead over a rival's sum, against that of the sum itself."""
_SOFTNESS = (0.2, 0.02)
"""The temperature of the minimum over a word's reach, at the first and the last step."""
_FREE_COST = 0.6
"""Under `any:K`, scores are bounded so that the K words move a sum by this much at most."""
_MOST_RIVALS = 8


def fitted_sums(
    texts: Sequence[str],
    labels: Sequence[int],
    classes: int,
    lexicon: Lexicon,
    changes: Changes,
    features: np.ndarray,
) -> Iterator[WordSums]:
    """Yield one fit for each resignation. `features` has a row for each known word.

    Nothing is drawn at random, and the network is never asked.
    """
    rows = _Rows(texts, labels, lexicon, changes)
    cap = _FREE_COST / (2 * changes.any_words) if changes.any_words else None
    for resignation in _RESIGNATIONS:
        table = _ScoreTable(torch.from_numpy(features), lexicon, classes, cap)
        _descend(table, rows, resignation)
        scores, bias = ((each.detach() * UNIT).round().numpy() for each in (table(), table.bias))
        yield WordSums(lexicon, changes, scores, bias)


class _ScoreTable(nn.Module):
    """A word's scores are linear in its features, plus a term of its own. Typos add another."""

    def __init__(self, features: Tensor, lexicon: Lexicon, classes: int, cap: float | None) -> None:
        super().__init__()
        self.features, self.cap = features, cap
        self.of_features = nn.Parameter(torch.zeros(features.shape[1], classes))
        self.of_words = nn.Parameter(torch.zeros(len(features), classes))
        self.of_typos = nn.Parameter(torch.zeros(lexicon.first_unknown - len(features), classes))
        self.of_unknown = nn.Parameter(torch.zeros(lexicon.size - lexicon.first_unknown, classes))
        self.of_any_typo = nn.Parameter(torch.zeros(classes))
        self.bias = nn.Parameter(torch.zeros(classes))

    def forward(self) -> Tensor:
        words = self.features @ self.of_features + self.of_words
        typos = words[: len(self.of_typos)] + self.of_typos + self.of_any_typo
        scores = torch.cat([words, typos, self.of_unknown])
        return self.cap * scores.tanh() if self.cap else scores

    def penalty(self) -> Tensor:
        word_decay = _WORD_DECAY * (self.cap or 1)  # Bounded scores need less.
        return (
            word_decay * (self.of_words.square().sum() + self.of_unknown.square().sum())
            + _TYPO_DECAY * self.of_typos.square().sum()
            + _VECTOR_DECAY * self.of_features.square().sum()
        )


class _Rows:
    """The training rows are held as sparse matrices.

    A *use* is a word in the rows of one class, and an *option* an entry that such a word reaches.
    """

    def __init__(
        self, texts: Sequence[str], labels: Sequence[int], lexicon: Lexicon, changes: Changes
    ) -> None:
        split = [words_of(text) for text in texts]
        words = sorted(set().union(*split))
        entry_of = dict(zip(words, lexicon.entries(words).tolist(), strict=True))
        reach = dict(zip(words, reach_of(words, lexicon, changes), strict=True))
        if not changes.counts_repeats:
            split = [list({entry_of[word]: word for word in row}.values()) for row in split]
        uses: dict[tuple[int, str], int] = {}
        options: dict[tuple[int, int], int] = {}
        self.entries = _counts([[entry_of[word] for word in row] for row in split], lexicon.size)
        uses_of_rows = [
            [uses.setdefault((label, word), len(uses)) for word in row]
            for row, label in zip(split, labels, strict=True)
        ]
        options_of_uses = [
            [options.setdefault((label, each), len(options)) for each in reached]
            for label, word in uses
            for reached in [reach[word] or [entry_of[word]]]
        ]
        self.uses = _counts(uses_of_rows, len(uses))
        shares = sparse.diags([1 / len(each) for each in options_of_uses], shape=(len(uses),) * 2)
        self.options = sparse.csr_matrix(shares @ _counts(options_of_uses, len(options)))
        self.option_labels, self.option_entries = torch.tensor(list(options)).reshape(-1, 2).T
        self.labels = torch.tensor(labels)
        sizes = Counter(labels)
        self.weights = torch.tensor([len(labels) / len(sizes) / sizes[each] for each in labels])
        """Each class counts alike, so that a rare one is certified too."""


def _descend(table: _ScoreTable, rows: _Rows, resignation: float) -> None:
    others = [each for each in table.parameters() if each is not table.of_features]
    groups: list[dict[str, Any]] = [
        {"params": others},
        {"params": [table.of_features], "lr": 3 * _LEARNING_RATE},
    ]
    optimizer = torch.optim.Adam(groups, _LEARNING_RATE, betas=(0.9, 0.99))
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.02, _STEPS)
    for step, temperature in enumerate(np.geomspace(*_SOFTNESS, _STEPS)):
        scores = table()
        sums = _SparseProduct.apply(rows.entries, scores) + table.bias
        wrong = softplus(sums).scatter(1, rows.labels[:, None], 0)
        columns = _own_and_rivals(wrong.detach(), rows.labels)
        margins = _soft_margins(scores, table, rows, columns, temperature)
        if not resignation or step < _STEPS / 3:  # No row is given up before the fit has begun.
            uncertified = softplus(-margins)
        else:
            uncertified = -(margins.sigmoid() + resignation).log()
        loss = wrong.sum() + _REWARD * rows.weights @ uncertified + table.penalty()
        optimizer.zero_grad()
        (loss / len(sums)).backward()
        optimizer.step()
        schedule.step()


def _own_and_rivals(wrong: Tensor, labels: Tensor) -> Tensor:
    """List for each class itself, and then the classes whose sums are highest on its rows."""
    classes = wrong.shape[1]
    confusion = torch.zeros(classes, classes).index_add(0, labels, wrong)
    return confusion.fill_diagonal_(torch.inf).topk(min(classes, _MOST_RIVALS + 1)).indices


def _soft_margins(
    scores: Tensor, table: _ScoreTable, rows: _Rows, columns: Tensor, temperature: float
) -> Tensor:
    """Return a smooth stand-in for each row's certified margin. Hard minima descend badly."""

    def gains(chosen: Tensor) -> Tensor:
        own = chosen[:, :1]
        return torch.cat([own, _LEAD_WEIGHT * (own - chosen[:, 1:])], 1)

    places = rows.option_entries[:, None] * scores.shape[1] + columns[rows.option_labels]
    chosen = scores.flatten().gather(0, places.flatten()).view(places.shape)
    exponents = (-gains(chosen).double() / temperature).clamp(-600, 600)
    least = -temperature * _SparseProduct.apply(rows.options, exponents.exp()).log()
    worst = _SparseProduct.apply(rows.uses, least.float())
    worst = worst + gains(table.bias[columns])[rows.labels]
    if table.cap:
        worst = worst - _FREE_COST
    return -(-worst).logsumexp(1)


def _counts(rows: Sequence[Sequence[int]], width: int) -> sparse.csr_matrix:
    columns = np.array([column for row in rows for column in row], dtype=np.int64)
    starts = np.cumsum([0, *map(len, rows)])
    return sparse.csr_matrix(
        (np.ones(len(columns), np.float32), columns, starts), shape=(len(rows), width)
    )


class _SparseProduct(torch.autograd.Function):
    """SciPy multiplies a sparse matrix several times quicker than PyTorch does."""

    @staticmethod
    def forward(context: Any, matrix: sparse.csr_matrix, dense: Tensor) -> Tensor:
        context.matrix = matrix
        return torch.from_numpy(matrix @ dense.numpy())

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, torch.from_numpy(context.matrix.T @ gradient.numpy())
