"""The train stage. Each member is a step of its own, so a new seed keeps the linear model."""

from collections.abc import Collection
from concurrent.futures import Future
from functools import partial
from importlib import import_module

from lgda_core.artifacts import TrainedMember, TrainedModel
from lgda_core.deadline import Deadline, OutOfTimeError
from lgda_core.errors import RunError
from lgda_core.machine import has_gpu, peak_memory_mb
from lgda_core.pipeline.keys import member_key, train_key
from lgda_core.pipeline.runner import Draft, Runner, Step
from lgda_core.plan.costs import deadline_for_member, fits_beside_baseline, of_least_training
from lgda_core.progress import Check
from lgda_core.stage_reports import Report
from lgda_core.training.data import TrainingData
from lgda_core.training.members.table import (
    BASELINE,
    Input,
    MemberKind,
    keeps_shortlists,
    members_of,
    teacher_of,
)

# A member that cannot stop by itself is stopped this long after its deadline.
_GRACE_SECONDS = 2


def train_step(data: TrainingData, members: "Members") -> Step[TrainedModel]:
    """Train the members, and then blend and calibrate them."""

    def fill(draft: Draft[TrainedModel]) -> Report:
        from lgda_core.selection.assemble import assemble_model

        trained = members.train(data)
        return assemble_model(data, trained, draft.out, members.left_out)

    return Step(TrainedModel, train_key(data), fill)


class Members:
    """Starts each member once the inputs that its row in the table names are there."""

    def __init__(self, runner: Runner, device: str, deadline: Deadline) -> None:
        self._runner, self._device, self._deadline = runner, device, deadline
        self._started: dict[MemberKind, Future[TrainedMember]] = {}
        self._trained: dict[MemberKind, TrainedMember] = {}
        self.left_out: list[MemberKind] = []  # For lack of time.

    def start_ready(self, data: TrainingData, missing: Collection[Input] = ()) -> None:
        """Start the members that can run in the background, and read nothing of `missing`."""
        done = [*self._trained, *self.left_out]
        if (teacher := teacher_of(data)) and teacher not in done:
            missing = [*missing, "a teacher's guesses"]
        for kind in members_of(data.settings):
            is_ready = not set(kind.inputs) & set(missing)
            if kind.runs_in_background and is_ready and kind not in self._started:
                # Two threads must not import a library at once, and torch imports this one late.
                _ = kind.fit, import_module("torch._dynamo")
                self._started[kind] = self._runner.start(self._step(kind, data))

    def train(self, data: TrainingData) -> dict[str, TrainedMember]:
        kinds = members_of(data.settings)
        in_turn = [kind for kind in kinds if not kind.runs_in_background]
        self.start_ready(data)
        for kind in sorted(in_turn, key=lambda kind: (not kind.teaches, kind.adds_to_baseline)):
            try:
                self._trained[kind] = self._run_in_time(kind, data)
            except OutOfTimeError:
                if len(kinds) == 1:
                    raise
                self.left_out.append(kind)
            self.start_ready(data)
        return {kind.name: self._result(kind) for kind in kinds if kind not in self.left_out}

    def _result(self, kind: MemberKind) -> TrainedMember:
        return self._started[kind].result() if kind.runs_in_background else self._trained[kind]

    def _run_in_time(self, kind: MemberKind, data: TrainingData) -> TrainedMember:
        if "word vectors" in kind.inputs and not data.words.vectors.exists():
            raise OutOfTimeError("--time-limit is too short to train word vectors. Give it more.")
        step = self._step(kind, data)
        if not self._runner.has(step.key):
            if not fits_beside_baseline(data.size, is_update=data.words.warm_start.exists()):
                for job in self._started.values():
                    job.result()
            least = of_least_training(data.size, kind.name, on_gpu=has_gpu(self._device))
            self._deadline_of(kind, data).require(least)
        return self._runner.run(step)

    def _deadline_of(self, kind: MemberKind, data: TrainingData) -> Deadline:
        names = [each.name for each in (*self._trained, kind)]
        deadline = deadline_for_member(data.size, names, self._deadline, has_gpu(self._device))
        # The members that it teaches have yet to come.
        return deadline.share(0.8) if kind is teacher_of(data) else deadline

    def _step(self, kind: MemberKind, data: TrainingData) -> Step[TrainedMember]:
        teaching = teacher_of(data)
        teacher = self._trained.get(teaching) if teaching else None
        # A network that starts from the champion's has earned its place.
        is_on_trial = kind.adds_to_baseline and not data.words.warm_start.exists()
        rivals = [*self._started, *self._trained] if is_on_trial else []

        def fill(draft: Draft[TrainedMember]) -> Report:
            from lgda_core.models.hardware import choose_device
            from lgda_core.training.cross_validation import fit_with_folds
            from lgda_core.training.job import FitJob

            device, deadline = choose_device(self._device), self._deadline_of(kind, data)

            def progress(done: int, total: int, note: str, check: Check | None = None) -> None:
                if self._runner.closed.is_set():
                    raise RunError("It was stopped with the rest of the run.")
                if kind is not BASELINE and done < total:
                    deadline.require(-_GRACE_SECONDS)
                draft.progress(done, total, note, check)

            job = FitJob(
                data,
                device,
                draft.out,
                draft.scratch,
                progress,
                is_distributed=self._runner.call_other_ranks(kind, data, device),
                teacher=teacher,
                rivals={each.name: partial(self._result, each) for each in rivals},
                keeps_shortlists=keeps_shortlists(data),
                deadline=deadline,
            )
            report = fit_with_folds(kind.fit, job)
            report["peak_memory_mb"] = peak_memory_mb()
            return report

        return Step(TrainedMember, member_key(kind, data, teacher, rivals), fill)
