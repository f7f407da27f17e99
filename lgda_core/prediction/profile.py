"""Statistics of the validation rows, as the reference for drift. They hold no text."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from lgda_core.prediction.answers import Answers
from lgda_core.text.vocabulary import UNKNOWN, Vocabulary

_PERCENTILES = (np.arange(100) + 0.5) / 100


@dataclass(frozen=True)
class TextProfile:
    rows: int
    unknown_share: float
    # A hundred evenly spread quantiles each.
    lengths: list[float]
    confidences: list[float]
    # These two are None before format 4. The first counts each label's predictions, in order.
    predictions: list[int] | None = None
    familiarities: list[float] | None = None

    @classmethod
    def of(
        cls,
        tokens: Iterable[pa.Array],
        vocabulary: Vocabulary,
        answers: Answers,
        labels: int,
        fewest_uses: int = 0,
    ) -> Self:
        """A word with fewer uses counts as unknown, as it would be had its row been held out."""
        uses, batches = np.zeros(len(vocabulary), dtype=np.int64), []
        for batch in tokens:
            ids, lengths = vocabulary.encode_column(batch)
            uses += np.bincount(ids, minlength=len(uses))
            batches.append(lengths)
        lengths = np.concatenate(batches)
        is_unknown = (uses < fewest_uses) | (np.arange(len(uses)) == UNKNOWN)
        share = int(uses[is_unknown].sum()) / max(1, int(lengths.sum()))
        return cls(
            rows=len(lengths),
            unknown_share=share,
            lengths=_quantiles(lengths),
            confidences=_quantiles(answers.confidence),
            predictions=answers.given(labels).label_sizes.tolist(),
            familiarities=None if answers.familiarity is None else _quantiles(answers.familiarity),
        )


def _quantiles(values: np.ndarray) -> list[float]:
    return np.quantile(values.astype(float), _PERCENTILES, method="nearest").round(4).tolist()
