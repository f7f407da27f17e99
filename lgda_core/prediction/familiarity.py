"""How like the training texts a text is, so that a model can answer "none of these".

No one signal is enough. A model is often confident about an out-of-scope text, and a text with a
new intent can be as close to a training text as one with a known intent. So the signals are
standardised on held-out rows, and summed.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.nn import functional

from lgda_core.label_matrix import LabelMatrix
from lgda_core.labels import Labelling
from lgda_core.prediction.decision import sigmoid
from lgda_core.text.vocabulary import UNKNOWN, Vocabulary

# A text below this familiarity is unfamiliar. Scores are scaled so that 5% of held-out rows are.
THRESHOLD, FLAGGED_SHARE = 0.5, 0.05
# A signal counts up to this many deviations above its mean, so that one cannot outvote the rest.
_HIGHEST_Z = 0.5
# The encoder's signal counts double, as one shared word can raise both others. "Answer the phone"
# is no request to a bank, though "phone" is in many. The keys are stored in model folders.
_WEIGHTS = {"sureness": 1, "words": 1, "meaning": 2}
_LEAST_SPREAD = 0.01
_MOST_WEIGHTS = 8_000_000  # Of the centroids. The rarest words go first.
_MOST_CENTROIDS = 250  # With more labels, neighbours in their order share one.
_FEWEST_TEXTS = 2  # A word in fewer counts as unknown.
_CLIP = 1e-4  # Probabilities are clipped this far from 0 and 1, before their log-odds.

# By name, a value for each text that is higher for a familiar one.
Signals = Mapping[str, np.ndarray]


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
        """Give each text's cosine with the nearest label. Unknown words lower it."""
        rows, ids = _distinct_words(tokens, vocabulary, len(self.idf))
        weights, (used, places) = self.idf[ids], ids.unique(return_inverse=True)
        lengths = torch.bincount(rows, weights.square(), minlength=len(tokens)).sqrt()
        if not len(used):
            return np.zeros(len(tokens))
        starts = torch.searchsorted(rows, torch.arange(len(tokens)))
        products = functional.embedding_bag(
            places, self.centroids[used].float(), starts, mode="sum", per_sample_weights=weights
        )
        return (products.amax(dim=1) / lengths.clamp(min=1)).numpy()


def _distinct_words(tokens: pa.Array, vocabulary: Vocabulary, size: int) -> tuple[Tensor, Tensor]:
    """Give the row and id of each text's distinct words. Every unknown word counts."""
    ids, lengths = vocabulary.encode_column(tokens)
    rows = np.repeat(np.arange(len(tokens)), lengths)
    keys = np.sort(rows * size + np.where(ids < size, ids, UNKNOWN))
    keys = keys[(np.diff(keys, prepend=-1) != 0) | (keys % size == UNKNOWN)]
    return torch.from_numpy(keys // size), torch.from_numpy(keys % size)


def gather_signals(
    probabilities: np.ndarray, words: np.ndarray, meaning: np.ndarray | None
) -> Signals:
    """`words` and `meaning` are the closeness to the training texts, the latter by an encoder."""
    top = probabilities.max(axis=1).clip(_CLIP, 1 - _CLIP)
    signals = {"sureness": np.log(top / (1 - top)), "words": words}
    return signals if meaning is None else signals | {"meaning": meaning}


@dataclass(frozen=True)
class Familiarity:
    # Of each signal, on the held-out rows.
    means: dict[str, float]
    spreads: dict[str, float]
    cut: float  # The sum of the standardised signals at the threshold.

    @classmethod
    def fit(cls, held_out: Signals) -> Self:
        means = {name: float(values.mean()) for name, values in held_out.items()}
        spreads = {name: max(float(each.std()), _LEAST_SPREAD) for name, each in held_out.items()}
        sums = np.sort(cls(means, spreads, 0.0)._sum(held_out))
        # A little lower, so that rounding on another device moves no row across.
        return cls(means, spreads, float(sums[int(FLAGGED_SHARE * len(sums))]) - 1e-3)

    def score(self, signals: Signals) -> np.ndarray:
        """From 0 to 1. Without an encoder, a text with no known word has 0."""
        is_readable = "meaning" in signals or signals["words"] > 0
        return sigmoid(self._sum(signals) - self.cut) * is_readable

    def _sum(self, signals: Signals) -> np.ndarray:
        deviations = [(signals[name] - self.means[name]) / self.spreads[name] for name in signals]
        return [_WEIGHTS[name] for name in signals] @ np.minimum(deviations, _HIGHEST_Z)
