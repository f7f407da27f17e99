"""A comparison's runs. Each has its own process, for its memory, its threads and its faults."""

import json
import os
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from prefect import task
from prefect.cache_policies import NO_CACHE

from lgda.tasks.prefect_server import users_prefect_url
from lgda.tasks.workspace import write_whole
from lgda_core.comparison.jobs import Job
from lgda_core.comparison.rows import Result
from lgda_core.digests import value_digest
from lgda_core.errors import InputError, RunError


@dataclass(frozen=True)
class Bench:
    """What the runs of one comparison share."""

    # The arguments of `lgda run`, and the settings that every job keeps.
    arguments: list[str]
    fixed: dict[str, Any]
    metric: str
    threads: int
    # Finished jobs are noted here until the whole comparison is done.
    folder: Path

    def noted(self, job: Job) -> Result | None:
        try:
            return Result(job, **json.loads(self._path(job, "json").read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def note(self, result: Result) -> None:
        fields = {name: value for name, value in asdict(result).items() if name != "job"}
        write_whole(self._path(result.job, "json"), json.dumps(fields))

    def run(self, job: Job) -> dict[str, Any]:
        from lgda_core.settings.resolve import write_config

        config, log = self._path(job, "toml"), self._path(job, "log")
        write_config(config, self.fixed | job.choices)
        command = [sys.executable, "-P", "-m", "lgda.tasks.tethered", "lgda", "run", "--json"]
        settings = {"OMP_NUM_THREADS": str(self.threads), "PREFECT_API_URL": users_prefect_url()}
        with (
            log.open("w") as errors,
            subprocess.Popen(
                [*command, "--config", config, *self.arguments],
                env=os.environ | {name: str(value) for name, value in settings.items()},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                start_new_session=True,
            ) as process,
        ):
            assert process.stdout
            printed = process.stdout.read()
            process.wait()  # Before its input closes, which would stop it.
        if process.returncode:
            raise _fault(process.returncode, log)
        return json.loads(printed)

    def _path(self, job: Job, ending: str) -> Path:
        return self.folder / f"{job.model}-{value_digest(asdict(job))[:12]}.{ending}"


@task(name="job", task_run_name="{name}", cache_policy=NO_CACHE, persist_result=False)
def run_job(bench: Bench, job: Job, name: str) -> Result:
    facts = bench.run(job)
    resampled = pq.read_table(Path(facts["predictions"]).with_name("resampled.parquet"))
    truth = pq.read_table(facts["predictions"], columns=["truth"])["truth"]
    return Result(
        job=job,
        run_id=facts["run_id"],
        metrics=facts["metrics"] | facts.get("rating_metrics", {}),
        cost=facts["cost"],
        resampled=resampled[bench.metric].to_pylist(),
        test_rows=value_digest(truth.to_pylist()),
    )


def _fault(status: int, log: Path) -> Exception:
    if status < 0:
        return RunError(f"Signal {-status} ended it, perhaps for lack of memory. Its log is {log}.")
    last_line = log.read_text(errors="replace").strip().rpartition("\n")[2]
    cause = last_line.removeprefix("Error: ")
    return InputError(cause) if status == 2 else RunError(f"{cause} Its log is {log}.")
