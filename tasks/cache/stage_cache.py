"""The runner that makes each step a Prefect task: it is found in the store, or runs for a reason.

Prefect's own cache could not notice a damaged file. So ours decides, and each task tells Prefect by
the state that it returns.
"""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Protocol
from uuid import UUID

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.runtime import task_run
from prefect.states import Completed

from lgda.tasks.cache.history import History
from lgda.tasks.cache.store import Output, Store
from lgda.tasks.runtime.prefect_server import wait_until_recorded
from lgda.tasks.runtime.workspace import STATES, Workspace
from lgda_core.artifacts import Artifact
from lgda_core.console import showing_progress, status, warn
from lgda_core.pipeline.keys import StageKey
from lgda_core.pipeline.runner import Draft, Runner, Step
from lgda_core.progress import Check, Progress
from lgda_core.settings.schema import STAGES
from lgda_core.stage_reports import Report
from lgda_core.training.members.table import MEMBER_BY_NAME
from lgda_core.vectors.kept_states import keeping_states


@dataclass(frozen=True)
class Outcome:
    artifact: Artifact[Report]
    reason: str  # Why the stage ran. Empty if it was cached.
    seconds: float

    @property
    def status(self) -> Literal["ran", "cached"]:
        return "ran" if self.reason else "cached"


class Watcher(Protocol):
    """Is told about each stage and member, from any thread. Its methods must return at once."""

    def began(self, stage: str) -> None:
        """Called only for a stage that is not cached."""

    def advanced(self, stage: str, done: int, total: int, note: str, check: Check | None) -> None:
        """Called with each report of the stage's progress."""

    def ended(self, stage: str, outcome: Outcome) -> None: ...


class StageCache(Runner):
    def __init__(
        self,
        workspace: Workspace,
        experiment: str,
        redo: Collection[str],
        watchers: Sequence[Watcher] = (),
    ) -> None:
        super().__init__(workspace.root / STATES)
        self._watchers = watchers
        self.store = Store(workspace)
        self.experiment = experiment
        self.outcomes: dict[str, Outcome] = {}
        self.redo = {*redo, *MEMBER_BY_NAME} if "train" in redo else redo
        self._history = History(workspace, experiment)
        self._last_task_run: UUID | None = None

    def run(self, step: Step[Output]) -> Output:
        return self._as_task(step.key, partial(self._find_or_compute, step))

    def has(self, key: StageKey) -> bool:
        with self.store.lock(key.name):
            return key.stage not in self.redo and bool(self.store.find(Artifact, key.name))

    def close(self) -> None:
        super().close()
        if self._last_task_run:
            wait_until_recorded(self._last_task_run)

    def _as_task(self, key: StageKey, obtain: Callable[[], tuple[Output, str]]) -> Output:
        """`obtain` gives the artifact, and why it had to be computed."""

        @task(name=key.stage, task_run_name=key.stage, cache_policy=NO_CACHE, persist_result=False)
        def stage() -> Any:
            started = time.perf_counter()
            try:
                artifact, reason = obtain()
            finally:
                self._last_task_run = UUID(task_run.id)  # Set last, as train outlasts its members.
            self._record(key, Outcome(artifact, reason, time.perf_counter() - started))
            return Completed(
                name="Completed" if reason else "Cached", message=reason, data=artifact
            )

        return stage().result()

    def _find_or_compute(self, step: Step[Output]) -> tuple[Output, str]:
        key = step.key
        with self.store.lock(key.name):
            if key.stage not in self.redo and (found := self.store.find(step.kind, key.name)):
                return found, ""
            reason, began = self._explain_miss(key), time.perf_counter()
            with (
                self.store.drafting(step.kind, key.name) as (out, scratch),
                self._watching(key.stage) as progress,
                keeping_states(self.states),
            ):
                report = step.fill(Draft(out, scratch, progress, partial(self._previous, step)))
            return self.store.publish(key, out, report, time.perf_counter() - began), reason

    def _previous(self, step: Step[Output]) -> Output | None:
        key, last = step.key, self._history.previous(step.key)
        if not last or key.stage in self.redo or last.name == key.name:
            return None
        is_alike = replace(last, inputs=key.inputs).name == key.name
        return self.store.find_here(step.kind, last.name) if is_alike else None

    @contextmanager
    def _watching(self, stage: str) -> Iterator[Progress]:
        for watcher in self._watchers:
            watcher.began(stage)
        listeners = [partial(watcher.advanced, stage) for watcher in self._watchers]
        with showing_progress(stage, listeners) as progress:
            yield progress

    def _explain_miss(self, key: StageKey) -> str:
        if key.stage in self.redo:
            return "asked to redo it"
        if self.store.folder(key.name).exists():
            return "its files were damaged"
        if self.store.was_cut_short(key.name):
            return "a time limit cut the last run short"
        return self._history.explain_miss(key)

    def _record(self, key: StageKey, outcome: Outcome) -> None:
        self._history.remember(key)
        self.outcomes[key.stage] = outcome
        for watcher in self._watchers:
            watcher.ended(key.stage, outcome)
        artifact, logger = outcome.artifact, get_run_logger()
        line = "cached"
        if outcome.reason:
            line = f"ran in {outcome.seconds:.1f} s: {outcome.reason}{artifact.work_saved()}"
        status(f"{key.stage:<9} {line}")
        logger.info(line)
        # The train stage repeats its members' warnings, also when it is cached.
        if key.stage in STAGES:
            for warning in artifact.report.get("warnings", []):
                warn(warning)
                logger.warning(warning)
