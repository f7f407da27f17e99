"""Serve MLflow's and Prefect's web UIs for a workspace."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from lgda.tasks.runtime.mlflow_store import (
    artifact_root,
    prepare_mlflow,
    tracking_uri,
    users_tracking_uri,
)
from lgda.tasks.runtime.prefect_server import prefect_with_pages, users_prefect_url
from lgda.tasks.runtime.servers import Server, free_port, without_password
from lgda.tasks.runtime.workspace import Workspace


@contextmanager
def serving_pages(
    workspace: Workspace, mlflow_port: int, prefect_port: int
) -> Iterator[tuple[dict[str, str], list[Server]]]:
    """Give both pages' addresses, and the servers that we started for them."""
    mlflow = without_password(users_tracking_uri() or "")
    prefect = without_password(users_prefect_url() or "").removesuffix("/api")
    with ExitStack() as stack:
        servers = []
        if not mlflow.startswith("http"):
            servers.append(stack.enter_context(closing(_start_mlflow(workspace, mlflow_port))))
            workspace.remember_address("mlflow", mlflow := servers[-1].url)
        if not prefect:
            servers.append(stack.enter_context(prefect_with_pages(workspace, prefect_port)))
            prefect = servers[-1].url
        for server in servers:
            server.wait_until_healthy("/")
        yield {"mlflow": mlflow, "prefect": prefect}, servers


def _start_mlflow(workspace: Workspace, port: int) -> Server:
    prepare_mlflow(workspace)
    module = ["mlflow", "server", "--workers", "1", "--no-serve-artifacts"]
    settings = {
        "MLFLOW_BACKEND_STORE_URI": tracking_uri(workspace),
        "MLFLOW_DEFAULT_ARTIFACT_ROOT": artifact_root(workspace),
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_LOGGING_LEVEL": "ERROR",  # Into its log, and not onto our console.
    }
    return Server("MLflow", module, free_port(port), settings, workspace.root / "mlflow-server.log")
