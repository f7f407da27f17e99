"""What a model keeps of its training texts' words, to judge how familiar a text is."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.nn import functional

from lgda_core.label_matrix import LabelMatrix
from lgda_core.labels import Labelling
from lgda_core.prediction.familiarity import word_closeness
from lgda_core.text.vocabulary import UNKNOWN, Vocabulary

_MOST_WEIGHTS = 8_000_000  # Of the centroids. The rarest words go first.
_MOST_CENTROIDS = 250  # With more labels, neighbours in their order share one.
_FEWEST_TEXTS = 2  # A word in fewer counts as unknown.


@dataclass(frozen=True)
class WordCentroids:
    """The words that each label's training texts use, weighted as in TF-IDF."""

    idf: Tensor  # By word id. Any later id counts as the unknown word.
    centroids: Tensor  # (word ids, labels), each label's at unit length

    @classmethod
    def fit(
        cls,
        batches: Iterable[pa.Array],
        labelling: Labelling,
        labels: list[str],
        vocabulary: Vocabulary,
    ) -> Self:
        groups, own = min(len(labels), _MOST_CENTROIDS), LabelMatrix.of(labelling, labels)
        grouped = LabelMatrix.at(own.rows, own.columns * groups // len(labels), (len(own), groups))
        size = min(len(vocabulary), _MOST_WEIGHTS // groups)
        # The last column is for texts without a tag.
        by_label, texts_with, done = torch.zeros(size, groups + 1), torch.zeros(size), 0
        for batch in batches:
            rows, ids = _distinct_words(batch, vocabulary, size)
            truth = grouped.take(done + np.arange(len(batch))).dense()
            columns = torch.from_numpy(np.c_[truth, ~truth.any(axis=1)]).float()
            presence = torch.sparse_coo_tensor(
                torch.stack([ids, rows]),
                torch.ones(len(ids)),
                (size, len(batch)),
                check_invariants=False,
            )
            by_label += presence @ columns
            texts_with += torch.bincount(ids, minlength=size)
            done += len(batch)
        is_known = (texts_with >= _FEWEST_TEXTS) & (torch.arange(size) != UNKNOWN)
        idf = 1 + torch.log((1 + done) / (1 + texts_with * is_known))
        centroids = by_label.sqrt() * (idf * is_known)[:, None]
        return cls(idf, functional.normalize(centroids, dim=0).half())

    def count_texts(self, ids: list[int]) -> tuple[int, np.ndarray]:
        """Give the number of training texts, and of those with each word, from the idf."""
        idf = self.idf.double().numpy()
        texts = round(np.exp(idf[UNKNOWN] - 1)) - 1
        own = idf[[each if each < len(idf) else UNKNOWN for each in ids]]
        return texts, np.round((1 + texts) / np.exp(own - 1)) - 1

    def closeness(self, tokens: pa.Array, vocabulary: Vocabulary) -> np.ndarray:
        ids, lengths = vocabulary.encode_column(tokens)
        texts = np.split(ids, lengths.cumsum())[:-1]
        return word_closeness(texts, self.idf.numpy(), self.centroids.numpy(), UNKNOWN)


def _distinct_words(tokens: pa.Array, vocabulary: Vocabulary, size: int) -> tuple[Tensor, Tensor]:
    """Give the row and id of each text's distinct words. Every unknown word counts."""
    ids, lengths = vocabulary.encode_column(tokens)
    rows = np.repeat(np.arange(len(tokens)), lengths)
    keys = np.sort(rows * size + np.where(ids < size, ids, UNKNOWN))
    keys = keys[(np.diff(keys, prepend=-1) != 0) | (keys % size == UNKNOWN)]
    return torch.from_numpy(keys // size), torch.from_numpy(keys % size)
