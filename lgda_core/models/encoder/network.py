"""The encoder member's network: the papers' attention, and a linear layer on the pooled text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lgda_core.models.encoded_texts import EncodedTexts
from lgda_core.models.encoder.embedding import PretrainedEmbedding
from lgda_core.models.encoder.record import EncoderRecord
from lgda_core.models.networks.build import build_on_states
from lgda_core.models.networks.pooled import PooledNetwork
from lgda_core.models.scoring import Scorer
from lgda_core.settings.schema import ModelSettings
from lgda_core.text.vocabulary import PADDING


class Standardise(nn.Module):
    """Some encoders' states lie close together, and a head learns slowly from those."""

    centre: Tensor
    spread: Tensor

    def __init__(self, *, dim: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(dim))
        self.register_buffer("spread", torch.ones(dim))

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        return (states - self.centre) / self.spread


class SentencePooling(nn.Module):
    """Map states (batch, tokens, dim) to unit vectors, as the encoder's authors do."""

    centre: Tensor  # What the encoder gives every text. Without it, cosines would all be near 1.

    def __init__(self, *, record: EncoderRecord, dim: int, width: int) -> None:
        super().__init__()
        self._mode, self._width = record.pooling, width
        self.dense = nn.Sequential()
        for layer in record.dense_layers:
            self.dense.append(nn.Linear(dim, dim := layer["out_features"], layer["bias"]))
            self.dense.append(getattr(nn, layer["activation"])())
        self.register_buffer("centre", torch.zeros(dim))

    def forward(self, states: Tensor, ids: Tensor) -> Tensor:
        mask = ids != PADDING
        if self._mode == "cls":  # The mean of each chunk's first state.
            mask = mask & (torch.arange(ids.shape[1], device=ids.device) % self._width == 0)
        states, mask = states.float(), mask.unsqueeze(-1)
        if self._mode == "max":
            pooled = states.masked_fill(~mask, -torch.inf).amax(dim=1)
        else:
            pooled = (states * mask).sum(dim=1) / mask.sum(dim=1)
        return functional.normalize(functional.normalize(self.dense(pooled).float()) - self.centre)


class EncoderNetwork(PooledNetwork):
    """It has the attention, the linear layer, or both. With both, their logits are averaged."""

    embedding: Any  # A PretrainedEmbedding, or in training its TopLayers.
    examples: Tensor  # The vectors of training texts, by which familiarity is judged.
    is_pretrained = True
    # A transformer's kernels are large, and its code may wait for the device.
    can_replay = False

    def __init__(self, **parts: Any) -> None:
        super().__init__(**parts)
        self.pooling: SentencePooling | None = None
        self.linear: nn.Linear | None = None
        self.register_buffer("examples", torch.empty(0))

    def drop_attention(self) -> None:
        self.encoders, self.attentions, self.head = nn.ModuleList(), nn.ModuleList(), nn.Identity()
        self.embedding.drop_descriptions()

    def bytes_per_text(self, tokens: int) -> int:
        """Only a chunk's tokens attend to each other."""
        chunks = -(-tokens // self.embedding.width)
        return chunks * super().bytes_per_text(min(tokens, self.embedding.width))

    def classify(self, embedded: Tensor, label_vectors: Tensor, ids: Tensor) -> Tensor:
        logits = [super().classify(embedded, label_vectors, ids)] if self.attentions else []
        if self.linear and self.pooling:
            logits.append(self.linear(self.pooling(embedded, ids)))
        return torch.stack(logits).mean(dim=0)

    def text_vectors(self, ids: Tensor) -> Tensor:
        assert self.pooling
        return self.pooling(self.embed(ids)[0], ids)

    def score_with_vectors(self, texts: EncodedTexts) -> tuple[np.ndarray, np.ndarray]:
        """Give the logits and the unit vectors from one pass. With no head, the logits are 0."""
        both = _WithVectors(self).score_texts(texts)
        return both[:, : self.num_labels].copy(), both[:, self.num_labels :].copy()


class _WithVectors(Scorer):
    def __init__(self, network: EncoderNetwork) -> None:
        super().__init__()
        assert network.pooling
        self.network, self.pooling = network, network.pooling
        self.num_labels = network.num_labels + len(self.pooling.centre)

    def bytes_per_text(self, tokens: int) -> int:
        return self.network.bytes_per_text(tokens) // 8  # No layer's states are kept.

    def forward(self, ids: Tensor) -> Tensor:
        network, (states, label_vectors) = self.network, self.network.embed(ids)
        logits = states.new_zeros(len(ids), network.num_labels)
        if network.attentions or network.linear:
            logits = network.classify(states, label_vectors, ids)
        return torch.cat([logits, self.pooling(states, ids)], dim=1)


def build_encoder_network(
    settings: ModelSettings,
    embedding: PretrainedEmbedding,
    record: EncoderRecord,
    label_shares: Sequence[float],
) -> EncoderNetwork:
    """It starts with the attention and the pooling, and without the linear layer."""
    dim = embedding.output_dim
    network = build_on_states(
        settings, embedding, Standardise(dim=dim), label_shares, EncoderNetwork
    )
    network.pooling = SentencePooling(record=record, dim=dim, width=embedding.width)
    return network


def nearest_cosines(vectors: Tensor, examples: Tensor, rank: int = 1) -> np.ndarray:
    """Give each vector's cosine with the nearest example, or with a `rank` of 2 the next."""
    nearest = [(batch @ examples.T).topk(rank).values[:, -1] for batch in vectors.split(500)]
    return torch.cat(nearest).cpu().numpy()
