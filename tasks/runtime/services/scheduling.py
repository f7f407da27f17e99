"""A flow on Prefect's scheduler, with the server and the runner that this needs."""

import asyncio
import os
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, redirect_stderr, redirect_stdout, suppress
from datetime import datetime
from operator import attrgetter
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo, available_timezones

import httpx
import tzlocal
from filelock import AcquireReturnProxy, Timeout
from prefect import Flow, get_client
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.client.schemas.objects import (
    TERMINAL_STATES,
    ConcurrencyLimitConfig,
    ConcurrencyLimitStrategy,
    FlowRun,
)
from prefect.client.schemas.sorting import FlowRunSort
from prefect.runner import Runner
from prefect.schedules import Cron, Schedule
from prefect.server.schemas.schedules import CronSchedule
from prefect.types.entrypoint import EntrypointType

from lgda.tasks.runtime.liveness import close_dead_runs
from lgda.tasks.runtime.prefect_server import (
    SUMMARY_LABEL,
    prefect_with_pages,
    require_reachable,
    users_prefect_url,
)
from lgda.tasks.runtime.servers import Server, without_password
from lgda.tasks.runtime.workspace import Workspace
from lgda_core.console import printable, say
from lgda_core.digests import value_digest
from lgda_core.errors import InputError, suggestion

_ONE_AT_A_TIME = ConcurrencyLimitConfig(
    limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW
)
_SECONDS_BETWEEN_POLLS, _LATEST_RUNS = 5, 20
_USUAL_FIELDS, _TIMES_SHOWN = 5, 3


def check_timing(cron: str, timezone: str | None) -> Schedule:
    zones = {zone.casefold(): zone for zone in available_timezones()}
    asked = timezone or tzlocal.get_localzone_name() or "UTC"
    if asked.casefold() not in zones:
        hint = suggestion(asked, zones.values())
        hint = hint if hint.startswith("Did you") else "Give one such as Europe/Paris or UTC."
        raise InputError(f"There is no time zone {asked!r}. {hint}")
    try:
        timing = Cron(cron.strip(), timezone=zones[asked.casefold()])
    except ValueError:
        raise InputError(
            f"{cron!r} is not a cron expression. Give minute, hour, day, month and weekday, "
            "in quotes, as in '0 3 * * *'."
        ) from None
    if not _next_times(timing):
        raise InputError(f"No date matches {cron!r}. Check its day and its month.")
    return timing


def describe_timing(timing: Schedule) -> str:
    has_seconds = len(str(timing.cron).split()) > _USUAL_FIELDS
    layout = "%a %Y-%m-%d %H:%M:%S" if has_seconds else "%a %Y-%m-%d %H:%M"
    times = ", ".join(time.strftime(layout) for time in _next_times(timing))
    remark = "Prefect reads the sixth field as the second. " if has_seconds else ""
    return f"{remark}Next, in {timing.timezone}: {times}."


def _next_times(timing: Schedule) -> Sequence[datetime]:
    """List the next run times, as Prefect's own scheduler will compute them."""
    schedule = CronSchedule(cron=str(timing.cron), timezone=timing.timezone)
    try:
        return asyncio.run(schedule.get_dates(_TIMES_SHOWN))
    except ValueError:
        return []


def run_schedule(
    flow: Flow,
    model: str,
    parameters: Mapping[str, object],
    timing: Schedule,
    workspace: Workspace,
    port: int,
) -> None:
    """Return once stopped. The deployment is then paused, so that no runs pile up."""
    job, name = flow.name.removeprefix("lgda-"), model
    if job != "retrain":  # One model may have several such jobs.
        subject = [job, model, *(parameters[key] for key in ("data", "out", "settings"))]
        name = f"{re.sub(r'[^0-9A-Za-z]+', '-', model)}-{value_digest(subject)[:6]}"
    os.environ["TZ"] = str(timing.timezone)  # For {date} and {time}, in the runs' processes.
    with _lock_schedule(workspace, name), ExitStack() as stack:
        server = None
        if url := users_prefect_url():
            require_reachable(url)
        else:
            server = stack.enter_context(prefect_with_pages(workspace, port))
        close_dead_runs(workspace)
        deployment = flow.to_deployment(
            name,
            schedule=timing,
            paused=False,
            parameters=dict(parameters),
            concurrency_limit=_ONE_AT_A_TIME,
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        seconds = float(os.environ.get("PREFECT_RUNNER_POLL_FREQUENCY") or _SECONDS_BETWEEN_POLLS)
        runner = Runner(name, query_seconds=seconds, prefetch_seconds=0)
        deployment_id: Any = runner.add_deployment(deployment)  # type: ignore[arg-type]
        if server:
            _free_slot(deployment_id)
        pages = server.url if server else without_password(url or "").removesuffix("/api")
        say(f"Running {job} for {model} at '{timing.cron}'. Ctrl-C stops it.")
        say(describe_timing(timing))
        say(f"Its runs are at {pages}/deployments/deployment/{deployment_id}")
        console = _Console(deployment_id, ZoneInfo(str(timing.timezone)))
        # What the runs print is also in Prefect's logs, and would hide their summaries.
        log = stack.enter_context((workspace.folder("prefect") / f"{name}.log").open("w"))
        try:
            with redirect_stdout(log), redirect_stderr(log):
                asyncio.run(_serve(runner, server, console))
        finally:
            if not server or server.is_running():
                close_dead_runs(workspace)


def _lock_schedule(workspace: Workspace, name: str) -> AcquireReturnProxy:
    try:
        return workspace.lock(f"schedule-{value_digest(name)[:16]}").acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"A schedule for {name} is running already. Stop that one first."
        ) from None


def _free_slot(deployment_id: UUID) -> None:
    """Reset the concurrency limit: a run that was killed would keep its slot for minutes."""
    with get_client(sync_client=True) as client:
        freed = GlobalConcurrencyLimitUpdate(active_slots=0)
        client.update_global_concurrency_limit(f"deployment:{deployment_id}", freed)


class _Console:
    """Prints one line for each run of the deployment that ends."""

    def __init__(self, deployment_id: UUID, zone: ZoneInfo) -> None:
        self._deployment = DeploymentFilter.model_validate({"id": {"any_": [deployment_id]}})
        self._zone, self._stream = zone, sys.stderr
        self._printed = {run.id for run in self._ended_runs()}

    def print_ended_runs(self) -> None:
        for run in self._ended_runs():
            if run.id not in self._printed and (state := run.state):
                self._printed.add(run.id)
                line = f"{state.name}: {state.message}"
                if state.is_completed():
                    line = str(run.labels.get(SUMMARY_LABEL, state.name))
                time = f"{state.timestamp.astimezone(self._zone):%Y-%m-%d %H:%M:%S}"
                print(f"{time}  {printable(line)}", file=self._stream, flush=True)

    def _ended_runs(self) -> list[FlowRun]:
        """List the latest by end time and by due time, since a skipped run has no end time."""
        ended = FlowRunFilter.model_validate({"state": {"type": {"any_": list(TERMINAL_STATES)}}})
        wanted: Any = {"deployment_filter": self._deployment, "flow_run_filter": ended}
        runs = []
        with get_client(sync_client=True) as client:
            for sort in (FlowRunSort.END_TIME_DESC, FlowRunSort.EXPECTED_START_TIME_DESC):
                runs += client.read_flow_runs(**wanted, sort=sort, limit=_LATEST_RUNS)
        return sorted(runs, key=attrgetter("state.timestamp"))


async def _serve(runner: Runner, server: Server | None, console: _Console) -> None:
    """Run the runner, and raise if the server dies, which the runner would never notice."""
    serving = asyncio.create_task(runner.start())
    while not serving.done():
        await asyncio.wait([serving], timeout=2)
        if server:
            server.require_running()
        with suppress(httpx.HTTPError):  # The user's own server may be away.
            await asyncio.to_thread(console.print_ended_runs)
    serving.result()
