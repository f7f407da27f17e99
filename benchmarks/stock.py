"""Our networks on stock PyTorch layers, as research code and as a careful user would write them."""

import copy
import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from lgda_core.models.encoded_texts import EncodedTexts
from lgda_core.models.hardware import use_bfloat16
from lgda_core.models.layers.dropout import Dropout
from lgda_core.models.layers.recurrent import Bidirectional
from lgda_core.models.networks.base import Network, loss_of
from lgda_core.settings.schema import Task, TrainSettings
from lgda_core.training.loop.batches import Targets


def random_batches(rows: int, size: int, epoch: int) -> list[np.ndarray]:
    return np.array_split(np.random.default_rng(epoch).permutation(rows), math.ceil(rows / size))


class StockRecurrent(nn.Module):
    def __init__(self, ours: Bidirectional, packed: bool) -> None:
        super().__init__()
        kind = nn.GRU if ours.cell == "gru" else nn.LSTM
        input_dim = ours.input_weight.shape[-1]
        self.layer = kind(input_dim, ours.hidden_dim, batch_first=True, bidirectional=True)
        self.packed = packed

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        if not self.packed:
            # The quickest stock form, although it lets padding into the backward direction.
            return self.layer(inputs)[0]
        packed = pack_padded_sequence(inputs, mask.sum(dim=1).cpu(), True, enforce_sorted=False)
        return pad_packed_sequence(self.layer(packed)[0], batch_first=True)[0]


class StockTrainer:
    """Untuned: packed sequences and plain Adam. Tuned: padded, fused Adam, and bf16 if it pays."""

    def __init__(
        self,
        network: Network,
        texts: EncodedTexts,
        targets: Targets,
        task: Task,
        settings: TrainSettings,
        *,
        tuned: bool,
    ) -> None:
        self.network = copy.deepcopy(network)
        for parent in list(self.network.modules()):
            for name, child in parent.named_children():
                if isinstance(child, Bidirectional):
                    setattr(parent, name, StockRecurrent(child, packed=not tuned))
                elif isinstance(child, Dropout):
                    setattr(parent, name, nn.Dropout(child.p))
        self.network.to(texts.device)
        self._texts, self._targets, self._task, self._clip = texts, targets, task, settings.clip
        self._bfloat16 = tuned and use_bfloat16("auto", texts.device)
        self._optimizer = torch.optim.Adam(
            self.network.parameters(), settings.learning_rate, fused=tuned or None
        )

    def take_steps(self, batches: list[np.ndarray]) -> None:
        device = self._texts.device
        self.network.train()
        for batch in batches:
            rows = torch.from_numpy(batch).to(device)
            ids = self._texts.pad(rows, int(self._texts.lengths[batch].max()))
            with torch.autocast(device.type, torch.bfloat16, enabled=self._bfloat16):
                logits = self.network.classify(*self.network.embed(ids), ids)
            loss = loss_of(logits, self._targets.one_hot(rows), self._task) / len(rows)
            self._optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(self.network.parameters(), self._clip)
            self._optimizer.step()
        loss.item()  # Wait for the device.
