"""A two-way LSTM layer that spends nothing on padding.

It computes what `nn.LSTM(bidirectional=True)` does. On a CPU that layer's kernel also works out
weight gradients when only the input's are wanted, which SIWCon asks for at every step.
"""

import torch
from torch import Tensor, nn


class BiLSTM(nn.Module):
    """The first axis of each parameter is the direction. Gates run input, forget, output, cell."""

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
        """Each word's two states (batch, length, 2 * hidden), and zeros for padding."""
        batch, padded, _ = vectors.shape
        lengths = mask.sum(1)
        longest_first = lengths.argsort(descending=True, stable=True)
        reading = torch.arange(padded, device=mask.device)[:, None] < lengths[longest_first]
        steps, places = reading.nonzero(as_tuple=True)
        rows = longest_first[places]
        positions = mask.argsort(dim=1, descending=True, stable=True)  # Of words, then padding.
        at = rows * padded + positions[rows, torch.stack([steps, lengths[rows] - 1 - steps])]
        words = nn.functional.embedding(at, vectors.flatten(0, 1))
        inflow = torch.baddbmm(self.bias, words, self.from_input)

        state = cell = vectors.new_zeros(2, batch, self.hidden)
        states = []
        for step in inflow.split(reading.sum(1).tolist(), dim=1):
            if (still_reading := step.shape[1]) < state.shape[1]:
                state, cell = state[:, :still_reading], cell[:, :still_reading]
            gates, candidate = torch.baddbmm(step, state, self.from_state).split(3 * self.hidden, 2)
            admit, keep, emit = gates.sigmoid().chunk(3, dim=2)
            cell = torch.addcmul(keep * cell, admit, candidate.tanh())
            state = emit * cell.tanh()
            states.append(state)
        # A state's place is its word's, on its own direction's half of the width.
        halves = 2 * at + torch.arange(2, device=at.device)[:, None]
        placed = vectors.new_zeros(2 * batch * padded, self.hidden)
        placed = placed.index_copy(0, halves.flatten(), torch.cat(states, dim=1).flatten(0, 1))
        return placed.view(batch, padded, 2 * self.hidden)
