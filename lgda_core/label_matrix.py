"""Tables of rows by labels whose size does not grow with the number of labels.

With very many labels, each row keeps values for a shortlist of them. `columns` then gives the label
at each place, as (rows, places). It is None where every label has its own place.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

Columns = np.ndarray | None

# A model with more labels than this answers with a shortlist, and gives the rest no probability.
MOST_LABELS_IN_FULL, SHORTLIST = 1_000, 100
_LABELS_WITH_ANCESTORS = 10
_VALUES_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class LabelMatrix:
    """A boolean matrix (rows, labels), as the places of its true entries in reading order."""

    rows: np.ndarray
    columns: np.ndarray
    shape: tuple[int, int]

    @classmethod
    def of(cls, labelling: Sequence[Sequence[str]], labels: Sequence[str]) -> Self:
        """Labels outside the given ones are left out."""
        column_of = {label: column for column, label in enumerate(labels)}
        rows = np.repeat(np.arange(len(labelling)), [len(row) for row in labelling])
        columns = np.array([column_of.get(label, -1) for row in labelling for label in row], int)
        return cls.at(rows[columns >= 0], columns[columns >= 0], (len(labelling), len(labels)))

    @classmethod
    def at(cls, rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> Self:
        return cls(*np.divmod(np.unique(rows * shape[1] + columns), shape[1]), shape)

    @classmethod
    def where(cls, mask: np.ndarray, columns: Columns = None, labels: int = 0) -> Self:
        rows, places = np.nonzero(mask)
        if columns is None:
            return cls(rows, places, (len(mask), max(labels, mask.shape[1])))
        return cls.at(rows, columns[rows, places], (len(mask), labels))

    def __len__(self) -> int:
        return self.shape[0]

    def __and__(self, other: Self) -> Self:
        is_shared = other.has(self.rows, self.columns)
        return type(self)(self.rows[is_shared], self.columns[is_shared], self.shape)

    def has(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        keys = np.append(self.rows * self.shape[1] + self.columns, -1)
        wanted = rows * self.shape[1] + columns
        return keys[np.searchsorted(keys[:-1], wanted)] == wanted

    def dense(self, columns: Columns = None) -> np.ndarray:
        if columns is not None:
            return self.has(np.arange(len(self))[:, None], columns)
        mask = np.zeros(self.shape, dtype=bool)
        mask[self.rows, self.columns] = True
        return mask

    def take(self, rows: np.ndarray) -> Self:
        """`rows` are numbers, in any order."""
        sizes, starts = self.row_sizes[rows], self.row_sizes.cumsum() - self.row_sizes
        entries = np.arange(sizes.sum()) + np.repeat(starts[rows] - (sizes.cumsum() - sizes), sizes)
        numbers = np.repeat(np.arange(len(rows)), sizes)
        return type(self)(numbers, self.columns[entries], (len(rows), self.shape[1]))

    def equal_rows(self, other: Self) -> np.ndarray:
        return 2 * (self & other).row_sizes == self.row_sizes + other.row_sizes

    def labelling(self, labels: Sequence[str]) -> list[list[str]]:
        named = [labels[column] for column in self.columns.tolist()]
        return [named[start:end] for start, end in pairwise([0, *self.row_sizes.cumsum()])]

    @cached_property
    def row_sizes(self) -> np.ndarray:
        return np.bincount(self.rows, minlength=self.shape[0])

    @cached_property
    def label_sizes(self) -> np.ndarray:
        return np.bincount(self.columns, minlength=self.shape[1])


def shortlist(scores: np.ndarray) -> np.ndarray:
    """Give the columns of each row's highest scores, the highest first."""
    columns = np.sort(np.argpartition(-scores, SHORTLIST, axis=1)[:, :SHORTLIST], axis=1)
    return pick(columns, np.argsort(-pick(scores, columns), axis=1, kind="stable")).astype(np.int32)


def with_ancestors(columns: np.ndarray, parents: Sequence[int]) -> np.ndarray:
    """Make room on each shortlist for the ancestors of its first labels."""
    rows = []
    for row in columns.tolist():
        first = row[:_LABELS_WITH_ANCESTORS]
        for label in first:  # The list grows as it is read.
            first += [parents[label]] if parents[label] >= 0 else []
        rows.append(list(dict.fromkeys(first + row))[: len(row)])
    return np.array(rows, dtype=columns.dtype).reshape(columns.shape)


def pick(values: np.ndarray, columns: Columns) -> np.ndarray:
    """From a value for each label, or for each row and label, give those at these places."""
    if columns is None:
        return values
    return values[columns] if values.ndim == 1 else np.take_along_axis(values, columns, axis=1)


def spread(values: np.ndarray, columns: Columns, labels: int) -> np.ndarray:
    """Give (rows, labels), with zeros off the shortlist."""
    if columns is None:
        return values
    full = np.zeros((len(values), labels), values.dtype)
    np.put_along_axis(full, columns, values, axis=1)
    return full


def probabilities_of(label: int, probabilities: np.ndarray, columns: Columns) -> np.ndarray:
    """Give one label's probability in each row, which is 0 off the shortlist."""
    if columns is None:
        return probabilities[:, label]
    return (probabilities * (columns == label)).sum(axis=1)


def sum_by_label(values: np.ndarray, columns: Columns, labels: int) -> np.ndarray:
    if columns is None:
        return values.sum(axis=0)
    return np.bincount(columns.ravel(), values.ravel(), minlength=labels)


def rank(scores: np.ndarray, columns: Columns, count: int) -> np.ndarray:
    """Give each row's best labels, the best first."""
    places = np.argsort(-scores, axis=1, kind="stable")[:, :count]
    return places if columns is None else pick(columns, places)


def row_batches(rows: int, labels: int) -> list[slice]:
    """Cut rows into batches that may hold a value for every label."""
    step = max(1, _VALUES_AT_ONCE // labels)
    return [slice(start, start + step) for start in range(0, max(rows, 1), step)]
