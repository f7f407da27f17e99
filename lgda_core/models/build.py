"""The network of both papers, and the one builder that wires a preset's parts into it."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from lgda_core.models.attention import DualAttention, Gate, LabelAttention, SelfAttention
from lgda_core.models.embedding import Embedding
from lgda_core.models.encoders import AlreadyEncoded, Convolutions, ResidualBiGRU
from lgda_core.models.heads import PerLabelHead, PooledHead
from lgda_core.models.presets import PRESETS, Encoder
from lgda_core.models.pretrained import PretrainedEmbedding
from lgda_core.models.recurrent import Bidirectional
from lgda_core.settings.schema import ModelSettings
from lgda_core.text.vocabulary import PADDING


class Network(nn.Module):
    def __init__(
        self,
        *,
        embedding: Embedding | PretrainedEmbedding,
        encoders: Sequence[nn.Module],
        attentions: Sequence[DualAttention],
        fusion: Gate | None,
        head: nn.Module,
        dim: int,
    ) -> None:
        super().__init__()
        self.embedding = embedding
        self.encoders = nn.ModuleList(encoders)
        self.attentions = nn.ModuleList(attentions)
        self.fusion = fusion
        self.head = head
        self.dim = dim
        self.num_labels = len(embedding.description_ids)
        self.is_pretrained = isinstance(embedding, PretrainedEmbedding)

    def bytes_per_text(self, tokens: int) -> int:
        """Roughly the memory that one text takes in a training step, which bounds batches."""
        states = 32 * tokens * self.dim
        if isinstance(self.embedding, PretrainedEmbedding):
            # A head is about 32 wide, and weighs every pair of tokens.
            states = self.embedding.layers * (states // 2 + tokens**2 * self.dim // 16)
        attention_weights = 6 * tokens * self.num_labels * len(self.encoders)
        summaries = 8 * self.num_labels * self.dim * len(self.encoders)
        return 4 * (states + attention_weights + summaries)

    def forward(self, ids: Tensor) -> Tensor:
        """Map token ids (batch, tokens), padded at the end, to logits (batch, labels)."""
        embedded, label_vectors = self.embedding(ids)
        return self.classify(embedded, label_vectors, ids != PADDING)

    def classify(self, embedded: Tensor, label_vectors: Tensor, mask: Tensor) -> Tensor:
        summaries = [
            attention(encoder(embedded, mask), mask, label_vectors)
            for encoder, attention in zip(self.encoders, self.attentions, strict=True)
        ]
        return self.head(self.fusion(*summaries) if self.fusion else summaries[0])


def build_network(
    settings: ModelSettings,
    vectors: Tensor,
    descriptions: Sequence[Sequence[int]],
    label_shares: Sequence[float],
) -> Network:
    embedding = Embedding(
        vectors=vectors,
        descriptions=descriptions,
        dropout=settings.embedding_dropout,
        word_dropout=settings.word_dropout,
    )
    names = PRESETS[settings.name].encoders
    encoders = [_build_encoder(name, embedding.output_dim, settings) for name in names]
    return _wire(settings, embedding, encoders, 2 * settings.hidden, label_shares)


def build_on_pretrained(
    settings: ModelSettings,
    transformer: Any,
    descriptions: Sequence[Sequence[int]],
    label_shares: Sequence[float],
) -> Network:
    """The preset's attentions and head, with a transformer for its word vectors and encoders."""
    embedding = PretrainedEmbedding(transformer=transformer, descriptions=descriptions)
    return _wire(settings, embedding, [AlreadyEncoded()], embedding.output_dim, label_shares)


def _wire(
    settings: ModelSettings,
    embedding: Embedding | PretrainedEmbedding,
    encoders: Sequence[nn.Module],
    dim: int,
    label_shares: Sequence[float],
) -> Network:
    preset, num_labels = PRESETS[settings.name], len(label_shares)
    attentions = [
        DualAttention(
            own=SelfAttention(dim=dim, attention_dim=settings.attention, num_labels=num_labels),
            guided=LabelAttention(
                dim=dim,
                label_dim=embedding.label_dim,
                rectified=preset.rectified_queries,
                softmax=settings.label_softmax,
            ),
            gate=Gate(dim=dim),
        )
        for _ in encoders
    ]
    head: nn.Module
    if preset.task == "single":
        head = PooledHead(dim=dim, num_labels=num_labels, dropout=settings.dropout)
    else:
        shares = torch.tensor(label_shares)
        head = PerLabelHead(dim=dim, label_shares=shares, dropout=settings.dropout)
    return Network(
        embedding=embedding,
        encoders=encoders,
        attentions=attentions,
        fusion=Gate(dim=dim) if len(encoders) == 2 else None,
        head=head,
        dim=dim,
    )


def _build_encoder(name: Encoder, input_dim: int, settings: ModelSettings) -> nn.Module:
    match name:
        case "residual_bigru":
            return ResidualBiGRU(input_dim=input_dim, hidden_dim=settings.hidden)
        case "bilstm":
            return Bidirectional(cell="lstm", input_dim=input_dim, hidden_dim=settings.hidden)
        case "convolutions":
            dim = 2 * settings.hidden
            return Convolutions(input_dim=input_dim, filters=settings.filters, output_dim=dim)
