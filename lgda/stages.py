"""Our stages, as tasks in a Prefect flow of your own. docs/api.md has an example."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Unpack

from prefect.runtime import flow_run

from lgda.options import Options, flow_arguments
from lgda.results import StagesResult
from lgda.tasks.cache.sources import deleting_copies
from lgda.tasks.runtime.workspace import Workspace
from lgda.tasks.stages.request import check_request
from lgda.tasks.stages.run import Run, logged_run
from lgda.tasks.tracking.naming import Naming
from lgda_core.errors import InputError

__all__ = ["open_run"]


@contextmanager
def open_run(data: str | Path, **options: Unpack[Options]) -> Iterator["Stages"]:
    """Read the data and open a run in MLflow, which is logged in full when the block ends.

    The options are those of `lgda.run`, with files given by their paths.
    """
    if not flow_run.id:
        raise InputError("Call open_run inside a Prefect flow. Outside one, use lgda.run.")
    given = flow_arguments(options)
    with deleting_copies():
        request = check_request(str(data), given["recipe"], given["settings"], given["device"])
        opened, naming = Workspace(given["workspace"]), Naming(given["run_name"], given["tags"])
        with logged_run(request, opened, given["experiment"], naming) as (run, live):
            run.read()
            stages = Stages(run)
            yield stages
            stages.run_id = live.log(run.so_far())


class Stages:
    """Each method runs the tasks that it still lacks, and gives the run's facts so far."""

    def __init__(self, run: Run) -> None:
        self.run_id: str | None = None  # MLflow's, once the run is logged.
        self._run = run

    def split(self) -> StagesResult:
        """Run `tokenize` and `filter`."""
        return self._facts_after(self._run.filter)

    def describe(self) -> StagesResult:
        """Run `embed` and `describe`."""
        return self._facts_after(self._run.describe)

    def train(self) -> StagesResult:
        return self._facts_after(self._run.train)

    def evaluate(self) -> StagesResult:
        """Run `evaluate`, and draw the report."""
        return self._facts_after(self._run.report)

    def _facts_after(self, stage: Callable[[], object]) -> StagesResult:
        stage()
        return self._run.so_far().facts("")
