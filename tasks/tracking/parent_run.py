"""An MLflow run that gathers other runs as its children."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import LifecycleStage
from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID

from lgda.tasks.runtime.liveness import CAUSE_TAG, end_badly, prefect_tags
from lgda.tasks.runtime.mlflow_store import find_run, mlflow_client
from lgda.tasks.runtime.workspace import Workspace
from lgda.tasks.tracking.log_run import find_experiment
from lgda.tasks.tracking.naming import Naming


class ParentRun:
    def __init__(self, client: MlflowClient, run_id: str) -> None:
        self.run_id = run_id
        self._client = client

    def adopt(self, child: str, name: str) -> None:
        self._client.set_tag(child, MLFLOW_PARENT_RUN_ID, self.run_id)
        self._client.update_run(child, name=name)

    def log_point(self, metric: str, value: float, step: int) -> None:
        self._client.log_metric(self.run_id, metric, value, step=step)

    def log_result(self, tags: Mapping[str, object], *files: Path) -> None:
        """Log tags and files. MLflow's parameters could not change when the run resumes."""
        for name, value in tags.items():
            self._client.set_tag(self.run_id, name, value)
        for file in files:
            self._client.log_artifact(self.run_id, file)


@contextmanager
def parent_run(
    workspace: Workspace, experiment: str, naming: Naming, earlier: str | None
) -> Iterator[ParentRun]:
    """Go on with the `earlier` run if it is still in this experiment, or start one."""
    with mlflow_client(workspace) as client:
        experiment_id = find_experiment(client, workspace, experiment)
        if earlier and _is_active(client, earlier, experiment_id):
            run_id = earlier
            client.update_run(run_id, status="RUNNING")
            client.set_tag(run_id, CAUSE_TAG, "")
        else:
            run_id = client.create_run(experiment_id, run_name=naming.run_name).info.run_id
        parent = ParentRun(client, run_id)
        parent.log_result(naming.as_tags() | prefect_tags())
        try:
            yield parent
        except BaseException as error:
            end_badly(client, run_id, error)
            raise
        client.set_terminated(run_id)


def _is_active(client: MlflowClient, run_id: str, experiment_id: str) -> bool:
    if not (run := find_run(client, run_id)):
        return False
    is_here = run.info.experiment_id == experiment_id
    return is_here and run.info.lifecycle_stage == LifecycleStage.ACTIVE
