"""Run an LSTM's recurrence over packed words, with a backward pass that is written out.

Autograd would make the weights' gradient anew at every word, and keep a dozen small nodes for each.
Tensors are (direction, words, features). The words come step by step: first each text's first word,
with the longest texts first, and `counts` says how many texts are still going at each step.
"""

from typing import Any

import torch
from torch import Tensor


def lstm_states(projected: Tensor, weights: Tensor, counts: list[int]) -> Tensor:
    """Return each word's state, given its input's share of the gates and the state's weights."""
    if projected.requires_grad and projected.dtype == weights.dtype:  # Not in mixed precision.
        return _Recurrence.apply(projected, weights, counts)
    return torch.cat(_steps(projected, weights, counts)[0], dim=1)


def _steps(projected: Tensor, weights: Tensor, counts: list[int]) -> list[tuple[Tensor, ...]]:
    """Return the states, cells, gates and candidate cells of each step."""
    hidden = weights.shape[1]
    state = cell = weights.new_zeros(2, counts[0], hidden)
    steps = []
    for step in projected.split(counts, dim=1):
        active = step.shape[1]
        if active < state.shape[1]:
            state, cell = state[:, :active], cell[:, :active]
        gates, candidate = torch.baddbmm(step, state, weights).split(3 * hidden, 2)
        gates, candidate = gates.sigmoid(), candidate.contiguous().tanh()
        input_gate, forget_gate, output_gate = gates.chunk(3, dim=2)
        cell = torch.addcmul(forget_gate * cell, input_gate, candidate)
        state = output_gate * cell.tanh()
        steps.append((state, cell, gates, candidate))
    return list(zip(*steps, strict=True))


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, projected: Tensor, weights: Tensor, counts: list[int]) -> Tensor:
        states, *ctx.steps = _steps(projected, weights, counts)
        ctx.counts = counts
        joined = torch.cat(states, dim=1)
        ctx.save_for_backward(projected, weights, joined)
        return joined

    @staticmethod
    def backward(ctx: Any, from_above: Tensor) -> tuple[Tensor | None, ...]:
        projected, weights, states = ctx.saved_tensors
        counts, (cells, all_gates, candidates) = ctx.counts, ctx.steps
        if torch.is_grad_enabled():  # A second derivative is wanted, so autograd must see it all.
            states = torch.cat(_steps(projected, weights, counts)[0], dim=1)
            inputs = [projected, weights] if weights.requires_grad else [projected]
            found = torch.autograd.grad(states, inputs, from_above, create_graph=True)
            return (*found, None, None)[:3]

        sigmoid_slope = torch.ops.aten.sigmoid_backward.grad_input
        tanh_slope = torch.ops.aten.tanh_backward
        hidden, transposed = weights.shape[1], weights.transpose(1, 2).contiguous()
        of_projected = torch.empty_like(projected)
        of_states = from_above.clone().split(counts, dim=1)
        of_later_cell = weights.new_zeros(2, 0, hidden)
        for step, of_step in reversed(list(enumerate(of_projected.split(counts, dim=1)))):
            gates, candidate, squashed = all_gates[step], candidates[step], cells[step].tanh()
            input_gate, forget_gate, output_gate = gates.chunk(3, dim=2)
            of_input, of_forget, of_output, of_candidate = of_step.chunk(4, dim=2)
            of_cell = tanh_slope(of_states[step] * output_gate, squashed)
            of_cell[:, : of_later_cell.shape[1]] += of_later_cell
            torch.mul(of_cell, candidate, out=of_input)
            if step:
                torch.mul(of_cell, cells[step - 1][:, : counts[step]], out=of_forget)
            else:
                of_forget.zero_()
            torch.mul(of_states[step], squashed, out=of_output)
            of_gates = of_step[..., : 3 * hidden]
            sigmoid_slope(of_gates, gates, grad_input=of_gates)
            tanh_slope.grad_input(of_cell * input_gate, candidate, grad_input=of_candidate)
            of_later_cell = of_cell * forget_gate
            if step:
                of_states[step - 1][:, : counts[step]] += torch.bmm(of_step, transposed)

        if not ctx.needs_input_grad[1]:
            return of_projected, None, None
        by_step = zip(states.split(counts, dim=1), [*counts[1:], 0], strict=True)
        earlier = torch.cat([state[:, :going_on] for state, going_on in by_step], dim=1)
        return of_projected, earlier.transpose(1, 2) @ of_projected[:, counts[0] :], None
