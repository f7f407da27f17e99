"""Each member of a model is a task with an artifact of its own.

So a new seed keeps the linear model, and a new objective keeps every member.
"""

import os
import shutil
from contextlib import ExitStack
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any

import psutil
from prefect import State, task
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture

from lgda.tasks.cache.keys import StageKey, pick, stage_key
from lgda.tasks.cache.stage_cache import StageCache
from lgda.tasks.runtime.pools import pool_of
from lgda_core.artifacts import TrainedMember, Words
from lgda_core.deadline import NO_DEADLINE, Deadline, OutOfTimeError
from lgda_core.digests import file_digest, value_digest
from lgda_core.errors import RunError
from lgda_core.machine import peak_memory_mb, usable_cores
from lgda_core.models.names import is_calibrated, needs_summaries
from lgda_core.progress import Check
from lgda_core.training.costs import Costs
from lgda_core.training.data import TrainingData
from lgda_core.training.members.table import BASELINE, MemberKind, members_of
from lgda_core.vectors.encoders import encoder_digest

ENCODERS = ("encoder.name", "auto.sentence_encoder")  # They count by their contents.
_BYTES_FOR_TWO = 2 * 2**30
# A larger baseline takes half a gigabyte, and little time beside a network's from the beginning.
_MOST_TOKENS_SIDE_BY_SIDE = 10_000_000
# A member that cannot stop by itself is stopped this long after its deadline.
_GRACE_SECONDS = 2


class Members:
    """Trains one run's members. The baseline uses one thread, and so runs beside other work."""

    def __init__(self, cache: StageCache, device: str, deadline: Deadline = NO_DEADLINE) -> None:
        self.cache, self.device, self._deadline = cache, device, deadline
        self._baseline: PrefectFuture[TrainedMember] | None = None
        self._baseline_key = ""
        self._is_closed = Event()
        self._scratch = ExitStack()

    def close(self) -> None:
        """Stop the baseline, if the run ended without it."""
        self._is_closed.set()
        if self._baseline:
            self._baseline.wait()
        self._scratch.close()

    def give_head_start(self, data: TrainingData) -> None:
        """Start the baseline on a draft of `data.words`, which has only its vocabulary so far."""
        if pool_of(self.device) or data.heap or not _can_run_two():
            return
        words = Words(Path(self._scratch.enter_context(TemporaryDirectory())))
        shutil.copy(data.words.vocabulary, words.vocabulary)
        words = replace(words, digests={words.vocabulary.name: file_digest(words.vocabulary)})
        self._start_baseline(replace(data, words=words))

    def _start_baseline(self, data: TrainingData, teacher: TrainedMember | None = None) -> None:
        if self._baseline or BASELINE not in members_of(data.settings):
            return
        # Two threads must not import one library at once, and torch's optimisers import this late.
        _ = BASELINE.fit, import_module("torch._dynamo")
        deadline = self._deadline.reserving(Costs(data.dataset, data.splits).of_finishing([]))
        key = _key_of(BASELINE, data, teacher)
        self._baseline = self._as_task(BASELINE).submit(BASELINE, key, data, deadline, teacher)
        self._baseline_key = key.name
        if not _can_run_two():
            self._baseline.wait()

    def train(self, data: TrainingData) -> tuple[dict[str, TrainedMember], list[MemberKind]]:
        """Give the trained members by name, and those for which there was no time."""
        kinds = members_of(data.settings)
        trained: dict[MemberKind, TrainedMember] = {}
        left_out: list[MemberKind] = []
        teacher = None
        for kind in sorted(kinds, key=lambda kind: not kind.teaches):
            if not (kind.teaches and data.heap):
                self._start_baseline(data, teacher)
            if kind is BASELINE:
                continue
            try:
                trained[kind] = self._train_in_time(kind, data, teacher, list(trained))
                teacher = trained[kind] if kind.teaches and data.heap else teacher
            except OutOfTimeError:
                if len(kinds) == 1:
                    raise
                left_out.append(kind)
        if self._baseline:
            trained[BASELINE] = self._baseline.result()
        return {kind.name: trained[kind] for kind in kinds if kind in trained}, left_out

    def _train_in_time(
        self,
        kind: MemberKind,
        data: TrainingData,
        teacher: TrainedMember | None,
        earlier: list[MemberKind],
    ) -> TrainedMember:
        from lgda_core.models.hardware import choose_device

        costs = Costs(data.dataset, data.splits, has_gpu=choose_device(self.device).type == "cuda")
        deadline = self._deadline.reserving(costs.of_finishing([*earlier, kind]))
        if kind.teaches and data.heap:
            deadline = deadline.share(0.8)  # The baseline has yet to come.
        if "word vectors" in kind.inputs and not data.words.vectors.exists():
            raise OutOfTimeError("--time-limit is too short to train word vectors. Give it more.")
        is_update = data.words.warm_start.exists()
        # A network that starts from the champion's has earned its place.
        is_on_trial = kind.adds_to_baseline and not is_update
        key = _key_of(kind, data, teacher, self._baseline_key if is_on_trial else "")
        if not self.cache.has(key):
            is_large = costs.training_tokens > _MOST_TOKENS_SIDE_BY_SIDE
            if self._baseline and is_large and not is_update:
                self._baseline.wait()
            deadline.require(costs.of_least_training(kind))
        return self._as_task(kind)(kind, key, data, deadline, teacher).result()

    def _as_task(self, kind: MemberKind) -> Any:
        name = kind.name
        as_task = task(name=name, task_run_name=name, cache_policy=NO_CACHE, persist_result=False)
        return as_task(self._fit)

    def _fit(
        self,
        kind: MemberKind,
        key: StageKey,
        data: TrainingData,
        deadline: Deadline,
        teacher: TrainedMember | None,
    ) -> State[TrainedMember]:
        cache = self.cache
        with cache.entry(TrainedMember, key) as draft:
            if draft:
                from lgda.tasks.stages.torchrun import call_other_ranks
                from lgda_core.models.hardware import choose_device
                from lgda_core.training.cross_validation import fit_with_folds
                from lgda_core.training.job import FitJob

                def progress(done: int, total: int, note: str, check: Check | None = None) -> None:
                    if self._is_closed.is_set():
                        raise RunError("It was stopped with the rest of the run.")
                    if kind is not BASELINE and done < total:
                        deadline.require(-_GRACE_SECONDS)
                    draft.progress(done, total, note, check)

                device = choose_device(self.device)
                together = call_other_ranks(kind, data, device, cache.store)
                job = FitJob(data, device, draft.out, draft.scratch, progress, together)
                job = replace(job, teacher=teacher, previous=cache.previous(TrainedMember, key))
                if self._baseline and BASELINE.title in key.inputs:
                    job = replace(job, baseline=self._baseline.result)
                report = fit_with_folds(kind.fit, replace(job, deadline=deadline))
                report["peak_memory_mb"] = peak_memory_mb()
                draft.report = report
        return cache.result(key)


def _can_run_two() -> bool:
    has_cores = usable_cores() > 1 and os.environ.get("OMP_NUM_THREADS") != "1"
    return has_cores and psutil.virtual_memory().available > _BYTES_FOR_TWO


def _key_of(
    kind: MemberKind, data: TrainingData, teacher: TrainedMember | None, baseline_key: str = ""
) -> StageKey:
    inputs = inputs_of(kind, data)
    if teacher and "a teacher's guesses" in kind.inputs:
        inputs["the teacher"] = teacher.digest()
    if baseline_key:
        inputs[BASELINE.title] = baseline_key
    unused = list(ENCODERS)
    if is_calibrated(data.settings.model.name):
        unused += ["train.optimize", "train.decision"]  # These apply only after the blend.
    return stage_key(kind.name, pick(data.settings, *kind.settings, without=unused), inputs)


def inputs_of(kind: MemberKind, data: TrainingData) -> dict[str, str]:
    inputs = {
        "training texts": data.train.tokens_digest(),
        "labels": value_digest(data.train.labels),
        "validation texts": data.validation.tokens_digest(),
        "validation labels": value_digest(data.validation.labels),
    }
    if data.fold_count:
        inputs["the folds"] = value_digest(data.folds.tolist())
    if "listed" in data.dataset.report:
        inputs["the label list"] = value_digest(list(data.label_counts))
    for name in kind.inputs:
        match name:
            case "vocabulary":
                inputs[name] = data.words.digest(data.words.vocabulary)
            case "word vectors":
                inputs[name] = data.words.digest()
            case "descriptions":
                inputs[name] = data.descriptions.digest(data.descriptions.table)
            case "texts as typed":
                inputs[name] = data.train.texts_digest() + data.validation.texts_digest()
            case "the encoder":
                assert data.encoder
                inputs[name] = encoder_digest(data.encoder)
            case "the sentence encoder":
                assert data.sentence_encoder
                inputs[name] = encoder_digest(data.sentence_encoder)
            case "the labels' words":
                inputs[name] = value_digest(data.label_texts())
            case "unlabelled texts" if data.heap:
                inputs[name] = data.heap.tokens_digest()
    if needs_summaries(data.settings.model.name):
        inputs["summaries"] = data.train.texts_digest(data.dataset.summaries)
    return inputs
