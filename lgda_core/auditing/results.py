"""What `lgda audit` returns."""

from typing import NotRequired, TypedDict

from lgda_core.monitoring.results import Drift
from lgda_core.stage_reports import Leak


class Example(TypedDict):
    row: int
    text: str
    reason: str


class ReviewSummary(TypedDict):
    rows: dict[str, int]
    disputed: int
    most_doubtful: list[Example]
    label_next: list[Example]


class NearDuplicates(TypedDict):
    count: int
    share: float  # Of the held-out rows.
    pairs: list[dict[str, float]]  # The first few, with `row`, `other` and `similarity`.


class AuditResult(ReviewSummary):
    out: str
    unlabelled_out: NotRequired[str]
    leaks: list[Leak]
    near_duplicates: NearDuplicates
    drift: NotRequired[Drift]
    alarms: list[str]
    stages: dict[str, str]
    warnings: list[str]
