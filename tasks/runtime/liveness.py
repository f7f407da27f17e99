"""Close the records of runs that were killed, which would otherwise show as running for ever.

A run holds a lock named after its flow run. A lock file that nobody holds marks a dead run.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from uuid import UUID

from filelock import Timeout
from mlflow import MlflowClient
from prefect import get_client, runtime
from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterId
from prefect.states import Crashed

from lgda.tasks.runtime.mlflow_store import experiment_ids, mlflow_client
from lgda.tasks.runtime.servers import without_password
from lgda.tasks.runtime.workspace import Workspace

FLOW_RUN_TAG, CAUSE_TAG = "prefect.flow_run_id", "cause"
_VANISHED = "Its process ended without warning, as after kill -9 or a power cut."
_LONGEST_CAUSE = 2_000
# A file system's clock is coarser than ours.
_SECONDS_OF_SLACK = 1


@contextmanager
def alive(workspace: Workspace, flow_run_id: str | None = None) -> Iterator[None]:
    """Mark a flow run, by default the present one, as running."""
    flow_run_id = flow_run_id or runtime.flow_run.id
    marker = workspace.folder("running") / flow_run_id
    with workspace.lock(f"run-{flow_run_id}"):
        marker.touch()
        yield
        # After a failure the marker stays, in case the run could not close its own records.
        marker.unlink()


def prefect_tags() -> dict[str, str]:
    """MLflow's tags that lead to the present flow run. Its page shows the note as Markdown."""
    page = without_password(runtime.flow_run.ui_url)
    return {FLOW_RUN_TAG: runtime.flow_run.id, "mlflow.note.content": f"[Open in Prefect]({page})"}


def end_badly(client: MlflowClient, run_id: str, error: BaseException) -> None:
    """Mark the run KILLED after a signal or a cancellation, and FAILED after an Exception."""
    has_failed = isinstance(error, Exception)
    cause = str(error) if has_failed else "It was stopped or cancelled."
    tag = f"{type(error).__name__}: {cause}"[:_LONGEST_CAUSE].encode(errors="replace").decode()
    client.set_tag(run_id, CAUSE_TAG, tag)
    client.set_terminated(run_id, "FAILED" if has_failed else "KILLED")


def start_of_oldest_live_run(workspace: Workspace) -> float:
    """Return when the oldest live run started, or the current time if there is none."""
    starts = [time.time()]
    for marker in workspace.folder("running").iterdir():
        with suppress(FileNotFoundError):
            try:
                with workspace.lock(f"run-{marker.name}").acquire(blocking=False):
                    continue
            except Timeout:
                starts.append(marker.stat().st_mtime)
    return min(starts) - _SECONDS_OF_SLACK


def close_dead_runs(workspace: Workspace) -> None:
    for marker in workspace.folder("running").iterdir():
        lock = workspace.lock(f"run-{marker.name}")
        with suppress(Timeout), lock.acquire(blocking=False):
            _close_in_prefect(UUID(marker.name))
            _close_in_mlflow(workspace, marker.name)
            marker.unlink(missing_ok=True)


def _close_in_prefect(flow_run_id: UUID) -> None:
    this_run = FlowRunFilter(id=FlowRunFilterId(any_=[flow_run_id]))
    with get_client(sync_client=True) as client:
        for task_run in client.read_task_runs(flow_run_filter=this_run):
            if not (task_run.state and task_run.state.is_final()):
                client.set_task_run_state(task_run.id, Crashed(message=_VANISHED), force=True)
        for flow_run in client.read_flow_runs(flow_run_filter=this_run):
            if not (flow_run.state and flow_run.state.is_final()):
                client.set_flow_run_state(flow_run.id, Crashed(message=_VANISHED), force=True)


def _close_in_mlflow(workspace: Workspace, flow_run_id: str) -> None:
    unfinished = f"tags.`{FLOW_RUN_TAG}` = '{flow_run_id}' AND attributes.status = 'RUNNING'"
    with mlflow_client(workspace) as client:
        for run in client.search_runs(experiment_ids(client), unfinished):
            client.set_tag(run.info.run_id, CAUSE_TAG, _VANISHED)
            client.set_terminated(run.info.run_id, "KILLED")
