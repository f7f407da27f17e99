"""What a plan is made from, and the form of each of its decisions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from lgda_core.artifacts import Dataset, Splits
from lgda_core.dataset.splits import SPLITS
from lgda_core.parquet import count_values
from lgda_core.settings.schema import Choices
from lgda_core.stage_reports import ReadReport


@dataclass(frozen=True)
class CorpusSize:
    # These three are of the labelled training rows, which may be none.
    rows: int
    tokens: int
    labels: int
    validation_tokens: int = 0
    test_tokens: int = 0
    held_out_rows: int = 0

    @classmethod
    def of(cls, data: Dataset, splits: Splits, labels: int) -> Self:
        train, validation, test = (count_values(splits.tokens(split)) for split in SPLITS)
        rows = splits.report["rows"]
        labelled = rows["train"] if data.is_labelled else 0
        return cls(labelled, train, labels, validation, test, rows["validation"] + rows["test"])


@dataclass(frozen=True)
class Facts:
    data: ReadReport
    size: CorpusSize | None = None  # Unknown until the rows have their splits.
    # Each answer takes a second, and so is asked for only where it matters.
    is_english: Callable[[], bool] = lambda: True
    has_gpu: Callable[[], bool] = lambda: False
    can_download: bool = True
    time_limit: float | None = None  # In seconds, as the user gave it.


@dataclass(frozen=True)
class Adjustment:
    why: str
    settings: Choices
    overrules_user: bool = False  # For settings with which no other value could work.
