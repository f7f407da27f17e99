"""A real schedule through four ticks. Further flags go to `lgda schedule`."""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import polars as pl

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


def next_finished(api: httpx.Client, seen: set[str]) -> dict[str, Any]:
    ended = {"flow_runs": {"state": {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}}}}
    while True:
        for run in api.post("/flow_runs/filter", json=ended).json():
            if run["id"] not in seen:
                seen.add(run["id"])
                return run
        time.sleep(0.5)


def describe(api: httpx.Client, run: dict[str, Any]) -> list[str]:
    tasks = api.post("/task_runs/filter", json={"flow_runs": {"id": {"any_": [run["id"]]}}}).json()
    tasks.sort(key=lambda task: task["end_time"] or "")
    ran = [task["name"] for task in tasks if task["state_name"] == "Completed"]
    time.sleep(3)  # Logs arrive in batches.
    logs = api.post("/logs/filter", json={"logs": {"flow_run_id": {"any_": [run["id"]]}}}).json()
    decisions = [log["message"] for log in logs if "romoted." in log["message"]]
    stages = ", ".join(name for name in ran if not name.startswith("attempt")) or "nothing"
    return [run["state_name"], f"{run['total_run_time']:.0f}", stages, " ".join(decisions)]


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
                api, seen = httpx.Client(base_url=f"{found[1]}/api", timeout=60), set()
                print_header("Tick", "State", "Seconds", "What ran", "Decision")
                for number, (name, _) in enumerate(tables, start=1):
                    run = next_finished(api, seen)
                    if number < len(tables):
                        tables[number][1].write_csv(data)
                    print_row(name, *describe(api, run))
            finally:
                schedule.terminate()


if __name__ == "__main__":
    main()
