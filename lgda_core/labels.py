"""The labels of one split, and the label set that a model learns."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from lgda_core.errors import InputError
from lgda_core.label_matrix import LabelMatrix
from lgda_core.personal_data.redaction import KINDS, redact
from lgda_core.settings.schema import Task

MAX_LABELS, MAX_LISTED_LABELS = 50_000, 500_000  # The first counts those that have rows.
_HIGHEST_RATING = 10

# Each row's labels: exactly one if the task is single-label.
Labelling = Sequence[Sequence[str]]


def count_labels(labelling: Labelling, further: Iterable[str] = ()) -> dict[str, int]:
    """Count each label's rows, with the labels in the order that a model keeps."""
    counts = Counter(label for row in labelling for label in row)
    return {label: counts[label] for label in sort_labels({*counts, *further})}


def label_shares(counts: Mapping[str, int], rows: int) -> list[float]:
    """A label without rows counts as half a row, so that its share has a logarithm."""
    return [max(count, 0.5) / max(rows, 1) for count in counts.values()]


def sort_labels(labels: Iterable[str]) -> list[str]:
    """Numbers first and by value, so that 10 follows 9."""
    return sorted(sorted(labels), key=as_number)


def as_number(label: str) -> float:
    """The label's value, or infinity if it has none."""
    try:
        value = float(label)
    except ValueError:
        return math.inf
    return value if math.isfinite(value) else math.inf


def canonical_label(label: str) -> float | str:
    """Return a key that is equal for spellings of one label: Spam and spam, or 5 and 5.0."""
    value = as_number(label.replace(",", "."))
    return label.casefold() if value == math.inf else value


def as_ratings(labels: Sequence[str]) -> np.ndarray | None:
    """The labels' values, if they are three or more numbers on a scale that ends by 10."""
    values = np.array([as_number(label) for label in labels])
    return values if len(values) > 2 and abs(values).max() <= _HIGHEST_RATING else None


def one_hot(labelling: Labelling, labels: Sequence[str]) -> np.ndarray:
    """A boolean matrix (rows, labels). Labels outside the given ones are left out."""
    return LabelMatrix.of(labelling, labels).dense()


def require_label_limit(label_rows: Mapping[str, int]) -> None:
    if (count := sum(map(bool, label_rows.values()))) > MAX_LABELS:
        raise InputError(too_many_labels(count))


def too_many_labels(count: int) -> str:
    return (
        f"The data has {count:,} labels, and the limit is {MAX_LABELS:,}. "
        "Check that --label names the right column, or merge the rarest labels."
    )


def require_learnable(labels: Collection[str], validation: Labelling, task: Task) -> None:
    """Refuse splits on which no model with these labels could be trained or chosen."""
    if len(labels) < (2 if task == "single" else 1):
        found = f"only the label {redact(next(iter(labels)), KINDS)!r}" if labels else "no label"
        raise InputError(
            f"The training rows have {found}, and a classifier needs at least two. "
            "Add rows with other labels, or check that --label names the right column."
        )
    if not any(label in labels for row in validation for label in row):
        raise InputError(
            "No validation row has a label that occurs in the training rows, so no model can be "
            "chosen. Add more rows for each label, or check the `split` column."
        )
