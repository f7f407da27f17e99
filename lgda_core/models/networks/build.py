"""The one builder that wires a preset's layers into a network."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from lgda_core.models.layers import attention, encoders, heads, pooling
from lgda_core.models.layers.embedding import Embedding
from lgda_core.models.layers.recurrent import Bidirectional
from lgda_core.models.networks.base import Network
from lgda_core.models.networks.darlm import Darlm
from lgda_core.models.networks.joint import JointNetwork
from lgda_core.models.networks.light import LightNetwork
from lgda_core.models.networks.pooled import PooledNetwork
from lgda_core.models.networks.sgm import Sgm
from lgda_core.models.presets import PRESETS, Encoder, Preset
from lgda_core.settings.schema import ModelSettings

Pooled = TypeVar("Pooled", bound=PooledNetwork)


@dataclass(frozen=True)
class _Blueprint:
    preset: Preset
    settings: ModelSettings
    embedding: Embedding
    shares: Tensor
    dim: int
    label_graph: Tensor | None = None


def build_network(
    settings: ModelSettings,
    vectors: Tensor,
    descriptions: Sequence[Sequence[int]],
    label_shares: Sequence[float],
    label_graph: Tensor | None = None,
) -> Network:
    """`label_graph` has LAHA's vector for each label. Omit it if weights will be loaded."""
    preset, shares = PRESETS[settings.name], torch.tensor(label_shares)
    is_light = settings.light and preset.role == "model"
    if is_light:
        preset = replace(preset, encoders=("bigru",))
    embedding = Embedding(
        vectors=vectors,
        descriptions=descriptions,
        dropout=settings.embedding_dropout,
        word_dropout=settings.word_dropout,
    )
    if preset.kind == "darlm":
        return Darlm(embedding=embedding, filters=settings.filters, dropout=settings.dropout)
    if preset.kind == "sgm":
        return Sgm(embedding=embedding, label_shares=shares, settings=settings)

    # LSAN matches each direction's states with word vectors, which must be as wide.
    hidden = embedding.output_dim if preset.pooling == "frozen_dual" else settings.hidden
    plan = _Blueprint(preset, settings, embedding, shares, 2 * hidden, label_graph)
    built = [_encoder(name, plan) for name in preset.encoders]
    if preset.kind == "pooled":
        is_one_layer = is_light and settings.layers == 1
        return _pooled_network(plan, built, LightNetwork if is_one_layer else PooledNetwork)
    view_count = 2 if preset.view == "second" else 1
    views = [(_pooling(plan), _head(plan, plan.dim)) for _ in range(view_count)]
    return JointNetwork(embedding=embedding, encoder=built[0], views=views, preset=preset)


def build_on_states(
    settings: ModelSettings,
    embedding: Any,
    encoder: nn.Module,
    label_shares: Sequence[float],
    kind: type[Pooled],
) -> Pooled:
    """Build the preset's attention and head on a pretrained transformer's states."""
    shares = torch.tensor(label_shares)
    plan = _Blueprint(PRESETS[settings.name], settings, embedding, shares, embedding.output_dim)
    return _pooled_network(plan, [encoder], kind)


def _pooled_network(plan: _Blueprint, built: Sequence[nn.Module], kind: type[Pooled]) -> Pooled:
    attentions = [_pooling(plan) for _ in built]
    head = _head(plan, attentions[0].output_dim)
    return kind(
        embedding=plan.embedding,
        encoders=built,
        attentions=attentions,
        fusion=_join(plan) if len(built) == 2 else None,
        head=head,
        dim=plan.dim,
        task=plan.preset.task,
    )


def _encoder(name: Encoder, plan: _Blueprint) -> nn.Module:
    input_dim, hidden, layers = plan.embedding.output_dim, plan.dim // 2, plan.settings.layers
    match name:
        case "none":
            return encoders.Identity()
        case "gru":
            return encoders.OneWayGRU(input_dim=input_dim, output_dim=plan.dim, layers=layers)
        case "bigru" | "bilstm":
            cell: Any = name.removeprefix("bi")
            if layers == 1:
                return Bidirectional(cell=cell, input_dim=input_dim, hidden_dim=hidden)
            return encoders.Stack(cell=cell, input_dim=input_dim, hidden_dim=hidden, layers=layers)
        case "primed_bilstm":
            dropout = plan.settings.dropout
            return encoders.PrimedBiLSTM(input_dim=input_dim, hidden_dim=hidden, dropout=dropout)
        case "residual_bigru" | "residual_bilstm":
            cell = name.removeprefix("residual_bi")
            return encoders.Residual(cell=cell, input_dim=input_dim, hidden_dim=hidden)
        case "convolutions":
            filters = plan.settings.filters
            return encoders.Convolutions(input_dim=input_dim, filters=filters, output_dim=plan.dim)
        case "transformer":
            return encoders.Transformer(input_dim=input_dim, dim=plan.dim, layers=layers)


def _pooling(plan: _Blueprint) -> Any:
    dim, labels, settings = plan.dim, len(plan.shares), plan.settings
    match plan.preset.pooling:
        case "glimpse":
            return pooling.Glimpse(dim=dim)
        case "max":
            return pooling.MaxPool(dim=dim)
        case "chunks":
            return pooling.ChunkPool(input_dim=plan.embedding.output_dim, filters=settings.filters)
        case "label_wise":
            return pooling.LabelWiseAttention(dim=dim, num_labels=labels)
        case "word_matches":
            return pooling.WordMatches(dim=dim, num_labels=labels, positions=settings.positions)
        case "label":
            return _label_attention(plan)
    own = attention.SelfAttention(dim=dim, attention_dim=settings.attention, num_labels=labels)
    if plan.preset.pooling == "self":
        return own
    return attention.DualAttention(own=own, guided=_label_attention(plan), gate=_join(plan))


def _label_attention(plan: _Blueprint) -> nn.Module:
    if plan.preset.pooling == "graph_dual":
        graph = plan.label_graph
        if graph is None:
            graph = torch.zeros(len(plan.shares), plan.settings.label_dim)
        return pooling.GraphAttention(dim=plan.dim, label_graph=graph)
    if plan.preset.pooling == "frozen_dual":
        with torch.no_grad():
            _, label_vectors = plan.embedding(torch.zeros(1, 1, dtype=torch.long))
        return pooling.FrozenLabelMatch(label_vectors=label_vectors)
    return attention.LabelAttention(
        dim=plan.dim,
        label_dim=plan.embedding.label_dim,
        rectified=plan.preset.rectified_queries,
        softmax=plan.settings.label_softmax,
    )


def _join(plan: _Blueprint) -> Any:
    match plan.preset.join:
        case "gate":
            return attention.Gate(dim=plan.dim, biased=plan.preset.role == "baseline")
        case "halves":
            return attention.Average(dim=plan.dim)
        case "concatenation":
            return attention.Concatenation(dim=plan.dim)


def _head(plan: _Blueprint, input_dim: int) -> nn.Module:
    dropout, shares = plan.settings.dropout, plan.shares
    match plan.preset.head:
        case "pooled":
            head = heads.PooledHead(
                input_dim=input_dim, dim=plan.dim, num_labels=len(shares), dropout=dropout
            )
            if plan.preset.task == "multi":
                heads.start_at_log_odds(head.output, shares)
            return head
        case "per_label":
            return heads.PerLabelHead(dim=input_dim, label_shares=shares, dropout=dropout)
        case "shared":
            # EXAM widens its row of matches; AttentionXML and LAHA narrow theirs.
            dim = 2 * input_dim if plan.preset.pooling == "word_matches" else input_dim // 2
            return heads.SharedScorer(input_dim=input_dim, dim=dim, label_shares=shares)
        case "mean":
            return heads.MeanHead(dim=input_dim, label_shares=shares)
