"""The CPU's fast path for a bidirectional GRU: the recurrence, with a hand-written backward pass.

torch has no fused GRU for CPUs, and autograd does a small matmul for the weights at every step.
Here both directions share each call, and each weight's gradient is one matmul over all steps.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

_UPDATE_GATE_SHUT = 1e4  # Its sigmoid is exactly 1, so padding leaves the state unchanged.
# The gates' derivatives (slopes) are computed a few steps at a time, to stay in the CPU's cache.
_STATES_IN_BLOCK = 2**17


def run_gru(
    inputs: Tensor,
    places: Tensor | None,
    mask: Tensor,
    input_weight: Tensor,
    hidden_weight: Tensor,
    input_bias: Tensor,
    hidden_bias: Tensor,
) -> Tensor:
    """Map inputs (batch, tokens, dim) to (batch, tokens, 2 * hidden). Weights stack directions.

    With `places` (batch, tokens), the inputs are (words, dim), and each is projected only once.
    """
    (batch, tokens), hidden = mask.shape, hidden_weight.shape[-1]
    # The new gate's state term has a bias of its own, since the reset gate scales it.
    sigmoid_bias, new_bias = hidden_bias.unsqueeze(1).split(2 * hidden, dim=-1)
    bias = input_bias.unsqueeze(1) + functional.pad(sigmoid_bias, (0, hidden))
    if places is None:
        both = _in_both_directions(inputs).flatten(1, 2)
        gates = torch.baddbmm(bias, both, input_weight.mT)
    else:
        by_word = torch.baddbmm(bias, inputs.expand(2, -1, -1), input_weight.mT)
        rows = _in_both_directions(places)
        rows[1] += len(inputs)
        gates = by_word.flatten(0, 1).index_select(0, rows.flatten())
    gates = gates.view(2, tokens, batch, -1)
    states = _Recurrence.apply(gates, ~mask.T.flip(0), hidden_weight, new_bias)
    forward, backward = states.unbind()
    return torch.cat([forward.transpose(0, 1), backward.flip(0).transpose(0, 1)], dim=-1)


def _in_both_directions(by_text: Tensor) -> Tensor:
    by_step = by_text.transpose(0, 1)
    return torch.stack([by_step, by_step.flip(0)])


class _Recurrence(torch.autograd.Function):
    """Tensors are (direction, step, batch, width), and gates are reset, update, new."""

    @staticmethod
    def forward(
        context: Any, gates: Tensor, reversed_padding: Tensor, weight: Tensor, new_bias: Tensor
    ) -> Tensor:
        """`gates` has the terms that need no state. Each step adds its matmul there, in place."""
        _, steps, batch, _ = gates.shape
        hidden = weight.shape[-1]
        sigmoid_gates, hidden_new = gates.split(2 * hidden, dim=-1)
        reset, update = sigmoid_gates.split(hidden, dim=-1)
        # The new gate's input term is kept apart: the reset gate scales only its state term.
        new = hidden_new.clone()
        hidden_new.copy_(new_bias.unsqueeze(1))
        update[1][reversed_padding] = _UPDATE_GATE_SHUT
        states = weight.new_empty(2, steps + 1, batch, hidden)
        state, *later_states = states.unbind(1)
        state.zero_()

        transposed = weight.mT.contiguous()
        by_step = [
            tensor.unbind(1) for tensor in (gates, sigmoid_gates, reset, update, hidden_new, new)
        ]
        for all_t, sigmoid_t, reset_t, update_t, hidden_new_t, new_t, next_state in zip(
            *by_step, later_states, strict=True
        ):
            all_t.baddbmm_(state, transposed)
            sigmoid_t.sigmoid_()
            new_t.addcmul_(reset_t, hidden_new_t).tanh_()
            state = torch.lerp(new_t, state, update_t, out=next_state)

        context.save_for_backward(weight, gates, new, states)
        return states[:, 1:]

    @staticmethod
    def backward(context: Any, output_grad: Tensor) -> tuple[Tensor | None, ...]:
        weight, gates, new, states = context.saved_tensors
        _, steps, _, hidden = new.shape
        _, update, _ = gates.split(hidden, dim=-1)
        previous = states[:, :-1]

        # A gate's gradient is the state's gradient times a slope that is known before the loop.
        gate_grads, new_slope = torch.empty_like(gates), torch.empty_like(new)
        steps_in_block = max(1, _STATES_IN_BLOCK // new[:, 0].numel())
        tensors = gates, new, previous, gate_grads, new_slope
        for block in zip(*(tensor.split(steps_in_block, dim=1) for tensor in tensors), strict=True):
            _write_slopes(*block)
        slopes = gate_grads.unflatten(-1, (3, hidden))  # The loop turns them into gradients.

        state_grads = output_grad.clone(memory_format=torch.contiguous_format)
        state_grad_at, update_at = state_grads.unbind(1), update.unbind(1)
        spread_grad_at = state_grads.unsqueeze(-2).unbind(1)
        slopes_at, gate_grad_at = slopes.unbind(1), gate_grads.unbind(1)
        for step in reversed(range(steps)):
            slopes_at[step].mul_(spread_grad_at[step])
            if step > 0:
                earlier = state_grad_at[step - 1]
                earlier.addcmul_(state_grad_at[step], update_at[step])
                earlier.baddbmm_(gate_grad_at[step], weight)

        flat_grads = gate_grads.flatten(1, 2)
        weight_grad = flat_grads.mT @ previous.flatten(1, 2)
        new_bias_grad = flat_grads[..., 2 * hidden :].sum(dim=1, keepdim=True)
        # The input reaches the new gate directly, where the state passes the reset gate first.
        torch.mul(new_slope, state_grads, out=slopes[..., 2, :])
        return gate_grads, None, weight_grad, new_bias_grad


def _write_slopes(
    gates: Tensor, new: Tensor, previous: Tensor, slopes: Tensor, new_slope: Tensor
) -> None:
    reset, update, hidden_new = gates.chunk(3, dim=-1)
    reset_slope, update_slope, hidden_new_slope = slopes.chunk(3, dim=-1)
    sigmoid_backward = torch.ops.aten.sigmoid_backward.grad_input
    torch.ops.aten.tanh_backward.grad_input(1 - update, new, grad_input=new_slope)
    sigmoid_backward(new_slope * hidden_new, reset, grad_input=reset_slope)
    sigmoid_backward(previous - new, update, grad_input=update_slope)
    torch.mul(new_slope, reset, out=hidden_new_slope)
