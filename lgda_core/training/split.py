"""A set of rows with their texts, tokens and labels, read from the stages' files as needed."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from lgda_core.artifacts import Dataset, Splits
from lgda_core.dataset.splits import SPLITS
from lgda_core.labels import Labelling
from lgda_core.parquet import coded_batches, column_batches, read_column, selected_batches
from lgda_core.text.tokenize import tokenize_column
from lgda_core.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class Split:
    """The training, validation or test rows, or a fold's."""

    dataset: Dataset
    splits: Splits
    name: str
    # A part's rising positions among the training rows, or for "test" among the test rows.
    positions: np.ndarray | None = None

    @property
    def _whole(self) -> str:
        return self.name if self.positions is None or self.name == "test" else "train"

    @cached_property
    def rows(self) -> np.ndarray:
        rows = self.splits.rows(self._whole)
        return rows if self.positions is None else rows[self.positions]

    @cached_property
    def labels(self) -> Labelling:
        return self.dataset.labelling(self.rows)

    def sample(self, count: int) -> "Split":
        """Take up to `count` of these training rows, or with 0 all. New rows displace few."""
        if not 0 < count < len(self.rows):
            return self
        digests = read_column(self.splits.text_digests, "digest").to_numpy()[self.rows]
        chosen = np.sort(np.argsort(digests, kind="stable")[:count])
        within = self.positions
        return replace(self, positions=chosen if within is None else within[chosen])

    def tokens(self) -> Iterator[pa.Array]:
        if self.positions is None:
            return column_batches(self.splits.tokens(self.name), "tokens")
        return selected_batches(self.splits.tokens(self._whole), "tokens", self.positions)

    def coded_tokens(self) -> Iterator[pa.Array]:
        """For a vocabulary to encode. A whole split is quicker to read so."""
        is_whole = self.positions is None and self.name in SPLITS
        return coded_batches(self.splits.tokens(self.name)) if is_whole else self.tokens()

    def texts(self, file: Path | None = None) -> Iterator[pa.Array]:
        """Stream the texts as typed, or these rows of another file such as the summaries."""
        return selected_batches(file or self.dataset.texts, "text", self.rows)

    def text_list(self) -> list[str]:
        return [text for batch in self.texts() for text in batch.to_pylist()]

    def tokens_digest(self) -> str:
        return self.splits.digest(self.splits.tokens(self._whole))

    def texts_digest(self, file: Path | None = None) -> str:
        digest = hashlib.sha256()
        for batch in self.texts(file):
            for text in batch.to_pylist():
                digest.update(json.dumps(text).encode())
        return digest.hexdigest()


@dataclass(frozen=True)
class Unlabelled(Split):
    """The texts without labels. They are few enough to be tokenised as they are read."""

    tokenizer: Tokenizer = field(kw_only=True)

    @cached_property
    def rows(self) -> np.ndarray:
        return np.arange(self.dataset.report["unlabelled"])

    @cached_property
    def labels(self) -> Labelling:
        return [[] for _ in self.rows]

    def tokens(self) -> Iterator[pa.Array]:
        return (tokenize_column(batch, self.tokenizer) for batch in self.texts())

    def texts(self, file: Path | None = None) -> Iterator[pa.Array]:
        return column_batches(self.dataset.unlabelled, "text")

    def tokens_digest(self) -> str:
        return self.dataset.digest(self.dataset.unlabelled)


def scored_rows(dataset: Dataset, splits: Splits) -> Split:
    """The test rows or, where cross-validation stands in for them, the training rows.

    Rows that were picked for being hard or rare would bias the score, and are left out.
    """
    is_by_folds = "folds" in splits.report and not splits.report["has_test_rows"]
    whole = Split(dataset, splits, "train" if is_by_folds else "test")
    if not dataset.targeted.exists():
        return whole
    is_targeted = np.asarray(read_column(dataset.targeted, "targeted"))[whole.rows]
    return whole if is_targeted.all() else replace(whole, positions=np.flatnonzero(~is_targeted))
