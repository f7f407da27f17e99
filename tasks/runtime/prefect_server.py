"""The Prefect server of a run: the user's own, or one on the workspace's database.

Prefect's temporary server would do, but it outlives a killed run, gives up after 20 seconds and
can drop the last tasks' records.
"""

import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from uuid import UUID

import httpx
from prefect import get_client, get_run_logger
from prefect.exceptions import ObjectNotFound
from prefect.runtime import flow_run
from prefect.settings import (
    PREFECT_API_AUTH_STRING,
    PREFECT_API_URL,
    PREFECT_UI_URL,
    get_current_settings,
    temporary_settings,
)

from lgda.tasks.runtime.internals import flush_prefect
from lgda.tasks.runtime.servers import LOOPBACK, Server, SharedServer, free_port, without_password
from lgda.tasks.runtime.templates import copy_template, save_template
from lgda.tasks.runtime.workspace import Workspace
from lgda_core.errors import RunError

_FOR_RUN = "lgda.tasks.runtime.prefect_app:create_app_for_run"
_WITH_PAGES = "lgda.tasks.runtime.prefect_app:create_app_with_pages"
_SECONDS_FOR_RECORDS = 10
SUMMARY_LABEL, _LONGEST_SUMMARY = "lgda.summary", 1_000


def users_prefect_url() -> str | None:
    """PREFECT_API_URL, from the environment or the user's Prefect profile."""
    return get_current_settings().api.url


def prefect_environment() -> dict[str, str]:
    """The variables that lead a child process to the server in use, and let it in."""
    settings = get_current_settings()
    variables = {"PREFECT_API_URL": settings.api.url or "", "PREFECT_UI_URL": settings.ui_url or ""}
    if secret := settings.api.auth_string:
        variables["PREFECT_API_AUTH_STRING"] = secret.get_secret_value()
    return variables


@contextmanager
def prefect_for_run(workspace: Workspace, meanwhile: Callable[[], object]) -> Iterator[None]:
    """Point Prefect at a live server. `meanwhile` is work to do while that starts."""
    if url := users_prefect_url():
        require_reachable(url)
        yield
        return
    # Every user of this machine can reach the port, but cannot read our environment.
    secret = f"lgda:{secrets.token_urlsafe()}"
    settings = {
        "PREFECT_SERVER_API_AUTH_STRING": secret,
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    }
    with ExitStack() as stack:

        def launch(module: list[str], port: int, variables: dict[str, str]) -> Server:
            log = workspace.folder("prefect") / "server.log"
            return stack.enter_context(closing(Server("Prefect", module, port, variables, log)))

        server = _start(workspace, _FOR_RUN, free_port(), settings, launch, meanwhile)
        stack.enter_context(temporary_settings({PREFECT_API_URL: f"{server.url}/api"}))
        stack.enter_context(temporary_settings({PREFECT_API_AUTH_STRING: secret}))
        stack.enter_context(temporary_settings({PREFECT_UI_URL: workspace.page_address("prefect")}))
        try:
            yield
        finally:
            flush_prefect(_SECONDS_FOR_RECORDS)


@contextmanager
def prefect_with_pages(workspace: Workspace, port: int) -> Iterator[Server]:
    """Use the workspace's full server, with UI and scheduler, and start it if nobody has."""
    settings = {
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(workspace.folder("prefect", "pages")),
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        # Leases in memory end with the server, and a deployed run that loses its lease is killed.
        "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": (
            "prefect.server.concurrency.lease_storage.filesystem"
        ),
    }
    log = workspace.folder("prefect") / "pages.log"
    users = workspace.folder("locks") / "pages-users"
    with ExitStack() as stack:
        with workspace.lock("pages-start"):
            server = SharedServer("Prefect", workspace.page_address("prefect"), log, users)
            stack.callback(server.close)
            if not server.is_running():
                _start(workspace, _WITH_PAGES, free_port(port), settings, server.start)
                workspace.remember_address("prefect", server.url)
        with temporary_settings({PREFECT_API_URL: f"{server.url}/api"}):
            yield server


def _start(
    workspace: Workspace,
    app: str,
    port: int,
    settings: dict[str, str],
    launch: Callable[[list[str], int, dict[str, str]], Server],
    meanwhile: Callable[[], object] = lambda: None,
) -> Server:
    """Serve the workspace's database, and wait until the server answers."""
    home = workspace.folder("prefect")
    database, url = home / "prefect.db", f"http://{LOOPBACK}:{port}"
    settings = {
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{database}",
        "PREFECT_API_URL": f"{url}/api",
        # By default the pages of any other server on this machine could read its answers.
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": f"{url},http://localhost:{port}",
        **settings,
    }
    module = ["uvicorn", "--factory", app, "--log-level", "error"]
    with workspace.setting_up(database):
        is_new = not database.exists()
        if is_copied := is_new and copy_template("prefect", database):
            settings["PREFECT_SERVER_DATABASE_MIGRATE_ON_START"] = "false"
        server = launch(module, port, settings)
        meanwhile()
        server.wait_until_healthy("/api/health")
        # On a well-known port, a worker may have written to the database already.
        if is_new and not is_copied and app == _FOR_RUN:
            save_template("prefect", database)
    return server


def record_summary(summary: str, warnings: Sequence[str] = ()) -> None:
    """Log what the present flow run did, and label the run with it, for its schedule to print."""
    get_run_logger().info(summary)
    for warning in warnings:
        get_run_logger().warning(warning)
    line = " ".join([summary, *(f"Warning: {warning}" for warning in warnings)])
    with get_client(sync_client=True) as client:
        client.update_flow_run_labels(UUID(flow_run.id), {SUMMARY_LABEL: line[:_LONGEST_SUMMARY]})


def wait_until_recorded(task_run_id: UUID) -> None:
    """Tasks report through a queue, so the server learns of their end a moment after we do."""
    deadline = time.monotonic() + _SECONDS_FOR_RECORDS
    with get_client(sync_client=True) as client:
        while time.monotonic() < deadline:
            with suppress(ObjectNotFound, httpx.TransportError):
                state = client.read_task_run(task_run_id).state
                if state and state.is_final():
                    return
            time.sleep(0.05)


def require_reachable(url: str) -> None:
    with get_client(sync_client=True) as client:
        fault = client.api_healthcheck()
    if fault:
        raise RunError(
            f"The Prefect server at {without_password(url)} does not answer "
            f"({fault}). Start it, or unset PREFECT_API_URL to use the workspace's own."
        )
