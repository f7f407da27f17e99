"""Our stages, as tasks in a Prefect flow of your own. docs/api.md has an example."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

from prefect.runtime import flow_run

from lgda.options import Options, flow_arguments
from lgda.tasks.cache.sources import deleting_copies
from lgda.tasks.runtime.liveness import alive
from lgda.tasks.runtime.workspace import Workspace
from lgda.tasks.stages import prepare
from lgda.tasks.stages.evaluate import evaluate, report
from lgda.tasks.stages.request import check_request
from lgda.tasks.stages.run import Run
from lgda.tasks.stages.train import train
from lgda.tasks.tracking.live_run import LiveRun
from lgda_core.artifacts import Descriptions, Splits, TrainedModel, Words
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
        opened = Workspace(given["workspace"])
        with (
            alive(opened),
            LiveRun(opened, given["experiment"] or request.data_set) as live,
            Run(request, opened, live.experiment, live) as run,
        ):
            stages = Stages(run)
            yield stages
            stages.run_id = live.log(run.so_far(stages._plan))


class Stages:
    """Each method runs the tasks that it still lacks, and gives the run's facts so far."""

    def __init__(self, run: Run) -> None:
        self.run_id: str | None = None  # MLflow's, once the run is logged.
        self._run = run
        self._data = prepare.read(run)
        self._plan = run.plan(self._data)

    def split(self) -> dict[str, Any]:
        """Run `tokenize` and `filter`."""
        return self._facts_after(self._splits)

    def describe(self) -> dict[str, Any]:
        """Run `embed` and `describe`."""
        return self._facts_after(self._descriptions)

    def train(self) -> dict[str, Any]:
        return self._facts_after(self._model)

    def evaluate(self) -> dict[str, Any]:
        """Run `evaluate`, and draw the report."""
        run, data, model = self._run, self._data, self._model
        evaluation = evaluate(run, data, self._splits, model) if data.is_labelled else None
        return self._facts_after(report(run, self._plan, model, evaluation))

    @cached_property
    def _splits(self) -> Splits:
        tokens = prepare.tokenize(self._run, self._plan, self._data)
        splits = prepare.filter(self._run, self._plan, self._data, tokens)
        self._plan.adjust_to_splits(self._data, splits)
        return splits

    @cached_property
    def _words(self) -> Words:
        return prepare.embed(self._run, self._plan, self._splits)

    @cached_property
    def _descriptions(self) -> Descriptions:
        return prepare.describe(self._run, self._plan, self._data, self._splits, self._words)

    @cached_property
    def _model(self) -> TrainedModel:
        inputs = self._plan.training_data(self._data, self._splits, self._words, self._descriptions)
        return train(self._run.members, inputs)

    def _facts_after(self, artifact: object) -> dict[str, Any]:
        return self._run.so_far(self._plan).facts("")
