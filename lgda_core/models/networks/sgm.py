"""SGM (Yang et al., 2018): a decoder writes a text's labels one by one, commonest first."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lgda_core.models.layers.attention import softmax_over_tokens
from lgda_core.models.layers.beam import beam_search
from lgda_core.models.layers.dropout import Dropout
from lgda_core.models.layers.embedding import Embedding
from lgda_core.models.layers.recurrent import Bidirectional
from lgda_core.models.layers.summary_decoder import final_states
from lgda_core.models.networks.base import Batch, Network
from lgda_core.settings.schema import ModelSettings
from lgda_core.text.vocabulary import PADDING

_MOST_STEPS = 25


class Sgm(Network):
    """The decoder's symbols are the labels, and one more that is both start and end token."""

    by_frequency: Tensor
    can_replay = False
    can_export = False
    is_differentiable = False

    def __init__(
        self, *, embedding: Embedding, label_shares: Tensor, settings: ModelSettings
    ) -> None:
        super().__init__(task="multi", num_labels=len(label_shares))
        self.dim = dim = 2 * settings.hidden
        self.embedding = embedding
        self.layers = nn.ModuleList(
            Bidirectional(cell="lstm", input_dim=width, hidden_dim=settings.hidden)
            for width in [embedding.output_dim] + [dim] * (settings.layers - 1)
        )
        self.dropout = Dropout(settings.dropout)
        self.symbols = nn.Embedding(self.num_labels + 1, settings.label_dim)
        self.recurrence = nn.LSTM(settings.label_dim, dim, settings.layers, batch_first=True)
        self.query = nn.Linear(dim, dim)
        self.hidden = nn.Linear(2 * dim, dim)
        self.output = nn.Linear(dim, self.num_labels + 1)
        order = label_shares.argsort(descending=True, stable=True)
        self.register_buffer("by_frequency", order, persistent=False)

    def bytes_per_text(self, tokens: int) -> int:
        return 4 * (32 * tokens * self.dim + 4 * _MOST_STEPS * (tokens + self.num_labels))

    def loss(self, embedded: Tensor, label_vectors: Tensor, batch: Batch) -> Tensor:
        mask, counts = batch.ids != PADDING, batch.targets.sum(dim=1, keepdim=True)
        places = batch.targets[:, self.by_frequency].argsort(dim=1, descending=True, stable=True)
        labels = functional.pad(self.by_frequency[places], (0, 1))[:, : int(counts.max()) + 1]
        steps = torch.arange(labels.shape[1], device=labels.device)
        targets = labels.masked_fill(steps >= counts, self.num_labels)
        logits = self._teacher_force(targets, *self._encode(embedded, mask), mask)
        is_real = steps <= counts
        return functional.cross_entropy(logits[is_real].float(), targets[is_real], reduction="sum")

    def classify(self, embedded: Tensor, label_vectors: Tensor, ids: Tensor) -> Tensor:
        """The t-th label written scores 1 + 1/t, and any other its best probability at any step.

        Half of that is given as the probability, so that the labels written are those above 0.5.
        """
        mask = ids != PADDING
        states, start = self._encode(embedded, mask)
        written = self.generate(states, start, mask)
        is_written = functional.one_hot(written, self.num_labels + 1).bool()
        earlier = is_written.cumsum(dim=1) > is_written.long()
        logits = self._teacher_force(written, states, start, mask).float()
        probabilities = self._mask_used(logits, earlier).softmax(dim=-1) * ~earlier[..., -1:]
        ranks = torch.arange(1, written.shape[1] + 1, device=ids.device).unsqueeze(-1)
        scores = torch.where(is_written, 1 + 1 / ranks, probabilities).amax(dim=1)
        return torch.logit(scores[:, :-1] / 2, eps=1e-7)

    def generate(self, states: Tensor, start: Tensor, mask: Tensor) -> Tensor:
        """The likeliest sequence of labels (batch, steps), padded with the end token."""

        def advance(written: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
            last = functional.pad(written, (1, 0), value=self.num_labels)[..., -1]
            outputs, state = self._recur(last.view(-1, 1), state.flatten(0, 1))
            logits = self._score(outputs.view(*last.shape, -1), states, mask).float()
            used = torch.zeros_like(logits, dtype=torch.bool).scatter(2, written, True)
            return self._mask_used(logits, used).log_softmax(dim=-1), state.view(*last.shape, -1)

        return beam_search(advance, start, end=self.num_labels, most_steps=_MOST_STEPS)

    def _mask_used(self, logits: Tensor, used: Tensor) -> Tensor:
        """Mask the labels that were already generated, but never the end token."""
        return logits.masked_fill(functional.pad(used[..., :-1], (0, 1)), -torch.inf)

    def _encode(self, embedded: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Give the top layer's states, and every layer's final states and cells in one row."""
        states, finals, cells = embedded, [], []
        for layer in self.layers:
            states, _, last_cells = layer.run_stock(states, mask)  # type: ignore[operator]
            finals.append(final_states(states, mask))
            cells += last_cells.unbind()
            states = self.dropout(states)
        return states, torch.cat(finals + cells, dim=-1)

    def _teacher_force(
        self, symbols: Tensor, states: Tensor, start: Tensor, mask: Tensor
    ) -> Tensor:
        before = functional.pad(symbols, (1, 0), value=self.num_labels)[:, :-1]
        return self._score(self._recur(before, start)[0], states, mask)

    def _recur(self, symbols: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        layered = state.float().view(len(state), 2, -1, self.dim).permute(1, 2, 0, 3).contiguous()
        with torch.autocast(symbols.device.type, enabled=False):
            outputs, ends = self.recurrence(self.symbols(symbols), tuple(layered))
        return outputs, torch.stack(ends).permute(2, 0, 1, 3).flatten(1)

    def _score(self, outputs: Tensor, states: Tensor, mask: Tensor) -> Tensor:
        context = softmax_over_tokens(self.query(outputs) @ states.mT, mask) @ states
        return self.output(self.dropout(self.hidden(torch.cat([context, outputs], -1)).tanh()))
