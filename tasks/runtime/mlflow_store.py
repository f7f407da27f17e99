"""Where MLflow keeps a workspace's runs: the user's tracking server, or mlflow.db."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlparse

from mlflow import MlflowClient
from mlflow.entities import Run, ViewType
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import OperationalError, SQLAlchemyError

from lgda.tasks.runtime.internals import move_mlflow_artifacts
from lgda.tasks.runtime.s3_faults import is_s3_fault, may_recover
from lgda.tasks.runtime.servers import without_password
from lgda.tasks.runtime.templates import copy_template, save_template
from lgda.tasks.runtime.workspace import Workspace
from lgda_core.errors import RunError, TransientError

_DATABASES = ("sqlite", "postgresql", "mysql", "mssql")
_ARTIFACTS = "mlflow-artifacts"


def users_tracking_uri() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def tracking_uri(workspace: Workspace) -> str:
    return users_tracking_uri() or f"sqlite:///{workspace.root / 'mlflow.db'}"


def is_database(uri: str) -> bool:
    """Unlike a tracking server, a database has no place for artifacts, and no page."""
    return urlparse(uri).scheme.partition("+")[0] in _DATABASES


def artifact_root(workspace: Workspace) -> str:
    """Keep artifacts in the workspace, unless the user's own MLflow names another place."""
    chosen = users_tracking_uri() and os.environ.get("MLFLOW_DEFAULT_ARTIFACT_ROOT")
    return chosen.rstrip("/") if chosen else (workspace.root / _ARTIFACTS).as_uri()


def mlflow_link(workspace: Workspace, route: str, view: str = "") -> str:
    """Without the query, MLflow's page opens on its views for language models."""
    uri = tracking_uri(workspace)
    is_served = uri.startswith("http")
    address = without_password(uri).rstrip("/") if is_served else workspace.page_address("mlflow")
    query = "workflowType=machine_learning" + (f"&viewStateShareKey={view}" if view else "")
    return f"{address}/#/{route}?{query}"


def prepare_mlflow(workspace: Workspace) -> None:
    """Create the workspace's database if it has none, and follow the workspace if it has moved."""
    if users_tracking_uri() or not workspace.is_writable:
        return
    database = workspace.root / "mlflow.db"
    with _explaining_faults(workspace), workspace.setting_up(database):
        must_migrate = not (database.exists() or copy_template("mlflow", database))
        old_root, root = _recorded_root(_new_client(workspace)), artifact_root(workspace)
        if old_root != root and (must_migrate or old_root.endswith(f"/{_ARTIFACTS}")):
            move_mlflow_artifacts(database, old_root, root)
        if must_migrate:
            save_template("mlflow", database)


def present_location(client: MlflowClient, workspace: Workspace, location: str) -> str:
    """Correct a location in a read-only workspace that has moved, as into a container."""
    if users_tracking_uri() or workspace.is_writable:
        return location
    return location.replace(_recorded_root(client), artifact_root(workspace), 1)


@contextmanager
def mlflow_client(workspace: Workspace) -> Iterator[MlflowClient]:
    """Yield a new client, leaving MLflow's global state to the program that calls us."""
    prepare_mlflow(workspace)
    with _explaining_faults(workspace):
        yield _new_client(workspace)


def find_run(client: MlflowClient, run_id: str | None) -> Run | None:
    """Give the run, unless `mlflow gc` has removed it for good."""
    try:
        return client.get_run(run_id) if run_id else None
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return None


def experiment_ids(client: MlflowClient, view: int = ViewType.ACTIVE_ONLY) -> list[str]:
    return [each.experiment_id for each in all_pages(client.search_experiments, view_type=view)]


def all_pages(search: Callable[..., Any], **arguments: Any) -> list[Any]:
    page = search(**arguments)
    found = list(page)
    while page.token:
        page = search(**arguments, page_token=page.token)
        found += page
    return found


def _new_client(workspace: Workspace) -> MlflowClient:
    uri = tracking_uri(workspace)
    return MlflowClient(uri, registry_uri=os.environ.get("MLFLOW_REGISTRY_URI") or uri)


def _recorded_root(client: MlflowClient) -> str:
    """The default experiment cannot be deleted, and lies under the root like any other."""
    return client.get_experiment("0").artifact_location.removesuffix("/0")


@contextmanager
def _explaining_faults(workspace: Workspace) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        is_of_database = isinstance(error, SQLAlchemyError | sqlite3.Error)
        if not (isinstance(error, MlflowException) or is_of_database or is_s3_fault(error)):
            raise
        place = without_password(tracking_uri(workspace))
        cause = str(error).replace(tracking_uri(workspace), place).splitlines()[0]
        if "Max retries exceeded" in cause:
            cause = "it does not answer, after several tries"
        raise (TransientError if _is_transient(error) else RunError)(
            f"Cannot use MLflow at {place}: {cause.rstrip('.')}. Finished stages stay cached, "
            "so the same command will be quick once that is fixed."
        ) from error


def _is_transient(error: Exception) -> bool:
    """A server that is down or busy may come back. One that refuses us will do so again."""
    if isinstance(error, MlflowException):
        return error.get_http_status_code() >= 500 or error.get_http_status_code() == 429
    if is_s3_fault(error):
        return may_recover(error)
    return isinstance(error, OperationalError | sqlite3.OperationalError)
