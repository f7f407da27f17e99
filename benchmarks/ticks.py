"""A real schedule through four ticks. Further flags go to `lgda schedule`."""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from uuid import UUID

import numpy as np
import polars as pl
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter, LogFilter
from prefect.client.schemas.objects import FlowRun

from benchmarks.measuring import corpora_parser, print_header, print_row

FIRST_ROWS, WRONG_SHARE = 3_000, 0.2


def exports(corpus: Path) -> dict[str, pl.DataFrame]:
    rows = pl.read_parquet(corpus, columns=["text", "label"]).sample(
        fraction=1, shuffle=True, seed=0
    )
    is_wrong = pl.Series(np.random.default_rng(0).random(FIRST_ROWS) < WRONG_SHARE)
    shuffled = pl.col("label").shuffle(seed=0)
    first = rows.head(FIRST_ROWS).with_columns(pl.when(is_wrong).then(shuffled).otherwise("label"))
    return {
        "first data": first,
        "unchanged": first,
        "more and better data": rows,
        "labels shuffled": rows.with_columns(shuffled),
    }


def next_finished(client: SyncPrefectClient, seen: set[UUID]) -> FlowRun:
    ended = FlowRunFilter(state={"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}})
    while True:
        for run in client.read_flow_runs(flow_run_filter=ended):
            if run.id not in seen:
                seen.add(run.id)
                return run
        time.sleep(0.5)


def describe(client: SyncPrefectClient, run: FlowRun) -> list[str]:
    tasks = client.read_task_runs(flow_run_filter=FlowRunFilter(id={"any_": [run.id]}))
    completed = [task for task in tasks if task.state_name == "Completed"]
    ran = [task.name for task in sorted(completed, key=lambda task: task.end_time)]
    time.sleep(3)  # Logs arrive in batches.
    logs = client.read_logs(LogFilter(flow_run_id={"any_": [run.id]}))
    decisions = [log.message for log in logs if "romoted." in log.message]
    stages = ", ".join(name for name in ran if not name.startswith("attempt")) or "nothing"
    seconds = run.total_run_time.total_seconds()
    return [run.state_name, f"{seconds:.0f}", stages, " ".join(decisions)]


def main() -> None:
    parser = corpora_parser(__doc__)
    parser.add_argument("--only", required=True, metavar="NAME", help="A corpus of single labels.")
    options, flags = parser.parse_known_args()
    tables = list(exports(options.corpora / f"{options.only}.parquet").items())
    with tempfile.TemporaryDirectory() as folder:
        data, log = Path(folder, "export.csv"), Path(folder, "log")
        tables[0][1].write_csv(data)
        command = [sys.executable, "-m", "lgda", "schedule", data, "--name", "reviews", *flags]
        command += ["--cron", "* * * * *", "--workspace", Path(folder, "workspace")]
        with log.open("w") as errors, subprocess.Popen(command, stderr=errors) as schedule:
            try:
                while not (found := re.search(r"(http:\S+)/deployments", log.read_text())):
                    if schedule.poll() is not None:
                        sys.exit(log.read_text())
                    time.sleep(0.5)
                client, seen = SyncPrefectClient(f"{found[1]}/api"), set()
                print_header("Tick", "State", "Seconds", "What ran", "Decision")
                for number, (name, _) in enumerate(tables, start=1):
                    run = next_finished(client, seen)
                    if number < len(tables):
                        tables[number][1].write_csv(data)
                    print_row(name, *describe(client, run))
            finally:
                schedule.terminate()


if __name__ == "__main__":
    main()
