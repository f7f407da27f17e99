"""A run's entry in MLflow, laid out for comparing runs."""

import json
import tempfile
import time
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow.parquet as pq
from mlflow import MlflowClient, entities
from mlflow.entities import DatasetInput, InputTag, LifecycleStage, Metric, Param, RunInfo, RunTag
from mlflow.exceptions import MlflowException

from lgda.tasks.cache.sources import origin_of
from lgda.tasks.cache.stage_cache import Outcome
from lgda.tasks.runtime.mlflow_store import artifact_root, is_database, tracking_uri
from lgda.tasks.runtime.workspace import Workspace
from lgda.tasks.tracking.comparison_view import NAME_TAG, VERDICT_TAG, WORDS_TAG, update_view
from lgda.tasks.tracking.finished_run import FinishedRun
from lgda.tasks.tracking.logged_model import log_model
from lgda.tasks.tracking.run_metrics import Point, all_curves, final_metrics
from lgda_core.artifacts import Dataset, Descriptions, Evaluation, ReportPage, Splits, TrainedModel
from lgda_core.dataset.labels.label_map import read_label_map
from lgda_core.descriptions.table import read_description_words
from lgda_core.digests import value_digest
from lgda_core.promotion.record import RECORD, DataRecord

ARTIFACTS_TAG, REPORT_TAG = "lgda.artifacts", "lgda.report"
COMMAND_TAG = "lgda.command"  # On the runs of `evaluate` and `monitor`.
MEASURED_TAG, UNMEASURED = "measured_on", "nothing"
_DIGEST_LENGTH = 32  # MLflow takes 36 characters at most.
_MOST_ERRORS, _LONGEST_TEXT = 100, 1_000


class RunEntry:
    """A training's run. It remembers what was sent, so that `log_all` sends only the rest."""

    def __init__(self, client: MlflowClient, info: RunInfo, *, has_own_name: bool) -> None:
        self.info, self.run_id = info, info.run_id
        self._client, self._has_own_name = client, has_own_name
        self._parameters: dict[str, str] = {}
        self._points: set[Point] = set()

    def log_tags(self, tags: Mapping[str, str]) -> None:
        self._client.log_batch(self.run_id, tags=[RunTag(*each) for each in tags.items()])

    def log_points(self, points: Iterable[Point]) -> None:
        new = [point for point in points if point not in self._points]
        metrics = [Metric(name, value, _now(), step) for name, value, step in new]
        self._client.log_batch(self.run_id, metrics)
        self._points.update(new)

    def log_request(self, run: FinishedRun) -> None:
        """Log the run's name, its settings and its data set, once."""
        if self._parameters:
            return
        data, digest = run.get(Dataset).report, _digest(run)
        values = {"recipe": run.plan.recipe, "data.digest": digest, "data.task": data["task"]}
        values |= {"data.labels": str(len(data["labels"])), **run.parameters()}
        self.log_tags({WORDS_TAG: json.dumps(run.name_words())})
        if not self._has_own_name:
            self._client.update_run(self.run_id, name=run.name())
            self.log_tags({NAME_TAG: run.name()})
        dataset = entities.Dataset(
            name=run.experiment,
            digest=digest,
            source_type="local",
            source=json.dumps({"uri": origin_of(run.source)}),
            profile=json.dumps({"num_rows": data["rows"]["usable"]}),
        )
        context = [InputTag("mlflow.data.context", "training")]
        log_dataset(self._client, self.run_id, DatasetInput(dataset, context))
        self._client.log_batch(self.run_id, params=[Param(*each) for each in values.items()])
        self._parameters = values

    def log_all(self, run: FinishedRun, record: DataRecord | None) -> None:
        self.log_request(run)
        self.log_tags(_tags(run))
        _log_files(self._client, self.run_id, run)
        model_id = None
        if model := run.find(TrainedModel):
            with tempfile.TemporaryDirectory() as temporary:
                (record or record_of(run)).save(file := Path(temporary, RECORD))
                self._client.log_artifact(self.run_id, file)
                place = (self._client, self.info.experiment_id, self.run_id)
                model_id = log_model(*place, model, self._parameters, file)
        self.log_points(all_curves(run))
        about = (_now(), 0, model_id, run.experiment, _digest(run))
        metrics = [Metric(name, value, *about) for name, value in final_metrics(run).items()]
        self._client.log_batch(self.run_id, metrics)
        self._client.set_terminated(self.run_id)
        update_view(self._client, self.info.experiment_id)


def log_verdict(client: MlflowClient, run_id: str, version: int, promoted: bool) -> None:
    client.set_tag(run_id, VERDICT_TAG, f"v{version} {'promoted' if promoted else 'rejected'}")
    update_view(client, client.get_run(run_id).info.experiment_id)


def log_drift(client: MlflowClient, run_id: str, drift: Mapping[str, Any]) -> None:
    client.log_dict(run_id, dict(drift), "drift.json")
    for name in ("new_words", "length", "label_shares", "confidence", "unfamiliar"):
        if name in drift:
            client.log_metric(run_id, f"drift/{name}", drift[name]["shift"])
    client.log_metric(run_id, "drift/alarms", len(drift["alarms"]))


def record_of(run: FinishedRun) -> DataRecord:
    label_map = read_label_map(run.plan.settings.read.label_map)
    return DataRecord.of(run.get(Dataset), run.get(Splits), label_map)


def find_experiment(client: MlflowClient, workspace: Workspace, name: str) -> str:
    experiment = client.get_experiment_by_name(name)
    if experiment is None:
        location = None
        if is_database(tracking_uri(workspace)):  # Or it would be ./mlruns, wherever we run.
            location = f"{artifact_root(workspace)}/{value_digest(name)[:12]}"
        try:
            # Without this tag, MLflow's page opens on its views for tracing language models.
            tags = {"mlflow.experimentKind": "custom_model_development"}
            return client.create_experiment(name, location, tags)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
            return find_experiment(client, workspace, name)
    if experiment.lifecycle_stage == LifecycleStage.DELETED:
        # A deleted experiment keeps its name, and restoring it would bring back its runs.
        return find_experiment(client, workspace, f"{name}+")
    return experiment.experiment_id


def log_dataset(client: MlflowClient, run_id: str, dataset: DatasetInput) -> None:
    """MLflow looks for the data set and then inserts it, so another run can get in between."""
    try:
        client.log_inputs(run_id, datasets=[dataset])
    except MlflowException as error:
        if error.error_code != "BAD_REQUEST":
            raise
        client.log_inputs(run_id, datasets=[dataset])


def source_tags(command: str) -> dict[str, str]:
    source = {"mlflow.source.name": f"lgda {command}", "mlflow.source.type": "LOCAL"}
    return source | {"lgda.version": version("lgda")}


def stage_tag(stage: str, outcome: Outcome) -> dict[str, str]:
    return {f"stage.{stage}": f"ran: {outcome.reason}" if outcome.reason else "cached"}


def _now() -> int:
    return round(time.time() * 1000)


def _digest(run: FinishedRun) -> str:
    return run.get(Dataset).report["fingerprint"][:_DIGEST_LENGTH]


def _tags(run: FinishedRun) -> dict[str, str]:
    tags = {ARTIFACTS_TAG: " ".join(outcome.artifact.name for outcome in run.outcomes.values())}
    for stage, outcome in run.stages.items():
        tags |= stage_tag(stage, outcome)
    if run.find(ReportPage):
        evaluation = run.find(Evaluation)
        tags[REPORT_TAG] = ReportPage.page.name
        tags[MEASURED_TAG] = evaluation.report["measured_on"] if evaluation else UNMEASURED
    if model := run.find(TrainedModel):
        for member in model.report["parts"].values():
            if "device" in member:
                tags["device"] = member["device"]
        if choice := model.report.get("choice"):
            tags["choice"] = choice["reason"]
    return tags


def _log_files(client: MlflowClient, run_id: str, run: FinishedRun) -> None:
    """MLflow's page shows no Parquet, so tables for reading go in as its own JSON tables too."""
    client.log_dict(run_id, {**run.get(Dataset).report, "warnings": run.warnings()}, "data.json")
    if descriptions := run.find(Descriptions):
        model = run.find(TrainedModel)
        file = model.descriptions if model else descriptions.table
        client.log_artifact(run_id, file)
        words = read_description_words(file)
        table = {"label": list(words), "words": [", ".join(row) for row in words.values()]}
        client.log_table(run_id, table, "descriptions.json")
    if evaluation := run.find(Evaluation):
        scores = pq.read_table(evaluation.label_scores).to_pydict()
        client.log_table(run_id, scores, "label_scores.json")
        client.log_table(run_id, _worst_errors(evaluation), "worst_errors.json")
        pictures = evaluation.folder.glob("*.png")
        for file in (evaluation.predictions, *pictures):
            client.log_artifact(run_id, file)
    if page := run.find(ReportPage):
        client.log_artifact(run_id, page.page)


def _worst_errors(evaluation: Evaluation) -> dict[str, list[Any]]:
    """The wrong answers with the highest confidence. MLflow lines up runs' rows by `text`."""
    answers = pl.scan_parquet(evaluation.predictions)
    labels = pl.col("truth", "prediction")
    if answers.collect_schema()["truth"] != pl.String:
        answers = answers.with_columns(labels.list.sort().list.join(", "))
    wrong = answers.filter(pl.col("truth") != pl.col("prediction"))
    shown = wrong.select(pl.col("text").str.head(_LONGEST_TEXT), labels, "confidence")
    worst = shown.sort("confidence", "text", descending=[True, False]).head(_MOST_ERRORS)
    return worst.collect().to_dict(as_series=False)
