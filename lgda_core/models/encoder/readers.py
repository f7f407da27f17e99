"""An encoder's layers as Readers, with those that are frozen behind the cache."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch

from lgda_core.models.encoder.embedding import PretrainedEmbedding
from lgda_core.models.encoder.record import EncoderRecord
from lgda_core.models.encoder.states import ZERO_POINT, KeptStates, Reader, pack


def lower_layers(embedding: PretrainedEmbedding, record: EncoderRecord) -> KeptStates:
    """All but the top layers, in 8 bits."""
    # A GPU machine trains without ONNX Runtime.
    from lgda_core.models.encoder.eight_bit import LOWER, EightBitLayers

    reader = EightBitLayers(embedding.transformer, LOWER)
    return KeptStates(reader, f"{record.digest[:24]}-lower", embedding.output_dim)


def all_layers(embedding: PretrainedEmbedding, record: EncoderRecord, lower: KeptStates) -> Reader:
    """In 8 bits. Of a frozen encoder, the last layer's states are kept in place of `lower`'s."""
    from lgda_core.models.encoder.eight_bit import TOP, EightBitLayers

    top = EightBitLayers(embedding.transformer, TOP)
    if record.tuning != "none":
        return lambda chunks: top(lower(chunks))
    name = f"{record.digest[:24]}-all"
    return KeptStates(lambda chunks: top(lower.reader(chunks)), name, embedding.output_dim)


def frozen_in_torch(embedding: PretrainedEmbedding, record: EncoderRecord) -> Reader:
    """For a GPU, and for an architecture that has no 8-bit graph."""
    name = f"{record.digest[:24]}-float"
    return KeptStates(partial(read_in_torch, embedding), name, embedding.output_dim)


@torch.no_grad()
def read_in_torch(embedding: PretrainedEmbedding, chunks: Sequence[np.ndarray]) -> list[np.ndarray]:
    ids = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, chunks)), batch_first=True)
    with torch.autocast(embedding.description_ids.device.type, enabled=False):
        states = embedding.run_transformer(ids.to(embedding.description_ids.device))
    scales = states.abs().amax(dim=-1, keepdim=True).clamp(min=1e-12) / 127
    values = (states / scales).round() + ZERO_POINT
    packed = pack(values.cpu().numpy(), scales.cpu().numpy())
    return [row[: len(chunk)] for row, chunk in zip(packed, chunks, strict=True)]
