"""`lgda schedule` on a server of its own, which has the real scheduler."""

import os
import re
import subprocess
from contextlib import contextmanager
from datetime import datetime
from zoneinfo import ZoneInfo

import psutil
import pytest
from click.testing import CliRunner
from prefect.client.orchestration import SyncPrefectClient

import lgda
from lgda.cli import cli
from lgda.tasks.registry import versions
from lgda.tasks.registry.registered import open_registered
from lgda.tasks.runtime.services.scheduling import check_timing, describe_timing
from lgda.tasks.runtime.workspace import Workspace
from lgda_core.promotion.results import Verdict
from tests.corpus import planted_rows, write_rows
from tests.processes import LGDA, is_alive, wait_for


@contextmanager
def scheduled(data, workspace, *flags):
    """Give the process, a client of its Prefect, and the deployment's id."""
    flags = ["--name", "reviews", *flags, "--workspace", workspace]
    timing = ["--cron", "30 3 * * *", "--timezone", "asia/tokyo", "--prefect-port", "0"]
    environment = {name: value for name, value in os.environ.items() if name != "PREFECT_API_URL"}
    environment["PREFECT_RUNNER_POLL_FREQUENCY"] = "1"
    command = [*LGDA, "schedule", data, *flags, *timing]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            found = (
                re.search(r"(http:\S+)/deployments/\w+/(\S+)", line) for line in process.stderr
            )
            url, deployment = next(filter(None, found)).groups()
            # The server answers 503 while SQLite is busy, and Prefect's own client tries again.
            with SyncPrefectClient(f"{url}/api") as client:
                yield process, client, deployment
        finally:
            process.terminate()


def final_state(client, flow_run):
    wait_for(lambda: client.read_flow_run(flow_run).state.is_final(), pause=0.5)
    return client.read_flow_run(flow_run).state


def test_schedules_share_a_server_print_each_run_and_stop_cleanly(first_run, workspace, tmp_path):
    data = write_rows(tmp_path / "reviews.csv", planted_rows(240))
    days = write_rows(tmp_path / "days.csv", planted_rows(30))
    with open_registered("reviews", workspace) as registered:
        version = versions.register(registered, Workspace(workspace), first_run[1]["run_id"], {})
        versions.record_decision(registered, version, Verdict(True, "", {}))
    scoring = ["--job", "predict", "--out", tmp_path / "{date}.csv", "--new-only"]
    with (
        scheduled(data, workspace, "--model", "linear") as (process, client, deployment),
        scheduled(days, workspace, *scoring) as (scorer, scorers_client, scorers_deployment),
    ):
        assert scorers_client.api_url == client.api_url
        (schedule,) = client.read_deployment_schedules(deployment)
        assert (schedule.schedule.cron, schedule.schedule.timezone) == ("30 3 * * *", "Asia/Tokyo")

        data.write_text("text,label\n")
        first = client.create_flow_run_from_deployment(deployment).id
        # A run waits for its own lock, so the first is under way however late the second comes.
        with Workspace(workspace).lock(f"run-{first}"):
            wait_for(lambda: client.read_flow_run(first).state.is_running(), pause=0.5)
            second = client.create_flow_run_from_deployment(deployment).id
            assert final_state(client, second).name == "Cancelled"
        failure = final_state(client, first)
        assert failure.name == "Failed"
        assert "has a header and no rows" in failure.message
        lines = [process.stderr.readline() for _ in range(2)]
        assert re.match(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d  Cancelled: ", lines[0])
        assert re.search("  Failed: .*has a header and no rows", lines[1])

        family = psutil.Process(process.pid).children(recursive=True)
        process.terminate()
        assert process.wait(120) == 0

        # The server outlives the schedule that started it.
        client.create_flow_run_from_deployment(scorers_deployment)
        today = datetime.now(ZoneInfo("Asia/Tokyo")).date()
        written = f"Wrote 30 rows to {tmp_path}/{today}.csv, scored by version 1\n"
        assert scorer.stderr.readline().endswith(written)
        scorer.terminate()
        assert scorer.wait(120) == 0
    wait_for(lambda: not any(map(is_alive, family)))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--cron", "daily"], "not a cron expression"),
        (["--cron", "0 3 31 2 *"], "No date matches"),
        (["--cron", "0 3 * * *", "--timezone", "Europe/Pari"], "Did you mean 'Europe/Paris'"),
        (["--cron", "0 3 * * *", "--job", "predict", "--out", "a.pdf"], "does not end in a format"),
        (["--cron", "0 3 * * *", "--job", "monitor"], "no registered model a"),
    ],
)
def test_a_wrong_time_is_refused_before_anything_starts(tmp_path, flags, message):
    place = ["--workspace", str(tmp_path / "workspace")]
    result = CliRunner().invoke(cli, ["schedule", "sample", "--name", "a", *flags, *place])
    assert isinstance(result.exception, lgda.InputError)
    assert message in str(result.exception)
    assert not (tmp_path / "workspace").exists()


def test_the_next_three_times_show_how_prefect_reads_the_expression():
    leap_days = describe_timing(check_timing("0 3 29 2 *", "Asia/Tokyo"))
    assert re.fullmatch(r"Next, in Asia/Tokyo: (\w+ \d+-02-29 03:00[,.] ?){3}", leap_days)
    with_seconds = describe_timing(check_timing("0 3 * * * 30", "UTC"))
    assert ("sixth field" in with_seconds, with_seconds.count(" 03:00:30")) == (True, 3)
