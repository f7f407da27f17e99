"""A bidirectional recurrent layer that is exact under padding, without packed sequences.

Padding follows the text, so only the backward direction could read it. An extra input flags the
padding and saturates the gates, which holds the state at zero until the text's last token. So the
standard bidirectional kernels of cuDNN, oneDNN and ONNX work unchanged.
"""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from lgda_core.models.layers.gru_cpu import run_gru
from lgda_core.models.layers.gru_one_text import run_gru_on_one_text

Cell = Literal["gru", "lstm"]

# What padding adds to each gate, in torch's order. A GRU's update gate keeps the old state at 1;
# an LSTM's input gate admits nothing at 0, and its forget gate keeps the cell at 1. This far out,
# a sigmoid is exactly 1 or 0.
_PADDING_SIGNAL = {"gru": (0.0, 1e4, 0.0), "lstm": (-1e4, 1e4, 0.0, 0.0)}
# Tensor cores want widths in multiples of 8, so the padding flag takes that many columns.
_FLAG_COLUMNS = 8


class Bidirectional(nn.Module):
    padding_signal: Tensor

    def __init__(self, *, cell: Cell, input_dim: int, hidden_dim: int) -> None:
        super().__init__()
        signal = torch.tensor(_PADDING_SIGNAL[cell]).repeat_interleave(hidden_dim)
        self.register_buffer("padding_signal", signal, persistent=False)
        # Each parameter stacks the forward and the backward direction.
        self.input_weight = nn.Parameter(torch.empty(2, len(signal), input_dim))
        self.hidden_weight = nn.Parameter(torch.empty(2, len(signal), hidden_dim))
        self.input_bias = nn.Parameter(torch.empty(2, len(signal)))
        self.hidden_bias = nn.Parameter(torch.empty(2, len(signal)))
        for parameter in self.parameters():
            nn.init.uniform_(parameter, -(hidden_dim**-0.5), hidden_dim**-0.5)
        self.cell = cell
        self.hidden_dim = hidden_dim
        self.output_dim = 2 * hidden_dim

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        """Map inputs (batch, tokens, input_dim) to (batch, tokens, 2 * hidden_dim).

        mask is (batch, tokens), True at real tokens. States at padding mean nothing.
        """
        if self.cell == "gru" and inputs.is_cpu and not torch.jit.is_tracing():
            return self.run_hand_written(inputs, mask)
        return self.run_stock(inputs, mask)[0]

    def run_hand_written(
        self, inputs: Tensor, mask: Tensor, places: Tensor | None = None
    ) -> Tensor:
        """With `places`, the inputs are distinct words, and `inputs[places]` are the texts."""
        weights = self.input_weight, self.hidden_weight, self.input_bias, self.hidden_bias
        if places is None and len(inputs) == 1 and torch.is_inference_mode_enabled() and mask.all():
            return run_gru_on_one_text(inputs[0], *weights).unsqueeze(0)
        dtype = self._dtype_on(inputs.device)
        return run_gru(inputs.to(dtype), places, mask, *(tensor.to(dtype) for tensor in weights))

    def run_stock(self, inputs: Tensor, mask: Tensor) -> tuple[Tensor, ...]:
        """Give what torch's kernel does: all states, the final ones, and an LSTM's final cells."""
        dtype = self._dtype_on(inputs.device)
        flag = functional.pad((~mask).unsqueeze(-1).to(dtype), (0, _FLAG_COLUMNS - 1))
        flagged = torch.cat([inputs.to(dtype), flag], dim=-1)
        start = flagged.new_zeros(2, flagged.shape[0], self.hidden_dim)
        # In torch's order: biases, layers, dropout, training, bidirectional, batch first.
        options = (True, 1, 0.0, self.training, True, True)
        # Autocast would copy the weights to float16, even when asked for bfloat16.
        with torch.autocast(inputs.device.type, enabled=False):
            if self.cell == "gru":
                return torch.gru(flagged, start, self._stock_weights(dtype), *options)
            return torch.lstm(flagged, (start, start), self._stock_weights(dtype), *options)

    def _dtype_on(self, device: torch.device) -> torch.dtype:
        # On a GPU a step's kernels are too small to be bound by arithmetic, so float32 stays.
        if device.type == "cpu" and torch.is_autocast_enabled("cpu"):
            return torch.get_autocast_dtype("cpu")
        return self.input_weight.dtype

    def _stock_weights(self, dtype: torch.dtype) -> list[Tensor]:
        """List the weights in torch's order. On CUDA they view one buffer, as cuDNN wants."""
        signal = functional.pad(self.padding_signal.unsqueeze(-1), (0, _FLAG_COLUMNS - 1))
        matrices, biases = [], []
        for direction in (0, 1):
            matrices.append(torch.cat([self.input_weight[direction], signal], dim=-1))
            matrices.append(self.hidden_weight[direction])
            biases += [self.input_bias[direction], self.hidden_bias[direction]]
        tensors = [tensor.to(dtype) for tensor in matrices + biases]
        if signal.is_cuda:
            buffer = torch.cat([tensor.flatten() for tensor in tensors])
            views = buffer.split([tensor.numel() for tensor in tensors])
            tensors = [view.view_as(tensor) for view, tensor in zip(views, tensors, strict=True)]
        return [*tensors[0:2], *tensors[4:6], *tensors[2:4], *tensors[6:8]]
