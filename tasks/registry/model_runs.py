"""Evaluate or monitor a saved model, and log that to MLflow under the run that trained it."""

import json
import re
import tempfile
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run
from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID

from lgda.tasks.cache.sources import locate_data, origin_of
from lgda.tasks.registry.loading import OpenedModel, open_model
from lgda.tasks.registry.registered import open_registered
from lgda.tasks.runtime.mlflow_store import experiment_ids, mlflow_client
from lgda.tasks.runtime.workspace import Workspace
from lgda.tasks.tracking.log_run import (
    ARTIFACTS_TAG,
    COMMAND_TAG,
    REPORT_TAG,
    find_experiment,
    source_tags,
)
from lgda.tasks.tracking.run_metrics import score_metrics
from lgda_core.artifacts import ReportPage
from lgda_core.console import showing_progress
from lgda_core.dataset.source import data_set_name
from lgda_core.errors import InputError, RunError
from lgda_core.evaluation.labelled_file import LabelledFile
from lgda_core.evaluation.reports.page import check_page_name, write_page
from lgda_core.evaluation.results import EvaluateResult
from lgda_core.evaluation.saved_model import evaluate_saved_model
from lgda_core.monitoring.report import monitor_file, monitor_page
from lgda_core.monitoring.results import MonitorResult
from lgda_core.settings.schema import ReadSettings

Result = TypeVar("Result", EvaluateResult, MonitorResult)


class ModelRun:
    """One use of a saved model on a file. `out` is a further place for its page."""

    def __init__(
        self,
        model: str,
        data: str,
        out: str | Path | None,
        device: str,
        workspace: str | Path | None,
        query: str = "",
    ) -> None:
        self._started, self._out = time.time(), Path(out) if out else None
        if self._out:
            check_page_name(self._out)
        self._source, self._device = locate_data(data, query), device
        self._model = _open_with_rows(model, device, workspace)
        self._workspace = Workspace(workspace)
        self._folder = self._workspace.root / "reports" / uuid.uuid4().hex[:12]

    def evaluate(
        self, reading: ReadSettings, against: str | None, against_column: str | None, by: str | None
    ) -> EvaluateResult:
        if against and against_column:
            raise InputError("Give --against or --against-column, and not both.")
        rival = _open_with_rows(against, self._device, self._workspace.root) if against else None
        with tempfile.TemporaryDirectory() as scratch, showing_progress("evaluate") as progress:
            facts, page = evaluate_saved_model(
                self._model,
                LabelledFile(self._source, reading, self._model.classifier, Path(scratch)),
                Path(scratch),
                self._folder / "differences.csv",
                against=rival or against_column,
                by=by,
                redact=reading.redact,
                progress=progress,
            )
        metrics = score_metrics(facts) | facts.get("rating_metrics", {})
        metrics["rows/test"] = facts["rows"]
        if compared := facts.get("against"):
            metrics |= {f"against/{name}": value for name, value in compared["metrics"].items()}
            metrics["against/p_value"] = compared["p_value"]
        return self._publish("evaluate", facts, page, metrics)

    def monitor(self, reading: ReadSettings) -> MonitorResult:
        with showing_progress("monitor") as progress:
            facts = monitor_file(self._model.classifier, self._source, reading, progress)
        figures = {
            "rows": facts["rows"],
            "unfamiliar_share": facts["unfamiliar_share"],
            "estimated_accuracy": facts["estimated_accuracy"],
            "topics": len(facts["topics"]),
            "alarms": len(facts["alarms"]),
        }
        metrics = {f"traffic/{name}": each for name, each in figures.items() if each is not None}
        page = monitor_page(facts, self._model.name, self._source.name)
        return self._publish("monitor", facts, page, metrics)

    def _publish(
        self, command: str, facts: Result, page: str, metrics: Mapping[str, float]
    ) -> Result:
        """If the tracking server is down, the result has a warning in place of a run's id."""
        for file in filter(None, (self._folder / ReportPage.page, self._out)):
            write_page(file, page)
            facts["report"] = str(file)
        (self._folder / f"{command}.json").write_text(json.dumps(facts, indent=1))
        try:
            with mlflow_client(self._workspace) as client:
                facts["run_id"] = self._log(client, command, metrics)
        except RunError as error:
            facts["run_id"] = None
            facts["warnings"].append(str(error).partition(". ")[0] + ".")
        return facts

    def _log(self, client: MlflowClient, command: str, metrics: Mapping[str, float]) -> str:
        tags = {COMMAND_TAG: command, REPORT_TAG: ReportPage.page.name}
        tags |= source_tags(command)
        if parent := _training_run(client, self._model):
            experiment_id = parent.info.experiment_id
            tags[MLFLOW_PARENT_RUN_ID] = parent.info.run_id
        else:
            experiment_id = find_experiment(client, self._workspace, data_set_name(self._source))
        name, now = f"{command} {self._source.name}", round(time.time() * 1000)
        started = round(self._started * 1000)
        run_id = client.create_run(experiment_id, started, tags, run_name=name).info.run_id
        client.log_batch(
            run_id,
            [Metric(name, value, now, 0) for name, value in metrics.items()],
            [Param("model", self._model.name), Param("data", origin_of(self._source))],
        )
        client.log_artifacts(run_id, str(self._folder))
        client.set_terminated(run_id)
        if version := self._model.version:
            client.set_model_version_tag(version.name, version.version, f"lgda.{command}", run_id)
        return run_id


def _open_with_rows(name: str, device: str, workspace: str | Path | None) -> OpenedModel:
    """Take the training rows from the version's record, as old folders list none.

    Only the record has the rows that a warm start's earlier model trained on.
    """
    model = open_model(name, device, workspace)
    if model.version:
        # Its run may have been deleted.
        with suppress(RunError), open_registered(model.version.name, workspace) as registered:
            if record := registered.record_of(model.version):
                model.classifier.seen_digests = record.rows.filter("seen")["digest"].to_numpy()
    return model


def _training_run(client: MlflowClient, model: OpenedModel) -> Run | None:
    """Find the version's run or, for a folder in a store, the last run that made it."""
    if model.version:
        wanted = f"attributes.run_id = '{model.version.run_id}'"
    elif entry := re.search(r"/(train/[0-9a-f]+)/\w+$", Path(model.name).absolute().as_posix()):
        wanted = f"tags.`{ARTIFACTS_TAG}` LIKE '%{entry[1]}%'"
    else:
        return None
    return next(iter(client.search_runs(experiment_ids(client), wanted, max_results=1)), None)
