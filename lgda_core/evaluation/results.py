"""What `lgda evaluate` and `lgda compare` return."""

from typing import NotRequired, TypedDict

from lgda_core.stage_reports import AcceptanceReport, LevelScores, PersonalDataCounts, ScoresOfRows


class LabelScores(TypedDict):
    label: str
    name: NotRequired[str]
    precision: float
    recall: float
    f1: float
    rows: int


class ConfusedPair(TypedDict):
    # For tags, None stands for a missed or wrong tag that has no counterpart.
    label: str | None
    prediction: str | None
    rows: int
    examples: list[str]


class Slice(ScoresOfRows):
    value: str


class Comparison(TypedDict):
    name: str
    metrics: dict[str, float]
    metric: str  # The one that was tested.
    p_value: float
    verdict: str
    differing: dict[str, int]  # Rows, by kind.
    differences: str  # The path of the table of those rows.


class EvaluateResult(ScoresOfRows, PersonalDataCounts):
    rating_metrics: NotRequired[dict[str, float]]
    intervals: dict[str, tuple[float, float]]
    guessing: dict[str, float]
    calibration_error: dict[str, float]
    acceptance: list[AcceptanceReport]
    seen_in_training: int | None
    labels: list[LabelScores]
    levels: NotRequired[list[LevelScores]]
    confusions: list[ConfusedPair]
    against: NotRequired[Comparison]
    slices: NotRequired[list[Slice]]
    warnings: list[str]
    report: NotRequired[str]
    run_id: NotRequired[str | None]


class Row(TypedDict):
    variant: str
    model: str
    settings: dict[str, str]
    seeds: int
    metrics: dict[str, float]  # The mean over seeds.
    spread: dict[str, float]  # The standard deviation; empty for one seed.
    p_value: float | None
    cost: dict[str, float]
    run_ids: list[str]
