"""A comparison's runs. Each has its own process, which isolates memory, threads and crashes."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture, as_completed

from lgda.tasks.runtime.child_processes import ChildProcesses
from lgda.tasks.runtime.workspace import write_atomically
from lgda.tasks.tracking.parent_run import ParentRun
from lgda_core.artifacts import Evaluation
from lgda_core.console import status
from lgda_core.digests import value_digest
from lgda_core.evaluation.comparison.jobs import Job
from lgda_core.evaluation.comparison.rows import Result
from lgda_core.machine import usable_cores
from lgda_core.settings.objectives import describe_score
from lgda_core.settings.schema import Choices

# A job takes about a gigabyte, and more of them at once rarely fit.
_MOST_JOBS_BY_DEFAULT = 4


class JobRunner:
    def __init__(
        self,
        flow: Callable[..., Any],
        arguments: Callable[[Job], Choices],
        metric: str,
        folder: Path,
    ) -> None:
        """A job is `flow(**arguments(job))`. Results are kept in `folder`, for a restart."""
        self._flow = flow
        self._arguments = arguments
        self._metric = metric
        self._folder = folder

    def run_all(
        self, jobs: Sequence[Job], at_once: int, parent: ParentRun
    ) -> tuple[list[Result], list[dict[str, str]]]:
        """Give the results in the jobs' order, and the failures. If all fail, raise the first."""
        at_once = min(at_once or min(usable_cores(), _MOST_JOBS_BY_DEFAULT), len(jobs))
        waiting, failures = [job for job in jobs if not self._saved(job)], []
        done = len(jobs) - len(waiting)
        earlier = f" {done} are done already." if done else ""
        status(f"Starting {len(waiting)} runs, {at_once} at a time.{earlier}")
        with ChildProcesses(threads=max(1, usable_cores() // at_once)) as children:
            for job, outcome in self._side_by_side(waiting, at_once, children):
                done += 1
                if isinstance(outcome, Result):
                    parent.adopt(outcome.run_id, str(job))
                    self._save(outcome)
                    score = outcome.metrics[self._metric]
                    status(f"{done}/{len(jobs)} {job}: {describe_score(self._metric, score)}")
                else:
                    failures.append((job, outcome))
                    status(f"{done}/{len(jobs)} {job} failed: {outcome}")
        if len(failures) == len(jobs):
            raise failures[0][1]
        results = [result for job in jobs if (result := self._saved(job))]
        return results, [{"job": str(job), "error": str(error)} for job, error in failures]

    def _side_by_side(
        self, jobs: Sequence[Job], at_once: int, children: ChildProcesses
    ) -> Iterator[tuple[Job, Result | Exception]]:
        as_task = task(
            name="job", task_run_name="{job}", cache_policy=NO_CACHE, persist_result=False
        )
        job_task = as_task(self._run)
        queue = list(reversed(jobs))
        running: dict[PrefectFuture[Result], Job] = {}
        while queue or running:
            while queue and len(running) < at_once:
                job = queue.pop()
                running[job_task.submit(job, children)] = job
            finished = next(as_completed(list(running)))
            yield running.pop(finished), finished.result(raise_on_failure=False)

    def _run(self, job: Job, children: ChildProcesses) -> Result:
        facts = children.call(self._flow, self._arguments(job), self._path(job, "log"))
        evaluation = Evaluation(Path(facts["predictions"]).parent)
        truth = pq.read_table(evaluation.predictions, columns=["truth"])["truth"]
        return Result(
            job=job,
            run_id=facts["run_id"],
            metrics=facts["metrics"] | facts.get("rating_metrics", {}),
            cost=facts["cost"],
            resampled=pq.read_table(evaluation.resampled)[self._metric].to_pylist(),
            test_rows=value_digest(truth.to_pylist()),
        )

    def _saved(self, job: Job) -> Result | None:
        try:
            return Result(job, **json.loads(self._path(job, "json").read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def _save(self, result: Result) -> None:
        fields = {name: value for name, value in asdict(result).items() if name != "job"}
        write_atomically(self._path(result.job, "json"), json.dumps(fields))

    def _path(self, job: Job, ending: str) -> Path:
        return self._folder / f"{job.model}-{value_digest(asdict(job))[:12]}.{ending}"
