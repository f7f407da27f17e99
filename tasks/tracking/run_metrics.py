"""A run's numbers as MLflow's metrics. Its page groups them by what is before the slash."""

import math
import re
import time
from collections.abc import Iterable, Iterator

import pyarrow.parquet as pq

from lgda.tasks.tracking.finished_run import FinishedRun
from lgda_core.artifacts import Dataset, Evaluation, Splits, TrainedModel, Words
from lgda_core.digests import value_digest
from lgda_core.evaluation.results import EvaluateResult
from lgda_core.machine import peak_memory_mb
from lgda_core.models.names import training_objective
from lgda_core.progress import Check
from lgda_core.settings.objectives import sign_of
from lgda_core.stage_reports import EvaluateReport, TrainReport
from lgda_core.training.members.table import MEMBER_BY_NAME

Point = tuple[str, float, int]  # A name, a value and a step.

# More would slow MLflow's page down. label_scores.json has every label.
_MOST_LABELS = 100
_LONGEST_LABEL = 80


def final_metrics(run: FinishedRun) -> dict[str, float]:
    values = {f"cost/{name}": value for name, value in run.cost().items()}
    values.setdefault("cost/peak_memory_mb", peak_memory_mb())
    values["seconds/total"] = time.time() - run.started
    values |= {f"seconds/{stage}": outcome.seconds for stage, outcome in run.outcomes.items()}
    if (splits := run.find(Splits)) and run.get(Dataset).is_labelled:
        counts = splits.report["rows"] | splits.report["dropped"]
        values |= {f"rows/{name.replace(' ', '_')}": count for name, count in counts.items()}
    if words := run.find(Words):
        values |= _group("vector_coverage", words.report.get("coverage", {}))
    if evaluation := run.find(Evaluation):
        values |= _test_scores(evaluation)
    if model := run.find(TrainedModel):
        values |= _training(model.report)
    return values


def all_curves(run: FinishedRun) -> Iterator[Point]:
    if model := run.find(TrainedModel):
        for name, member in model.report["parts"].items():
            yield from curve_points(run, name, member.get("checks", []))


def curve_points(run: FinishedRun, member: str, checks: Iterable[Check]) -> Iterator[Point]:
    """A point for each epoch: its last validation, where it had several."""
    group = MEMBER_BY_NAME[member].curve
    objective = training_objective(run.plan.settings, run.get(Dataset).report["task"])
    for epoch, check in {math.ceil(check["epoch"]): check for check in checks}.items():
        yield f"{group}/training_loss", check["training_loss"], epoch
        yield f"{group}/validation_loss", check["loss"], epoch
        yield f"{group}/validation_{objective}", sign_of(objective) * check["score"], epoch
        yield f"{group}/learning_rate", check["learning_rate"], epoch


def metric_safe(label: str) -> str:
    """MLflow takes few characters in a name. The digest keeps apart labels that would merge."""
    safe = re.sub(r"[^\w .-]|^\.", "_", label)[:_LONGEST_LABEL]
    return safe if safe == label else f"{safe}-{value_digest(label)[:4]}"


def _group(prefix: str, values: dict[str, float]) -> dict[str, float]:
    return {f"{prefix}/{name}": value for name, value in values.items()}


def score_metrics(report: EvaluateReport | EvaluateResult) -> dict[str, float]:
    values = report["metrics"] | _group("guessing", report["guessing"])
    values |= _group("calibration_error", report["calibration_error"])
    for name, (low, high) in report["intervals"].items():
        values |= _group("interval", {f"{name}_low": low, f"{name}_high": high})
    for trial in report["acceptance"]:
        level = round(100 * trial["promised"])
        values[f"accepted/share_at_{level}"] = trial["accepted"]
        if trial["precision"] is not None:
            values[f"accepted/precision_at_{level}"] = trial["precision"]
    return values


def _test_scores(evaluation: Evaluation) -> dict[str, float]:
    report = evaluation.report
    values = score_metrics(report) | _group("linear", report.get("linear", {}))
    if "without_encoder" in report:
        values |= _group("without_encoder", report["without_encoder"]["metrics"])
    if "without_near_copies" in report:
        values |= _group("without_near_copies", report["without_near_copies"]["metrics"])
    by_rows = pq.read_table(evaluation.label_scores).sort_by([("rows", "descending")])
    for row in by_rows[:_MOST_LABELS].to_pylist():
        for score in ("f1", "precision", "recall"):
            values[f"label_{score}/{metric_safe(row['label'])}"] = row[score]
    return values


def _training(report: TrainReport) -> dict[str, float]:
    if not (chosen := report.get("validation")):
        return {}
    values = _group("validation", {chosen["metric"]: chosen["score"], "loss": chosen["loss"]})
    for candidate in report["choice"]["candidates"] if "choice" in report else []:
        values[f"candidate/{'_and_'.join(candidate['parts'])}"] = candidate["score"]
    for member in report["parts"].values():  # Of two networks, the later one's figures stay.
        if "checks" in member:
            values["cost/tokens_per_second"] = member["tokens_per_second"]
            values["cost/best_epoch"] = member["best"]["epoch"]
        if "peak_gpu_bytes" in member:
            values["cost/peak_gpu_memory_mb"] = member["peak_gpu_bytes"] / 2**20
    return values
