"""Garbage collection: find the files that no registered model and no recent run needs."""

import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypedDict
from urllib.parse import urlparse
from urllib.request import url2pathname

from filelock import Timeout
from mlflow import MlflowClient
from mlflow.entities import ViewType

from lgda.tasks.cache.store import lock_name
from lgda.tasks.runtime.liveness import start_of_oldest_live_run
from lgda.tasks.runtime.mlflow_store import all_pages, experiment_ids, find_run, mlflow_client
from lgda.tasks.runtime.workspace import Workspace
from lgda.tasks.tracking.log_run import ARTIFACTS_TAG
from lgda_core.dataset.splits import SECONDS_IN_DAY


class Garbage(TypedDict):
    kind: str
    path: str
    bytes: int


def collect(workspace: Workspace, days: float, *, delete: bool) -> list[Garbage]:
    """List the unneeded files and, with `delete`, delete them."""
    cutoff = min(time.time() - days * SECONDS_IN_DAY, start_of_oldest_live_run(workspace))
    with mlflow_client(workspace) as client:
        found = list(_sweep_store(workspace, cutoff, _entries_with_alias(client), delete))
        return found + list(_sweep_models(client, workspace, cutoff, delete))


def _entries_with_alias(client: MlflowClient) -> set[str]:
    """Name the store's entries behind each registered version that has an alias."""
    entries = set()
    for model in all_pages(client.search_registered_models):
        for number in model.aliases.values():
            version = client.get_model_version(model.name, number)
            run = find_run(client, version.run_id)
            tags = run.data.tags if run else version.tags
            entries.update(tags.get(ARTIFACTS_TAG, "").split())
    return entries


def _sweep_store(
    workspace: Workspace, cutoff: float, needed: set[str], delete: bool
) -> Iterator[Garbage]:
    for folder in sorted(workspace.folder("store").glob("*/*/")):
        stage, name = folder.parent.name, f"{folder.parent.name}/{folder.name}"
        if name in needed:
            continue
        # A run holds this lock while it finds an entry and marks it as used.
        lock = workspace.lock(folder.name if stage == "partial" else lock_name(name))
        with suppress(Timeout, FileNotFoundError), lock.acquire(blocking=False):
            if folder.stat().st_mtime < cutoff:
                yield _collect("unfinished work" if stage == "partial" else stage, folder, delete)


def _sweep_models(
    client: MlflowClient, workspace: Workspace, cutoff: float, delete: bool
) -> Iterator[Garbage]:
    """Collect the logged models stored in the workspace. Their runs and metrics stay."""
    experiments = experiment_ids(client, ViewType.ALL)
    versions = all_pages(client.search_model_versions)
    registered, sources = {each.run_id for each in versions}, {each.source for each in versions}
    for model in all_pages(client.search_logged_models, experiment_ids=experiments):
        folder = Path(url2pathname(urlparse(model.artifact_location).path))
        is_ours = folder.is_relative_to(workspace.root / "mlflow-artifacts") and folder.exists()
        addresses = {model.artifact_location, model.model_uri}
        is_registered = model.source_run_id in registered or addresses & sources
        if is_ours and not is_registered and model.creation_timestamp / 1000 < cutoff:
            if delete:
                client.delete_logged_model(model.model_id)
            yield _collect("logged models", folder, delete)


def _collect(kind: str, folder: Path, delete: bool) -> Garbage:
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    if delete:
        shutil.rmtree(folder)
    return Garbage(kind=kind, path=str(folder), bytes=size)
