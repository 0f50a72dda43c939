"""Implement a bidirectional LSTM layer that does no work on padding.

It computes what `nn.LSTM(bidirectional=True)` does. On a CPU that layer's kernel also works out
weight gradients when only the input's are wanted, which SIWCon asks for at every step.
"""

import torch
from torch import Tensor, nn

from ta_defense.models.recurrence import lstm_states


class BiLSTM(nn.Module):
    """This layer reads each text forwards and backwards.

    The first axis of each parameter is the direction. The gates are in the order input, forget,
    output, cell.
    """

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()

        def parameter(rows: int) -> nn.Parameter:
            bound = hidden**-0.5
            return nn.Parameter(torch.empty(2, rows, 4 * hidden).uniform_(-bound, bound))

        self.hidden = hidden
        self.from_input = parameter(width)
        self.from_state = parameter(hidden)
        self.bias = parameter(1)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        """Return each word's two states (batch, length, 2 * hidden), and zeros for padding."""
        batch, padded, _ = vectors.shape
        lengths = mask.sum(1)
        longest_first = lengths.argsort(descending=True, stable=True)
        is_active = torch.arange(padded, device=mask.device)[:, None] < lengths[longest_first]
        steps, places = is_active.nonzero(as_tuple=True)
        rows = longest_first[places]
        # Each row lists the positions of its words first, and then those of its padding.
        positions = mask.argsort(dim=1, descending=True, stable=True)
        both_directions = torch.stack([steps, lengths[rows] - 1 - steps])
        indices = rows * padded + positions[rows, both_directions]
        words = nn.functional.embedding(indices, vectors.flatten(0, 1))
        projected = torch.baddbmm(self.bias, words, self.from_input)

        states = lstm_states(projected, self.from_state, is_active.sum(1).tolist())
        # Each state goes to its word's position, in its direction's half of the width.
        halves = 2 * indices + torch.arange(2, device=indices.device)[:, None]
        placed = vectors.new_zeros(2 * batch * padded, self.hidden)
        placed.index_copy_(0, halves.flatten(), states.flatten(0, 1))
        return placed.view(batch, padded, 2 * self.hidden)
