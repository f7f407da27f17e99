"""`lgda schedule` on a server of its own, which has the real scheduler."""

import os
import re
import subprocess
from contextlib import contextmanager

import httpx
import psutil
import pytest
from click.testing import CliRunner

import lgda
from lgda.cli import cli
from tests.corpus import planted_rows, write_rows
from tests.processes import LGDA, is_alive, wait_for


@contextmanager
def scheduled(data, workspace):
    """Give the process, a client of its Prefect, and the deployment's id."""
    flags = ["--name", "reviews", "--model", "linear", "--workspace", workspace]
    timing = ["--cron", "30 3 * * *", "--timezone", "asia/tokyo", "--prefect-port", "0"]
    environment = {name: value for name, value in os.environ.items() if name != "PREFECT_API_URL"}
    command = [*LGDA, "schedule", data, *flags, *timing]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            found = (
                re.search(r"(http:\S+)/deployments/\w+/(\S+)", line) for line in process.stderr
            )
            url, deployment = next(filter(None, found)).groups()
            with httpx.Client(base_url=f"{url}/api", timeout=60) as api:
                yield process, api, deployment
        finally:
            process.terminate()


def test_a_schedule_shows_the_real_cause_skips_an_overlap_and_stops_cleanly(workspace, tmp_path):
    data = write_rows(tmp_path / "reviews.csv", planted_rows(240))
    with scheduled(data, workspace) as (process, api, deployment):
        (schedule,) = api.get(f"/deployments/{deployment}").json()["schedules"]
        timing = schedule["schedule"]
        assert (timing["cron"], timing["timezone"]) == ("30 3 * * *", "Asia/Tokyo")

        data.write_text("text,label\n")
        now = {"state": {"type": "SCHEDULED"}}
        ticks = [api.post(f"/deployments/{deployment}/create_flow_run", json=now) for _ in "ab"]

        def final_states():
            states = [api.get(f"/flow_runs/{tick.json()['id']}").json()["state"] for tick in ticks]
            ended = all(
                state["type"] not in ("SCHEDULED", "PENDING", "RUNNING") for state in states
            )
            return ended and {state["name"]: state["message"] for state in states}

        states = wait_for(final_states)
        assert states.keys() == {"Failed", "Cancelled"}
        assert "has a header and no rows" in states["Failed"]

        family = psutil.Process(process.pid).children(recursive=True)
        process.terminate()
        assert process.wait(120) == 0
    wait_for(lambda: not any(map(is_alive, family)))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--cron", "daily"], "no cron expression"),
        (["--cron", "0 3 * * *", "--timezone", "Europe/Pari"], "Did you mean 'Europe/Paris'"),
    ],
)
def test_a_wrong_time_is_refused_before_anything_starts(tmp_path, flags, message):
    place = ["--workspace", str(tmp_path / "workspace")]
    result = CliRunner().invoke(cli, ["schedule", "sample", "--name", "a", *flags, *place])
    assert isinstance(result.exception, lgda.InputError)
    assert message in str(result.exception)
    assert not (tmp_path / "workspace").exists()
