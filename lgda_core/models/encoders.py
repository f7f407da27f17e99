"""Encoders map (batch, tokens, input_dim) and a mask to (batch, tokens, output_dim)."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from lgda_core.models.recurrent import Bidirectional


class AlreadyEncoded(nn.Module):
    """Follows a pretrained transformer, which has read the context itself."""

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        return states


class ResidualBiGRU(nn.Module):
    """LGDA's encoder: two BiGRU layers, whose outputs are mixed half and half."""

    def __init__(self, *, input_dim: int, hidden_dim: int) -> None:
        super().__init__()
        self.first = Bidirectional(cell="gru", input_dim=input_dim, hidden_dim=hidden_dim)
        self.second = Bidirectional(cell="gru", input_dim=2 * hidden_dim, hidden_dim=hidden_dim)
        self.output_dim = 2 * hidden_dim

    def forward(self, embedded: Tensor, mask: Tensor) -> Tensor:
        lower = self.first(embedded, mask)
        return torch.lerp(lower, self.second(lower, mask), 0.5)


class Convolutions(nn.Module):
    """MSAPA's local features: windows of 2, 3 and 4 tokens through Mish, then a projection."""

    WIDTHS = (2, 3, 4)

    def __init__(self, *, input_dim: int, filters: int, output_dim: int) -> None:
        super().__init__()
        self.windows = nn.ModuleList(nn.Conv1d(input_dim, filters, width) for width in self.WIDTHS)
        self.projection = nn.Linear(len(self.WIDTHS) * filters, output_dim)
        self.output_dim = output_dim

    def forward(self, embedded: Tensor, mask: Tensor) -> Tensor:
        # A window that passes the text's end must see zeros there, in any batch.
        masked = embedded * mask.unsqueeze(-1)
        # Seen as a channels-last image one row high, the tensor needs no copy in either pass.
        image = masked.unsqueeze(1).permute(0, 3, 1, 2)
        features = []
        for window in cast(list[nn.Conv1d], self.windows):
            (width,) = window.kernel_size
            kernel, overhang = window.weight.unsqueeze(2), width // 2
            convolved = functional.conv2d(image, kernel, window.bias, padding=(0, overhang))
            # An even width gives one position too many, which we take off the front.
            features.append(convolved.permute(0, 2, 3, 1).squeeze(1)[:, 1 - width % 2 :])
        return self.projection(functional.mish(torch.cat(features, dim=-1)))
