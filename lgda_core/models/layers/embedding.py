"""The word vectors, which serve both the texts and the labels' descriptions."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from lgda_core.models.layers.dropout import Dropout
from lgda_core.text.vocabulary import PADDING, UNKNOWN


class Embedding(nn.Module):
    description_ids: Tensor
    description_weights: Tensor

    def __init__(
        self,
        *,
        vectors: Tensor,
        descriptions: Sequence[Sequence[int]],
        dropout: float,
        word_dropout: float,
    ) -> None:
        """vectors has a row for each token id, and descriptions the word ids of each label."""
        super().__init__()
        self.weight = nn.Parameter(vectors.clone())
        self.dropout = Dropout(dropout)
        self.word_dropout = word_dropout
        self.output_dim = vectors.shape[1]
        self.label_dim = self.output_dim
        ids, weights = pad_descriptions(descriptions)
        self.register_buffer("description_ids", ids, persistent=False)
        self.register_buffer("description_weights", weights, persistent=False)

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """Give the texts' vectors (batch, tokens, dim) and the labels' (labels, dim)."""
        return self.look_up(self.drop_words(ids))

    def drop_words(self, ids: Tensor) -> Tensor:
        if not (self.training and self.word_dropout):
            return ids
        dropped = torch.rand(ids.shape, device=ids.device) < self.word_dropout
        return ids.masked_fill(dropped, UNKNOWN)

    def look_up(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        # One lookup for both, as each lookup's gradient is as large as the whole table.
        all_ids = torch.cat([self.description_ids.flatten(), ids.flatten()])
        rows = functional.embedding(all_ids, self.weight)
        words, tokens = rows.split([self.description_ids.numel(), ids.numel()])
        words = words.view(*self.description_ids.shape, -1)
        label_vectors = (words * self.description_weights).sum(dim=1)
        return self.dropout(tokens.view(*ids.shape, -1)), label_vectors


def pad_descriptions(descriptions: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
    """Give the ids (labels, words), and the weights (labels, words, 1) that take their mean."""
    rows = [torch.tensor(words or [UNKNOWN]) for words in descriptions]
    ids = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=PADDING)
    return ids, functional.normalize((ids != PADDING).float(), p=1, dim=1).unsqueeze(-1)
