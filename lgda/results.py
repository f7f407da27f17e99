"""What the functions that train return. docs/api.md explains each key."""

from html import escape
from pathlib import Path
from typing import Any, NotRequired, TypedDict, TypeVar, cast

from lgda_core import stage_reports as reports
from lgda_core.evaluation.results import Row
from lgda_core.monitoring.results import Drift
from lgda_core.promotion.results import Evidence
from lgda_core.settings.objectives import metric_style
from lgda_core.settings.schema import Task

Result = TypeVar("Result")


class WithoutEncoder(reports.OtherModel):
    model: str


class _OfLaterStages(TypedDict, total=False):
    unlabelled: int
    rows: dict[str, int]
    folds: int
    dropped: dict[str, int]
    vector_coverage: dict[str, float]
    descriptions: str
    model: str
    validation: reports.CandidateReport
    choice: reports.ChoiceReport
    fast_model: str
    without_encoder: WithoutEncoder
    cut_short: str
    parts: dict[str, str]
    measured_on: str | None
    caveat: str
    metrics: dict[str, float]
    rating_metrics: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    guessing: dict[str, float]
    linear: dict[str, float]
    without_near_copies: reports.ScoresOfRows
    calibration_error: dict[str, float]
    acceptance: list[reports.AcceptanceReport]
    predictions: str
    report: str
    cost: dict[str, float]
    sized: dict[str, dict[str, object]]


class StagesResult(_OfLaterStages):
    task: Task
    stages: dict[str, str]
    reasons: dict[str, str]
    warnings: list[str]


class RunResult(StagesResult):
    run_id: str


class Promotion(TypedDict):
    run_id: str | None
    name: str
    version: int | None
    champion: int | None
    promoted: bool
    reason: str
    evidence: Evidence
    drift: NotRequired[Drift]


class RetrainResult(StagesResult, Promotion):
    inherited: dict[str, object]


class CompareResult(TypedDict):
    run_id: str
    metric: str
    rows: list[Row]
    failures: list[dict[str, str]]
    files: list[str]


class Trial(TypedDict):
    settings: dict[str, object]
    score: float
    run_id: str


class TuneResult(TypedDict):
    run_id: str
    metric: str
    settings: str
    trials: list[Trial]
    best: Trial


def for_notebook(result: Result) -> Result:
    """Give the same dictionary, which a notebook then shows as its scores and its page."""
    return cast(Result, _WithPage(cast(dict, result)))


class _WithPage(dict[str, Any]):
    def _repr_html_(self) -> str | None:
        """Give None if there is no page, and the notebook then shows the dictionary."""
        page = Path(self.get("report", ""))
        if not page.is_file():
            return None
        # An untrusted notebook drops the frame, so the main figures also stand outside it.
        lines = [self["reason"]] if "reason" in self else self.get("alarms", [])
        for name, value in self.get("metrics", {}).items():
            style, (low, high) = metric_style(name), self["intervals"][name]
            lines = [*lines, f"{name}: {value:{style}} ({low:{style}} to {high:{style}})"]
        summary = "".join(f"<li>{escape(line)}</li>" for line in lines)
        contents = escape(page.read_text(encoding="utf-8"))
        return (
            f'<ul class="tex2jax_ignore mathjax_ignore">{summary}</ul><iframe sandbox '
            f'title="Report" style="width:100%;height:40rem;border:0" srcdoc="{contents}"></iframe>'
        )
