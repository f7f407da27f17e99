"""A run: the pipeline with Prefect's runner, and what MLflow and the report are told of it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Self

from lgda.tasks.cache.stage_cache import Watcher
from lgda.tasks.runtime.liveness import alive
from lgda.tasks.runtime.workspace import LATEST_MODEL, Workspace, write_atomically
from lgda.tasks.stages.request import Request
from lgda.tasks.stages.runner import PrefectRunner
from lgda.tasks.tracking.finished_run import FinishedRun
from lgda.tasks.tracking.live_run import LiveRun
from lgda.tasks.tracking.naming import Naming
from lgda.tasks.tracking.stage_artifacts import StageArtifacts
from lgda_core.artifacts import Dataset, ReportPage, TrainedModel
from lgda_core.dataset.source import data_set_name
from lgda_core.digests import value_digest
from lgda_core.evaluation.reports.about import RunFacts
from lgda_core.pipeline import steps
from lgda_core.pipeline.keys import stage_key
from lgda_core.pipeline.pipeline import Pipeline
from lgda_core.pipeline.runner import Draft, Step
from lgda_core.stage_reports import Report


@contextmanager
def logged_run(
    request: Request, workspace: Workspace, experiment: str | None, naming: Naming
) -> Iterator[tuple["Run", LiveRun]]:
    with (
        alive(workspace),
        LiveRun(workspace, experiment or request.data_set, naming) as live,
        Run(request, workspace, live.experiment, live) as run,
    ):
        yield run, live


class Run(Pipeline):
    runner: PrefectRunner

    def __init__(
        self, request: Request, workspace: Workspace, experiment: str, live: LiveRun | None = None
    ) -> None:
        """`live` is the run's entry in MLflow, if it has one."""
        self._source, self._live, self._started = request.source, live, time.time()
        self._shown = StageArtifacts(live.address) if live else StageArtifacts()
        watchers: list[Watcher] = [self._shown, live] if live else [self._shown]
        runner = PrefectRunner(workspace, experiment, request.redo, watchers)
        runner.pool = request.pool
        reading = steps.read(request.source, request.reading, request.unlabelled)
        super().__init__(request, runner, reading)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.runner.close()
        self._shown.close()

    def read(self) -> Dataset:
        data = super().read()
        if self._live:
            self._live.so_far = self.so_far
        return data

    def train(self) -> TrainedModel:
        trained, root = super().train(), self.runner.store.workspace.root
        if self._live:  # An audit's model is not the user's.
            write_atomically(root / LATEST_MODEL, trained.model.relative_to(root).as_posix())
        return trained

    def so_far(self) -> FinishedRun:
        experiment, outcomes = self.runner.experiment, dict(self.runner.outcomes)
        about = self._started, self.request.until, self.warnings
        return FinishedRun(experiment, self._source, self.plan, outcomes, *about)

    def report(self) -> ReportPage:
        """Draw the run's page, which is cached like a stage."""
        evaluation, model, data = self.evaluate(), self.train(), self.read()
        done, scores = self.so_far(), evaluation.report if evaluation else None
        reports = data.report, self.filter().report, model.report, scores
        facts = RunFacts(data_set_name(done.source), done.name(), *reports, done.warnings())

        def fill(draft: Draft[ReportPage]) -> Report:
            from lgda_core.evaluation.reports.page import write_page
            from lgda_core.evaluation.reports.run_report import run_report
            from lgda_core.evaluation.reports.unmeasured import unmeasured_report

            if evaluation:
                page = run_report(facts, model, evaluation, self.request.device)
            else:
                page = unmeasured_report(facts, model, data)
            write_page(draft.out.page, page)
            return {}

        shown = value_digest([asdict(facts), model.digests, (evaluation or data).digests])
        return self.runner.run(Step(ReportPage, stage_key("report", {}, {"the run": shown}), fill))
