"""What each stage shows on Prefect's page."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import UUID

from prefect.artifacts import create_progress_artifact, update_progress_artifact

from lgda.tasks.cache.stage_cache import Outcome
from lgda.tasks.tracking.background_calls import BackgroundCalls
from lgda.tasks.tracking.tables import Rows, publish_table
from lgda_core import artifacts
from lgda_core.descriptions.table import read_description_words
from lgda_core.progress import Check
from lgda_core.training.members.table import MEMBER_BY_NAME

_MOST_LABELS, _MOST_WORDS = 100, 20
_SECONDS_BETWEEN_UPDATES = 5


@dataclass
class _Bar:
    shown_at: float
    artifact: UUID | None = None

    def show(self, stage: str, percent: float, note: str) -> None:
        description = f"{stage}: {note}" if note else stage
        if self.artifact:
            update_progress_artifact(self.artifact, percent, description)
        else:
            key = _key(f"{stage}-progress")
            self.artifact = create_progress_artifact(percent, key, description)  # type: ignore[assignment]


class StageArtifacts:
    def __init__(self, mlflow_page: Callable[[], str | None] = lambda: None) -> None:
        self._mlflow_page = mlflow_page
        self._calls = BackgroundCalls("Prefect")
        self._bars: dict[str, _Bar] = {}

    def began(self, stage: str) -> None:
        self._bars[stage] = bar = _Bar(time.monotonic())
        if stage in MEMBER_BY_NAME:  # Other stages get a bar only if they turn out to be slow.
            self._calls.add(partial(bar.show, stage, 0, ""))

    def advanced(self, stage: str, done: int, total: int, note: str, check: Check | None) -> None:
        bar, now = self._bars[stage], time.monotonic()
        if now - bar.shown_at >= _SECONDS_BETWEEN_UPDATES:
            bar.shown_at, percent = now, min(100, round(100 * done / max(total, 1)))
            self._calls.add(partial(bar.show, stage, percent, note))

    def ended(self, stage: str, outcome: Outcome) -> None:
        self._calls.add(partial(self._publish, stage, outcome))

    def close(self) -> None:
        self._calls.close()

    def _publish(self, stage: str, outcome: Outcome) -> None:
        if (bar := self._bars.get(stage)) and bar.artifact:
            bar.show(stage, 100, "done")
        title, rows = _table_of(outcome.artifact)
        if isinstance(outcome.artifact, artifacts.Evaluation) and (page := self._mlflow_page()):
            title += f" [Open the run in MLflow]({page})"
        if rows:
            publish_table(_key(stage), title, rows)


def _key(name: str) -> str:
    return f"lgda-{name.replace('_', '-')}"


def _table_of(artifact: Any) -> tuple[str, Rows]:
    report = artifact.report
    match artifact:
        case artifacts.Dataset():
            commonest = sorted(report["labels"].items(), key=lambda each: -each[1])[:_MOST_LABELS]
            rows = [{"label": label, "rows": count} for label, count in commonest]
            title = "{usable:,} rows are usable, and {skipped:,} skipped."
            return title.format(**report["rows"]), rows
        case artifacts.Splits():
            fates = {f"kept: {split}": count for split, count in report["rows"].items()}
            fates |= {f"dropped: {reason}": count for reason, count in report["dropped"].items()}
            return "Rows kept and dropped.", [{"fate": k, "rows": v} for k, v in fates.items()]
        case artifacts.Descriptions():
            described = list(read_description_words(artifact.table).items())[:_MOST_LABELS]
            rows = [{"label": k, "words": ", ".join(v[:_MOST_WORDS])} for k, v in described]
            return "The words and phrases that best describe each label.", rows
        case artifacts.TrainedModel():
            return "The candidate models, scored on held-out rows.", _candidates(artifact)
        case artifacts.Evaluation():
            return f"Scores, measured on {report['measured_on']}.", _scores(artifact)
        case artifacts.ReportPage():
            return "The run's report.", [{"file": str(artifact.page)}]
    figures = {name: value for name, value in report.items() if isinstance(value, int | float)}
    return "Figures.", [{"figure": k, "value": round(v, 3)} for k, v in figures.items()]


def _candidates(model: artifacts.TrainedModel) -> Rows:
    choice, only = model.report.get("choice"), model.report.get("validation")
    candidates = choice["candidates"] if choice else [only] if only else []
    return [
        {
            "members": " + ".join(each["parts"]),
            each["metric"]: round(each["score"], 4),
            "log loss": round(each["loss"], 4),
            "chosen": "yes" if set(each["parts"]) == set(model.report["used"]) else "",
        }
        for each in candidates
    ]


def _scores(evaluation: artifacts.Evaluation) -> Rows:
    report = evaluation.report
    return [
        {
            "metric": name,
            "score": round(score, 4),
            "95% interval": "{:.4f} to {:.4f}".format(*report["intervals"][name]),
            "guessing": round(report["guessing"][name], 4),
        }
        for name, score in report["metrics"].items()
    ]
