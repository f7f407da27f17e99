"""A transformer's token states, in place of a network's word vectors."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lgda_core.models.encoded_texts import batches_by_length
from lgda_core.models.encoder.states import Reader, read_padded
from lgda_core.models.layers.embedding import pad_descriptions
from lgda_core.text.vocabulary import FIRST_WORD, PADDING

ONNX_DOMAIN, ONNX_NAME = "lgda", "EightBitEncoder"
_ALIKE = 0.7  # The shortest chunk of a group, as a share of the longest.


class PretrainedEmbedding(nn.Module):
    """A long text goes through in chunks of `width`, whose states are joined again."""

    description_ids: Tensor
    description_weights: Tensor

    def __init__(
        self, *, transformer: Any, descriptions: Sequence[Sequence[int]], width: int
    ) -> None:
        super().__init__()
        self.transformer, self.width = transformer, width
        self.output_dim = transformer.config.hidden_size
        self.label_dim = transformer.get_input_embeddings().embedding_dim
        self.transformer_layers = transformer.config.num_hidden_layers
        self.reader: Reader | None = None  # If set, it gives the states in the transformer's place.
        ids, weights = pad_descriptions(descriptions)
        self.register_buffer("description_ids", ids, persistent=False)
        self.register_buffer("description_weights", weights, persistent=False)

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """Give the texts' states (batch, tokens, dim) and the labels' vectors (labels, dim)."""
        return by_chunks(self._read, ids, self.width), self.label_vectors()

    def scaled(self, ids: Tensor, scales: Tensor) -> Tensor:
        """Give the states for integrated gradients, whose baseline is the closing special token.

        A zero baseline would show nothing, since some encoders begin by normalising each vector.
        """
        vectors = torch.lerp(self._look_up(ids[:, -1:]), self._look_up(ids), scales)
        chunks = vectors.split(self.width, dim=1)
        return torch.cat([self.transformer(inputs_embeds=each)[0] for each in chunks], dim=1)

    def label_vectors(self) -> Tensor:
        return (self._look_up(self.description_ids) * self.description_weights).sum(dim=1)

    def drop_descriptions(self) -> None:
        """Only the attention reads them, and with many labels they cost more than a text does."""
        self.description_ids = self.description_ids[:, :0]
        self.description_weights = self.description_weights[:, :0]

    def run_transformer(self, chunks: Tensor) -> Tensor:
        # A chunk of padding alone attends to its first position, and is masked out later.
        is_first = torch.arange(chunks.shape[1], device=chunks.device) == 0
        mask = ((chunks != PADDING) | is_first).long()
        return self.transformer(input_ids=self._unshift(chunks), attention_mask=mask)[0]

    def _read(self, chunks: Tensor) -> Tensor:
        if self.reader:
            return _ReadStates.apply(chunks, self.reader, self.output_dim)
        return self.run_transformer(chunks)

    def _look_up(self, ids: Tensor) -> Tensor:
        return self.transformer.get_input_embeddings()(self._unshift(ids))

    def _unshift(self, ids: Tensor) -> Tensor:
        padding = self.transformer.config.pad_token_id or 0
        return torch.where(ids < FIRST_WORD, padding, ids.long() - FIRST_WORD)


class TopLayers(nn.Module):
    """Stands in for the embedding in training. It has only the tuned layers, which may be none."""

    label_vectors: Tensor

    def __init__(
        self, *, whole: PretrainedEmbedding, below: Reader, layers: Sequence[nn.Module]
    ) -> None:
        super().__init__()
        self.layers = nn.ModuleList(layers)
        self.width, dim = whole.width, whole.output_dim
        # A function, so that the trainer's copies of this module share the cache behind it.
        self._read_below = lambda chunks: read_padded(below, chunks, dim)
        self.register_buffer("label_vectors", whole.label_vectors().detach())

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        return by_chunks(self._read, ids, self.width), self.label_vectors

    def _read(self, chunks: Tensor) -> Tensor:
        states = self._read_below(chunks)
        if not self.layers:
            return states
        lengths, tuned = (chunks != PADDING).sum(dim=1).cpu().numpy(), torch.zeros_like(states)
        # A small batch of long texts is mostly padding, so its chunks go in groups of like length.
        for rows in batches_by_length(lengths, lambda left: np.sum(left >= _ALIKE * left[0])):
            if length := int(lengths[rows[0]]):
                penalties = torch.where(chunks[rows, :length] == PADDING, -1e9, 0.0)
                own = states[rows, :length]
                for layer in self.layers:
                    own = layer(own, penalties[:, None, None])
                tuned[rows, :length] = own.to(tuned.dtype)
        return tuned


def by_chunks(read: Callable[[Tensor], Tensor], ids: Tensor, width: int) -> Tensor:
    """Apply `read` to the chunks (chunks, width) of ids (batch, tokens)."""
    # Through a slice and not `min`, so that an export works for any length.
    width, (batch, tokens) = ids[:, :width].shape[1], ids.shape
    padded = functional.pad(ids, (0, (width - tokens % width) % width), value=PADDING)
    states = read(padded.reshape(-1, width))
    return states.reshape(batch, -1, states.shape[-1])[:, :tokens]


class _ReadStates(torch.autograd.Function):
    """In an export this is one node, which the encoder's 8-bit graph then replaces."""

    @staticmethod
    def forward(context: Any, chunks: Tensor, reader: Reader, dim: int) -> Tensor:
        return read_padded(reader, chunks, dim)

    @staticmethod
    def symbolic(graph: Any, chunks: Any, reader: Reader, dim: int) -> Any:
        states = graph.op(f"{ONNX_DOMAIN}::{ONNX_NAME}", chunks)
        return states.setType(chunks.type().with_dtype(torch.float32).with_sizes([None, None, dim]))
