"""`lgda report` and `ui` show what a workspace holds, and `lgda gc` frees its disk space."""

import signal
import sys
import time
import webbrowser
from collections import Counter
from contextlib import suppress
from pathlib import Path

import click

from lgda.commands.options import number_option, out_option, port_option, workspace_option
from lgda.commands.output import Output, command, json_option, short_path, show
from lgda.commands.terminal import Block, table
from lgda_core.errors import RunError


@click.command()
@click.argument("run", default="latest")
@click.argument("other", required=False)
@out_option("FILE.html", "Write the page here, and do not open it.")
@workspace_option
@json_option
def report(
    run: str, other: str | None, out: Path | None, workspace: str | None, as_json: bool
) -> None:
    """Open the report on RUN in a browser. With OTHER, open a comparison of the two runs.

    A run is MLflow's id or its first characters, a registered name such as reviews@champion,
    or latest, which is the default.
    """
    from lgda.tasks.registry.logged_reports import fetch_report
    from lgda.tasks.runtime.mlflow_store import users_tracking_uri
    from lgda.tasks.runtime.workspace import Workspace, existing_workspace
    from lgda_core.evaluation.reports.page import write_page

    opened = Workspace(workspace) if users_tracking_uri() else existing_workspace(workspace)
    page, facts = fetch_report(opened, [run, other] if other else [run])
    file = out or opened.folder("reports") / f"{'-'.join(facts['run_ids'])}.html"
    write_page(file, page)
    lines = [facts["verdict"]] if other else []
    show({"out": str(file), **facts}, [*lines, f"Wrote {short_path(file)}"], as_json)
    if not (out or as_json) and sys.stdout.isatty():
        webbrowser.open(file.as_uri())


@click.command()
@port_option("--mlflow-port", 5000, "The port for MLflow's pages, if it is free.")
@port_option("--prefect-port", 4200, "The port for Prefect's pages, if it is free.")
@workspace_option
@json_option
def ui(mlflow_port: int, prefect_port: int, workspace: str | None, as_json: bool) -> None:
    """Serve MLflow's and Prefect's pages for the workspace on loopback, until Ctrl-C."""
    click.echo("Starting MLflow and Prefect...", err=True)
    from lgda.tasks.registry.logged_reports import latest_links
    from lgda.tasks.runtime.liveness import close_dead_runs
    from lgda.tasks.runtime.services.pages import serving_pages
    from lgda.tasks.runtime.workspace import Workspace

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    opened = Workspace(workspace)
    pages = serving_pages(opened, mlflow_port, prefect_port)
    with suppress(KeyboardInterrupt), pages as (addresses, servers):
        links = latest_links(opened)
        facts = addresses | links
        shown = {
            "MLflow": links["runs"],
            "Report": links.get("report"),
            "Prefect": facts["prefect"],
        }
        show(facts, [f"{name}: {url}" for name, url in shown.items() if url], as_json)
        if servers:
            click.echo("Press Ctrl-C to stop both.", err=True)
        while servers:
            for server in servers:
                server.require_running()
            with suppress(RunError):  # The user's own tracking server may be away.
                close_dead_runs(opened)
            time.sleep(1)


@command
@number_option(
    "--older-than", 14, "Keep what was used in the last so many days.", type=click.FloatRange(0)
)
@click.option("--delete", is_flag=True, help="Delete the files, and do not only list them.")
@workspace_option
def gc(older_than: float, delete: bool, workspace: str | None) -> Output:
    """Find the files that no registered model or recent run needs. It is safe during a run."""
    from lgda.tasks.registry.garbage import collect
    from lgda.tasks.runtime.workspace import existing_workspace

    found = collect(existing_workspace(workspace), older_than, delete=delete)
    total, rows = sum(each["bytes"] for each in found), []
    for kind, count in Counter(each["kind"] for each in found).items():
        size = sum(each["bytes"] for each in found if each["kind"] == kind)
        rows.append((kind, f"{count:,}", f"{size / 1e6:,.1f}"))
    lines: list[Block] = [table(["Not needed", "Folders", "MB"], rows, "<>>")]
    if not found:
        lines = [f"Everything is registered, or was used in the last {older_than:g} days."]
    elif delete:
        lines.append(f"Deleted {total / 1e6:,.1f} MB.")
    else:
        lines.append(f"To free these {total / 1e6:,.1f} MB, add --delete.")
    return {"deleted": delete, "bytes": total, "entries": found}, lines
