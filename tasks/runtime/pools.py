"""Training on a worker of a Prefect work pool, which `--device pool:NAME` asks for."""

import time
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from lgda_core.console import say, status
from lgda_core.errors import InputError, RunError, TransientError

FLOW_NAME = "lgda-fit"
_ENTRYPOINT = "lgda.flows.fit.fit_flow"
_PREFIX = "pool:"
_SECONDS_BETWEEN_HEARTBEATS = 30  # Prefect allows no less.
_SECONDS_OF_SILENCE = 3 * _SECONDS_BETWEEN_HEARTBEATS
# A worker may have to pull an image or start a machine before its run can say anything.
_SECONDS_TO_START = 900
_MOST_TRIES = 3


def pool_of(device: str) -> str | None:
    return device.removeprefix(_PREFIX) if device.startswith(_PREFIX) else None


def local_device(device: str) -> str:
    """The device for the stages that stay on this machine."""
    return "auto" if device.startswith(_PREFIX) else device


def run_on_pool(pool: str, parameters: dict[str, object]) -> None:
    """Return once a worker has trained. If that worker dies, the work goes to another."""
    from prefect import get_client  # This file is also imported before Prefect is wanted.

    with get_client(sync_client=True) as client:
        deployment = _deploy(client, pool)
        for _ in range(_MOST_TRIES):
            flow_run = client.create_flow_run_from_deployment(deployment, parameters=parameters)
            status(f"{'train':<9} waiting for the pool {pool}, as the flow run {flow_run.name}")
            state = _follow(client, flow_run.id)
            if state.is_completed():
                return
            if not state.is_crashed():
                raise RunError(
                    f"Training on the pool {pool} ended as {state.name}: {state.message}"
                )
            say(f"{'train':<9} its worker was lost: {state.message}")
    raise TransientError(
        f"Training on the pool {pool} crashed {_MOST_TRIES} times: {state.message}"
    )


def _deploy(client: Any, pool: str) -> UUID:
    from prefect.exceptions import ObjectNotFound

    try:
        client.read_work_pool(pool)
    except ObjectNotFound:
        raise InputError(
            f"Prefect has no work pool {pool!r}. Check PREFECT_API_URL, or create the pool: "
            f"prefect work-pool create {pool} --type process"
        ) from None
    heartbeat = {"PREFECT_FLOWS_HEARTBEAT_FREQUENCY": str(_SECONDS_BETWEEN_HEARTBEATS)}
    return client.create_deployment(
        client.create_flow_from_name(FLOW_NAME),
        name=pool,
        entrypoint=_ENTRYPOINT,
        work_pool_name=pool,
        # In a temporary folder, the worker would lose its cache and checkpoints after each run.
        job_variables={"env": heartbeat, "working_dir": "."},
        pull_steps=[],
        enforce_parameter_schema=False,
    )


def _follow(client: Any, flow_run_id: UUID) -> Any:
    """Wait for the final state. Mark a silent run as crashed, which Prefect never would."""
    from prefect.states import Cancelled, Cancelling, Crashed

    sign_of_life, heard_at = None, time.monotonic()
    state = client.read_flow_run(flow_run_id).state
    try:
        while not state.is_final():
            time.sleep(2)
            asked_at = time.monotonic()
            state = client.read_flow_run(flow_run_id).state
            latest = (state.id, _last_heartbeat(client, flow_run_id))
            # The client waits out a restart of the server, and no worker is to blame for that.
            heard_at += time.monotonic() - asked_at
            if latest != sign_of_life or state.is_scheduled() or state.is_final():
                sign_of_life, heard_at = latest, time.monotonic()
            patience = _SECONDS_TO_START if state.is_pending() else _SECONDS_OF_SILENCE
            if time.monotonic() - heard_at > patience:
                state = Crashed(message=f"There was no heartbeat for {patience} seconds.")
                client.set_flow_run_state(flow_run_id, state, force=True)
    except BaseException:
        ending = Cancelled if state.is_scheduled() else Cancelling
        client.set_flow_run_state(
            flow_run_id, ending(message="The run that asked for it has ended.")
        )
        raise
    return state


def _last_heartbeat(client: Any, flow_run_id: UUID) -> UUID | None:
    from prefect.events import filters

    now, day = datetime.now(UTC), timedelta(days=1)  # The workers' clocks may differ from ours.
    period: Any = {"since": now - day, "until": now + day}
    heartbeats = filters.EventFilter(
        occurred=filters.EventOccurredFilter(**period),
        event=filters.EventNameFilter(name=["prefect.flow-run.heartbeat"]),
        resource=filters.EventResourceFilter(id=[f"prefect.flow-run.{flow_run_id}"]),
    )
    events = client.read_events(heartbeats, limit=1).events
    return events[0].id if events else None
