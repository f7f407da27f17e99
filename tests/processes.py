"""The real `lgda` command, in a process of its own."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil

LGDA = [sys.executable, "-m", "lgda"]


def lgda_command(*arguments, env=None, **options):
    command = [*LGDA, *map(str, arguments)]
    environment = {**os.environ, **(env or {})}
    return subprocess.run(command, capture_output=True, text=True, env=environment, **options)


@contextmanager
def own_prefect_server():
    """Runs in this process start their workspace's server, whether or not the session has one."""
    from prefect.settings import PREFECT_API_URL, temporary_settings

    from lgda.tasks.runtime.internals import flush_prefect

    flush_prefect(10)  # Its queue of events would stay connected to the session's server.
    with temporary_settings({PREFECT_API_URL: None}):
        yield


def create_process_pool(name):
    from prefect import get_client
    from prefect.client.schemas.actions import WorkPoolCreate
    from prefect.workers.process import ProcessWorker

    template = ProcessWorker.get_default_base_job_template()
    with get_client(sync_client=True) as client:
        client.create_work_pool(
            WorkPoolCreate(name=name, type="process", base_job_template=template)
        )


def wait_for(condition, seconds=240, pause=0.05):
    """Poll until the condition gives something true. The limit only keeps a failure finite."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(pause)
    return result


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def prefect_events(name, resource):
    """The events that the session's server has stored, newest first."""
    from prefect import get_client

    wanted = {"event": {"name": [name]}, "resource": {"id": [resource]}}
    with get_client(sync_client=True) as client:
        return client.request("POST", "/events/filter", json={"filter": wanted}).json()["events"]


def latest_flow_run():
    """Give the tasks of the session's latest flow run by name, and its artifacts by key."""
    from prefect import get_client
    from prefect.client.schemas.filters import FlowRunFilter
    from prefect.client.schemas.sorting import FlowRunSort

    with get_client(sync_client=True) as client:
        (latest,) = client.read_flow_runs(sort=FlowRunSort.START_TIME_DESC, limit=1)
        this_run = FlowRunFilter(id={"any_": [latest.id]})
        tasks = client.read_task_runs(flow_run_filter=this_run)
        artifacts = client.read_artifacts(flow_run_filter=this_run)
    return {each.name: each for each in tasks}, {each.key: each for each in artifacts}
