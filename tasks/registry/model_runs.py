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
from lgda.tasks.registry.ledger import dated, taking_new_rows, unused_name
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
from lgda.tasks.tracking.naming import Naming
from lgda.tasks.tracking.run_metrics import score_metrics
from lgda_core.artifacts import ReportPage
from lgda_core.console import showing_progress
from lgda_core.dataset.inputs import Inputs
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
Metrics = Mapping[str, float]


class ModelRun:
    """One use of a saved model on a file. `out` is a further place for its page."""

    def __init__(
        self,
        model: str,
        data: str,
        reading: ReadSettings,
        out: str | Path | None,
        device: str,
        workspace: str | Path | None,
        naming: Naming,
    ) -> None:
        self._started, self._out = time.time(), str(out or "")
        if out:
            check_page_name(Path(out))
        self._data, self._reading, self._device, self._naming = data, reading, device, naming
        self.model = _open_with_rows(model, device, workspace)
        self._workspace = Workspace(workspace)
        self._folder = self._workspace.root / "reports" / uuid.uuid4().hex[:12]

    def evaluate(
        self, against: str | None, against_column: str | None, by: str | None
    ) -> EvaluateResult:
        source, reading = locate_data(self._data, self._reading.query), self._reading
        if against and against_column:
            raise InputError("Give --against or --against-column, and not both.")
        rival = _open_with_rows(against, self._device, self._workspace.root) if against else None
        with tempfile.TemporaryDirectory() as scratch, showing_progress("evaluate") as progress:
            facts, page = evaluate_saved_model(
                self.model,
                LabelledFile(source, reading, self.model.classifier, Path(scratch)),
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
        return self._publish("evaluate", source, facts, page, dated(self._out), metrics)

    def monitor(self, *, new_only: bool) -> MonitorResult:
        if not new_only:
            source = locate_data(self._data, self._reading.query)
            inputs = Inputs(source, self._reading, self.model.classifier.card.text_columns)
            return self._monitor(inputs, dated(self._out))
        job = ("monitor", self.model, self._data, self._reading, self._out, self._workspace)
        with taking_new_rows(*job) as (rows, ledger):
            facts = _without_traffic()
            if rows.chosen:
                facts = self._monitor(rows, self._out and unused_name(dated(self._out)))
                ledger.commit(rows)
        facts["warnings"] += rows.warnings
        return facts

    def _monitor(self, inputs: Inputs, out: str) -> MonitorResult:
        with showing_progress("monitor") as progress:
            facts = monitor_file(self.model.classifier, inputs, progress)
        figures = {
            "rows": facts["rows"],
            "unfamiliar_share": facts["unfamiliar_share"],
            "estimated_accuracy": facts["estimated_accuracy"],
            "topics": len(facts["topics"]),
            "alarms": len(facts["alarms"]),
        }
        metrics = {f"traffic/{name}": each for name, each in figures.items() if each is not None}
        scheme = self.model.classifier.card.scheme
        page = monitor_page(facts, self.model.name, inputs.source.name, scheme)
        return self._publish("monitor", inputs.source, facts, page, out, metrics)

    def _publish(
        self, command: str, source: Path, facts: Result, page: str, out: str, metrics: Metrics
    ) -> Result:
        """If the tracking server is down, the result has a warning in place of a run's id."""
        for file in filter(None, (str(self._folder / ReportPage.page), out)):
            write_page(Path(file), page)
            facts["report"] = file
        (self._folder / f"{command}.json").write_text(json.dumps(facts, indent=1))
        try:
            with mlflow_client(self._workspace) as client:
                facts["run_id"] = self._log(client, command, source, metrics)
        except RunError as error:
            facts["run_id"] = None
            facts["warnings"].append(str(error).partition(". ")[0] + ".")
        return facts

    def _log(self, client: MlflowClient, command: str, source: Path, metrics: Metrics) -> str:
        tags = self._naming.as_tags() | source_tags(command)
        tags |= {COMMAND_TAG: command, REPORT_TAG: ReportPage.page.name}
        if parent := training_run(client, self.model):
            experiment_id = parent.info.experiment_id
            tags[MLFLOW_PARENT_RUN_ID] = parent.info.run_id
        else:
            experiment_id = find_experiment(client, self._workspace, data_set_name(source))
        name = self._naming.run_name or f"{command} {source.name}"
        started, now = round(self._started * 1000), round(time.time() * 1000)
        run_id = client.create_run(experiment_id, started, tags, run_name=name).info.run_id
        client.log_batch(
            run_id,
            [Metric(name, value, now, 0) for name, value in metrics.items()],
            [Param("model", self.model.name), Param("data", origin_of(source))],
        )
        client.log_artifacts(run_id, str(self._folder))
        client.set_terminated(run_id)
        if version := self.model.version:
            client.set_model_version_tag(version.name, version.version, f"lgda.{command}", run_id)
        return run_id


def _without_traffic() -> MonitorResult:
    return {
        "rows": 0,
        "unfamiliar_share": 0.0,
        "estimated_accuracy": None,
        "labels": [],
        "topics": [],
        "alarms": [],
        "warnings": [],
        "run_id": None,
    }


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


def training_run(client: MlflowClient, model: OpenedModel) -> Run | None:
    """Find the version's run or, for a folder in a store, the last run that made it."""
    if model.version:
        wanted = f"attributes.run_id = '{model.version.run_id}'"
    elif entry := re.search(r"/(train/[0-9a-f]+)/\w+$", Path(model.name).absolute().as_posix()):
        wanted = f"tags.`{ARTIFACTS_TAG}` LIKE '%{entry[1]}%'"
    else:
        return None
    return next(iter(client.search_runs(experiment_ids(client), wanted, max_results=1)), None)
