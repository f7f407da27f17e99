"""A runner turns a step into its artifact. This file's calls it, and Prefect's also caches it."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Generic, TypeVar

import psutil

from lgda_core.artifacts import Artifact, TrainedModel
from lgda_core.digests import folder_digests
from lgda_core.machine import usable_cores
from lgda_core.pipeline.keys import StageKey
from lgda_core.progress import Progress, no_progress
from lgda_core.stage_reports import Report
from lgda_core.training.data import TrainingData
from lgda_core.training.members.table import MemberKind
from lgda_core.vectors.kept_states import keeping_states

if TYPE_CHECKING:
    import torch

Output = TypeVar("Output", bound=Artifact[Report])

_BYTES_FOR_TWO_STEPS = 2 * 2**30


@dataclass(frozen=True)
class Draft(Generic[Output]):
    """What a step is given to work with."""

    out: Output
    scratch: Path  # It outlives a killed run.
    progress: Progress = no_progress
    # Gives the step's last artifact on this data, if that had the same settings.
    previous: Callable[[], Output | None] = lambda: None


@dataclass(frozen=True)
class Step(Generic[Output]):
    """A stage, or the training of one member, with its inputs bound."""

    kind: type[Output]
    key: StageKey
    fill: Callable[[Draft[Output]], Report]  # Writes the artifact's files.


class Runner:
    def __init__(self, states: Path) -> None:
        self.states = states  # The folder in which frozen encoders' states are kept.
        self.closed = Event()
        self._background = ThreadPoolExecutor(1)

    def run(self, step: Step[Output]) -> Output:
        raise NotImplementedError

    def has(self, key: StageKey) -> bool:
        """Tell whether this step would be a cache hit."""
        return False

    def start(self, step: Step[Output]) -> Future[Output]:
        """Run a step beside the caller's work. On a machine with no room for both, wait for it."""
        future = self._background.submit(copy_context().run, self.run, step)
        if not has_room_for_two():
            future.result()
        return future

    def train(self, step: Step[TrainedModel], data: TrainingData) -> TrainedModel:
        """A runner with other machines may train on one of those."""
        return self.run(step)

    def call_other_ranks(
        self, kind: MemberKind, data: TrainingData, device: "torch.device"
    ) -> bool:
        """Have any other processes join in training this member. Tell whether there are any."""
        return False

    def close(self) -> None:
        """Stop what was started and is no longer wanted."""
        self.closed.set()
        self._background.shutdown()


class DirectRunner(Runner):
    """Runs every step, into a folder. It needs neither a workspace nor a server."""

    def __init__(self, folder: Path, states: Path | None = None) -> None:
        super().__init__(states or folder / "states")
        self._folder = folder

    def run(self, step: Step[Output]) -> Output:
        out, scratch = self._folder / step.key.stage, self._folder / "scratch" / step.key.stage
        out.mkdir(parents=True)
        scratch.mkdir(parents=True)
        with keeping_states(self.states):
            report = step.fill(Draft(step.kind(out), scratch))
        return step.kind(out, folder_digests(out), report)


def has_room_for_two() -> bool:
    has_cores = usable_cores() > 1 and os.environ.get("OMP_NUM_THREADS") != "1"
    return has_cores and psutil.virtual_memory().available > _BYTES_FOR_TWO_STEPS
