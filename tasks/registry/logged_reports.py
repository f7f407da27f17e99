"""Fetch logged runs' reports from MLflow."""

import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Run

from lgda.tasks.registry.registered import Registered
from lgda.tasks.runtime.mlflow_store import all_pages, experiment_ids, mlflow_client, mlflow_link
from lgda.tasks.runtime.workspace import Workspace
from lgda.tasks.tracking.comparison_view import VIEW, update_view
from lgda.tasks.tracking.log_run import COMMAND_TAG, MEASURED_TAG, REPORT_TAG, UNMEASURED
from lgda_core.artifacts import ReportPage
from lgda_core.errors import InputError, RunError

LATEST = "latest"
REPORT = ReportPage.page.name


def fetch_report(workspace: Workspace, references: list[str]) -> tuple[str, dict[str, Any]]:
    """Give one run's page, or that of two runs' differences, with their ids and any verdict."""
    with mlflow_client(workspace) as client, tempfile.TemporaryDirectory() as temporary:
        trained = len(references) == 2  # Only training runs can be compared.
        runs = [_find_run(client, workspace, each, trained=trained) for each in references]
        ids = [run.info.run_id for run in runs]
        if len(runs) == 2:
            page, verdict = _difference(client, runs, Path(temporary))
            return page, {"run_ids": ids, **verdict}
        file = Path(client.download_artifacts(ids[0], REPORT, temporary))
        return file.read_text(encoding="utf-8"), {"run_ids": ids}


def latest_links(workspace: Workspace) -> dict[str, str]:
    """Link to the table of the latest run's experiment, and to the latest report."""
    links = {"runs": mlflow_link(workspace, "experiments")}
    with suppress(RunError, InputError), mlflow_client(workspace) as client:
        for run in client.search_runs(experiment_ids(client), max_results=1):
            route = f"experiments/{run.info.experiment_id}/runs"
            view = VIEW if update_view(client, run.info.experiment_id) else ""
            links["runs"] = mlflow_link(workspace, route, view)
        info = _find_run(client, workspace, LATEST).info
        route = f"experiments/{info.experiment_id}/runs/{info.run_id}/artifacts/{REPORT}"
        links["report"] = mlflow_link(workspace, route)
    return links


def _difference(
    client: MlflowClient, runs: list[Run], scratch: Path
) -> tuple[str, Mapping[str, object]]:
    from lgda_core.evaluation.reports.difference import FILES, LoggedRun, difference_report

    logged = []
    for number, run in enumerate(runs):
        if run.data.tags.get(MEASURED_TAG) == UNMEASURED:
            raise InputError(f"Run {run.info.run_id} had no labelled rows, and so has no scores.")
        if command := run.data.tags.get(COMMAND_TAG):
            raise InputError(
                f"Run {run.info.run_id} was made by `lgda {command}`, and only training runs can "
                "be compared. Name two of those, or use `lgda evaluate --against`."
            )
        folder = scratch / str(number)
        folder.mkdir()
        for name in FILES:
            client.download_artifacts(run.info.run_id, name, str(folder))
        name = f"{client.get_experiment(run.info.experiment_id).name}: {run.info.run_name}"
        logged.append(LoggedRun(run.info.run_id, name, run.data.params, run.data.metrics, folder))
    return difference_report(*logged)


def _find_run(
    client: MlflowClient, workspace: Workspace, reference: str, *, trained: bool = False
) -> Run:
    """Find a run by a prefix of its id, by a registered name, or as `latest`.

    With `trained`, `latest` passes over the runs of commands such as `evaluate`.
    """
    if "@" in reference:
        name, _, which = reference.rpartition("@")
        reference = Registered(client, name, workspace).require(which).run_id or reference
    experiments = experiment_ids(client)
    reported = f"tags.`{REPORT_TAG}` = '{REPORT}' AND attributes.status = 'FINISHED'"
    found: list[Run]
    if reference == LATEST:
        newest = client.search_runs(experiments, reported, order_by=["end_time DESC"])
        found = [run for run in newest if not (trained and COMMAND_TAG in run.data.tags)][:1]
    else:
        runs = all_pages(client.search_runs, experiment_ids=experiments, filter_string=reported)
        found = [run for run in runs if run.info.run_id.startswith(reference.strip().lower())]
    if len(found) > 1:
        raise InputError(f"{len(found)} runs' ids start with {reference!r}. Give a longer id.")
    if not found:
        which = "" if reference == LATEST else f" {reference!r:.100}"
        raise InputError(
            f"There is no run{which} with a report. Give the run's id in MLflow, the word latest, "
            "or a name such as reviews@champion. A run has a report once it reaches `evaluate`."
        )
    return found[0]
