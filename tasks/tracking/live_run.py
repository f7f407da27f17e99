"""A run in MLflow from its first moment to its last, however it ends.

Updates that are sent while the stages run may fail. `log` then sends all that is missing.
"""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Self
from uuid import UUID

from mlflow import MlflowClient
from mlflow.system_metrics.system_metrics_monitor import SystemMetricsMonitor
from prefect import task
from prefect.assets import materialize
from prefect.cache_policies import NO_CACHE
from prefect.runtime import flow_run, task_run

from lgda.tasks.cache.sources import origin_of
from lgda.tasks.cache.stage_cache import Outcome
from lgda.tasks.runtime.liveness import end_badly, prefect_tags
from lgda.tasks.runtime.mlflow_store import mlflow_client, mlflow_link
from lgda.tasks.runtime.prefect_server import wait_until_recorded
from lgda.tasks.runtime.workspace import Workspace
from lgda.tasks.tracking.background_calls import BackgroundCalls
from lgda.tasks.tracking.finished_run import FinishedRun
from lgda.tasks.tracking.log_run import RunEntry, find_experiment, source_tags, stage_tag
from lgda.tasks.tracking.naming import Naming
from lgda.tasks.tracking.run_metrics import curve_points
from lgda_core.artifacts import TrainedModel
from lgda_core.errors import RunError
from lgda_core.progress import Check
from lgda_core.promotion.record import DataRecord
from lgda_core.settings.schema import STAGES

# The data decides settings until these are done, and MLflow's parameters cannot change.
_BEFORE_SETTINGS_ARE_FINAL = ("read", "tokenize", "filter")


class LiveRun:
    def __init__(self, workspace: Workspace, experiment: str, naming: Naming) -> None:
        self.experiment = experiment
        # Set once the data is read, as the settings depend on it.
        self.so_far: Callable[[], FinishedRun] | None = None
        self._workspace = workspace
        self._started, self._own_name = time.time(), naming.run_name
        self._name = naming.run_name or flow_run.name
        self._tags = naming.as_tags() | source_tags("run") | prefect_tags()
        self._calls = BackgroundCalls("MLflow")
        self._entry: RunEntry | None = None
        self._monitor: SystemMetricsMonitor | None = None
        self._logging_task: UUID | None = None
        self._is_logged = False

    def __enter__(self) -> Self:
        self._send(lambda entry: None)
        return self

    def __exit__(self, kind: Any, error: BaseException | None, trace: Any) -> None:
        self._calls.close()
        if self._monitor:
            self._monitor.finish()
        if not self._is_logged:
            with suppress(RunError):  # The run's own error matters more.
                self._end_unlogged(error)
        if self._logging_task:
            wait_until_recorded(self._logging_task)

    def address(self) -> str | None:
        """The run's page, if MLflow knows the run."""
        self._calls.wait()  # Cached stages can all end before MLflow has opened the run.
        if not self._entry:
            return None
        info = self._entry.info
        return mlflow_link(self._workspace, f"experiments/{info.experiment_id}/runs/{info.run_id}")

    def began(self, stage: str) -> None:
        if self.so_far and stage not in _BEFORE_SETTINGS_ARE_FINAL:
            self._send(partial(RunEntry.log_request, run=self.so_far()))

    def advanced(self, stage: str, done: int, total: int, note: str, check: Check | None) -> None:
        if check and self.so_far and float(check["epoch"]).is_integer():
            points = list(curve_points(self.so_far(), stage, [check]))
            self._send(partial(RunEntry.log_points, points=points))

    def ended(self, stage: str, outcome: Outcome) -> None:
        if stage in STAGES:
            self._send(partial(RunEntry.log_tags, tags=stage_tag(stage, outcome)))

    def log(self, run: FinishedRun, record: DataRecord | None = None) -> str:
        """Log the run in full, as a Prefect task, and give its id. This is never cached.

        `record` replaces the run's own, after a warm start.
        """

        def log_to_mlflow() -> str:
            self._logging_task = UUID(task_run.id)
            self._calls.wait()
            with mlflow_client(self._workspace) as client:
                entry = self._open(client)
                entry.log_all(run, record)
            self._is_logged = True
            return entry.run_id

        options: Any = {"name": "log", "task_run_name": "log"}
        options |= {"cache_policy": NO_CACHE, "persist_result": False}
        if not run.find(TrainedModel):
            return task(**options)(log_to_mlflow)()
        data = _asset_key("file", origin_of(run.source))
        model = _asset_key("mlflow", f"{self.experiment}/model")
        return materialize(model, by="lgda", asset_deps=[data], **options)(log_to_mlflow)()

    def _send(self, call: Callable[[RunEntry], object]) -> None:
        def send() -> None:
            with mlflow_client(self._workspace) as client:
                call(self._open(client))

        self._calls.add(send)

    def _open(self, client: MlflowClient) -> RunEntry:
        if not self._entry:
            experiment_id = find_experiment(client, self._workspace, self.experiment)
            started = round(self._started * 1000)
            info = client.create_run(experiment_id, started, self._tags, self._name).info
            self._entry = RunEntry(client, info, has_own_name=bool(self._own_name))
            self._monitor = SystemMetricsMonitor(info.run_id, tracking_uri=client.tracking_uri)
            self._monitor.start()
        return self._entry

    def _end_unlogged(self, error: BaseException | None) -> None:
        if not self._entry:
            return
        with mlflow_client(self._workspace) as client:
            if error is None:  # As a retraining that finds nothing new, night after night.
                client.set_terminated(self._entry.run_id)
                client.delete_run(self._entry.run_id)
                return
            end_badly(client, self._entry.run_id, error)
            if self.so_far:
                self._entry.log_request(self.so_far())


def _asset_key(scheme: str, name: str) -> str:
    """Prefect takes few characters in a key, and 512 at most."""
    return f"{scheme}://" + re.sub(r"[^\w./-]", "_", name)[-400:]
