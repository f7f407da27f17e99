"""TF-IDF of words, pairs and triples under a linear layer. Like a network, it maps ids to logits.

Each n-gram is one integer, so that the features need no strings and can be exported with the rest.
"""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lgda_core.models.encoded_texts import EncodedTexts
from lgda_core.models.scoring import Scorer
from lgda_core.models.weights import Tables
from lgda_core.text.vocabulary import PADDING

LONGEST_NGRAM = 3
# Three ids fit in 63 bits. No id is 0 but padding, so n-grams of two lengths never share a key.
ID_LIMIT = 2**21
NO_NGRAM = 0
TOKENS_AT_ONCE = 30_000
_BYTES_A_SPARSE_TOKEN = 10_000


def ngram_keys(ids: Tensor) -> Tensor:
    """Map ids (batch, tokens) to keys (batch, 3 * tokens), with NO_NGRAM past a text's end."""
    ids = ids.long()
    keys, last_ids = [ids], ids
    for _ in range(LONGEST_NGRAM - 1):
        last_ids = functional.pad(last_ids, (0, 1), value=PADDING)[:, 1:]
        keys.append((keys[-1] * ID_LIMIT + last_ids) * (last_ids != PADDING))
    return torch.cat(keys, dim=1)


class TfIdf(Tables):
    keys: Tensor  # Sorted. The first is NO_NGRAM, with an idf of 0, and stands for all unknown.
    idf: Tensor
    # Whether each id is a feature by itself, as a hashed n-gram is, and forms no pair or triple.
    ids_are_keys = False

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """Give each text's feature numbers and their values, both (batch, 3 * tokens).

        A feature has its value at its first entry, and 0 at any other.
        """
        features = self.features_by_place(ids).sort(dim=1).values
        is_first = features != functional.pad(features, (1, 0), value=-1)[:, :-1]
        runs = is_first.long().cumsum(dim=1) - 1
        ones = torch.ones_like(runs, dtype=self.idf.dtype)
        counts = torch.zeros_like(ones).scatter_add(1, runs, ones).gather(1, runs)
        values = (1 + counts.log()) * self.idf[features] * is_first
        return features, functional.normalize(values, dim=1)

    def features_by_place(self, ids: Tensor) -> Tensor:
        """The feature that starts at each token: for words, then pairs, then triples."""
        keys = ids.long() if self.ids_are_keys else ngram_keys(ids)
        if torch.jit.is_tracing():
            places = _bisect(self.keys, keys)
        else:
            places = torch.searchsorted(self.keys, keys, right=True) - 1
        return places * (self.keys[places] == keys)

    def sparse_rows(self, ids: Tensor) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """As `forward`, but three times as fast on a CPU: the values, features and row starts."""
        table = self.keys.numpy()
        has_pairs = table[-1] >= ID_LIMIT and not self.ids_are_keys
        keys = (ngram_keys(ids) if has_pairs else ids.long()).numpy()
        # In order, the searches find the table in the processor's cache.
        order = np.argsort(keys, axis=None)
        wanted = keys.ravel()[order]
        places = np.searchsorted(table, wanted, side="right") - 1
        features = np.empty(keys.shape, dtype=np.int32)
        features.ravel()[order] = places * (table[places] == wanted)
        features.sort(axis=1)

        firsts = np.flatnonzero(np.diff(features, axis=1, prepend=np.int32(-1)))
        counts = np.diff(firsts, append=features.size).astype(np.float32)
        is_known = features.ravel()[firsts] != NO_NGRAM
        firsts, counts = firsts[is_known], counts[is_known]
        rows, found = firsts // keys.shape[1], features.ravel()[firsts]
        values = (1 + np.log(counts)) * self.idf.numpy()[found]
        values /= np.sqrt(np.bincount(rows, values**2))[rows]
        return values, found, np.searchsorted(rows, np.arange(len(ids) + 1)).astype(np.int32)


class Linear(Scorer):
    weight: Tensor
    bias: Tensor
    hashed: Tensor | None  # The kind of hashed n-grams that it reads, if it reads no word ids.

    def __init__(
        self, *, tfidf: TfIdf, weight: Tensor, bias: Tensor, hashed: Tensor | None = None
    ) -> None:
        """weight is (features, labels), and may be in half precision to halve the model's file."""
        super().__init__()
        self.tfidf, tfidf.ids_are_keys = tfidf, hashed is not None
        self.register_buffer("weight", weight)
        self.register_buffer("bias", bias)
        self.register_buffer("hashed", hashed)
        self.num_labels = len(bias)

    def bytes_per_text(self, tokens: int) -> int:
        return LONGEST_NGRAM * tokens * (128 + 16 * self.num_labels)

    def forward(self, ids: Tensor) -> Tensor:
        """Map token ids (batch, tokens), padded at the end, to logits (batch, labels)."""
        features, values = self.tfidf(ids)
        weights = functional.embedding(features, self.weight).float()  # (batch, features, labels)
        return (values.unsqueeze(1) @ weights).squeeze(1) + self.bias

    def score_texts(self, texts: EncodedTexts) -> np.ndarray:
        if texts.device.type != "cpu":
            return super().score_texts(texts)
        logits = torch.empty(len(texts), self.num_labels)
        for rows, ids in texts.batches(TOKENS_AT_ONCE):
            logits[rows] = self.bias + self._multiply(*self.tfidf.sparse_rows(ids))
        return logits.numpy()

    def terms(self, features: Tensor, values: Tensor, directions: Tensor) -> Tensor:
        """Give (directions, features): how far each of a text's features moves the logits."""
        return directions @ self.weight[features].float().T * values

    def _multiply(self, *rows: np.ndarray) -> Tensor:
        values, features, starts = map(torch.from_numpy, rows)
        return functional.embedding_bag(
            features, self._full_weight, starts[:-1], mode="sum", per_sample_weights=values
        )

    @cached_property
    def _full_weight(self) -> Tensor:
        return self.weight.float()


class SparseLinear(Linear):
    """For many labels. The weights are a matrix (features, labels) in compressed sparse rows."""

    starts: Tensor
    columns: Tensor
    slope: Tensor

    def __init__(self, *, starts: Tensor, columns: Tensor, slope: Tensor, **tables: Any) -> None:
        super().__init__(**tables)
        self.register_buffer("starts", starts)
        self.register_buffer("columns", columns)
        self.register_buffer("slope", slope)

    def bytes_per_text(self, tokens: int) -> int:
        return _BYTES_A_SPARSE_TOKEN * tokens + 4 * self.num_labels

    def forward(self, ids: Tensor) -> Tensor:
        features, values = self.tfidf(ids)
        texts, places = torch.nonzero(values).unbind(dim=1)
        owners, entries = self._entries_of(features[texts, places])
        terms = values[texts, places][owners] * self.weight[entries].float()
        cells = texts[owners] * self.num_labels + self.columns[entries].long()
        sums = torch.zeros_like(self.bias).repeat(ids.shape[0]).scatter_add(0, cells, terms)
        return self.bias + self._compress(sums.view(-1, self.num_labels))

    def terms(self, features: Tensor, values: Tensor, directions: Tensor) -> Tensor:
        owners, entries = self._entries_of(features)
        terms, columns = values[owners] * self.weight[entries], self.columns[entries].long()
        sums = torch.bincount(columns, terms, self.num_labels).abs().clamp(min=1e-6)
        terms *= (self._compress(sums) / sums)[columns]  # So that they add up to the logit.
        by_feature = [
            torch.bincount(owners, it[columns] * terms, len(features)) for it in directions
        ]
        return torch.stack(by_feature).float()

    def _compress(self, sums: Tensor) -> Tensor:
        """A sum is about proportional to a probability, and so its logarithm to a logit."""
        return self.slope * sums.sign() * (1 + sums.abs()).log()

    def _entries_of(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """List these features' weights: each one's place in `features`, and in `weight`."""
        sizes = self.starts[features + 1] - self.starts[features]
        ends = sizes.cumsum(dim=0)
        # As repeat_interleave would, which ONNX runs as a slow loop.
        steps = torch.arange(sizes.sum() + 1, device=features.device)  # type: ignore[call-overload]
        marks = torch.zeros_like(steps).scatter_add(0, ends, torch.ones_like(ends))
        owners = marks.cumsum(dim=0)[:-1]
        return owners, steps[:-1] + (self.starts[features + 1] - ends)[owners]

    def _multiply(self, *rows: np.ndarray) -> Tensor:
        values, features, starts = rows
        logits = torch.empty(len(starts) - 1, self.num_labels)
        # Text by text, into a dense vector: a product of two sparse matrices is far slower, as
        # common words give nearly every label a score.
        for row, (start, end) in enumerate(pairwise(starts)):
            sums = values[start:end] @ self._matrix[features[start:end]]
            logits[row] = self._compress(torch.from_numpy(sums))
        return logits

    @cached_property
    def _matrix(self) -> Any:
        from scipy import sparse  # Slow to import, but ten times as fast as `forward`.

        entries = (self.weight.float().numpy(), self.columns.numpy(), self.starts.int().numpy())
        return sparse.csr_array(entries, shape=(len(self.starts) - 1, self.num_labels))


def _bisect(table: Tensor, keys: Tensor) -> Tensor:
    """The place of the last entry that is not above each key. ONNX has no searchsorted."""
    size, wanted = len(table), keys.flatten()
    places = torch.zeros_like(wanted)
    while size > 1:
        half = size // 2
        # In ONNX Runtime, this is faster than indexing and `where`.
        places = places + half * (table.gather(0, places + half) <= wanted)
        size -= half
    return places.view_as(keys)
