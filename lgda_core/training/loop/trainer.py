"""The one trainer, for every network: steps, validations, early stopping and checkpoints."""

import copy
import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import nn

from lgda_core.deadline import NO_DEADLINE, Deadline, OutOfTimeError
from lgda_core.errors import RunError
from lgda_core.models.encoded_texts import EncodedTexts
from lgda_core.models.networks.base import Network
from lgda_core.plan.network import count_epochs
from lgda_core.progress import Progress, no_progress
from lgda_core.settings.schema import TrainSettings
from lgda_core.training.job import FitJob
from lgda_core.training.loop.batches import Targets, plan_epoch
from lgda_core.training.loop.checkpoint import Checkpoint
from lgda_core.training.loop.cuda_graphs import GraphedStep
from lgda_core.training.loop.distributed import copy_from_leader, from_leader, start_from_leader
from lgda_core.training.loop.state import TrainingState
from lgda_core.training.loop.step import Step
from lgda_core.training.loop.validator import Validator

# Progress and checkpoints come between chunks. A GPU must not be waited for at every step.
_STEPS_IN_CHUNK = {"cpu": 1, "cuda": 50}
_SECONDS_BETWEEN_CHECKPOINTS = 60
# Updating the moving average reads every weight, so it is not done at each step.
_STEPS_BETWEEN_AVERAGES = 4
# The moving average of the weights spans about this share of the steps so far.
_AVERAGE_REACH = 0.2
# Fine-tuning warms up over this share of the steps, and then decays linearly to 0.
_WARM_UP = 0.1
# A network that a time limit stops sooner is not worth keeping.
_FEWEST_STEPS_OF_USE = 10
_STEPS_BETWEEN_SWEEPS = 100


class Trainer:
    def __init__(
        self,
        network: Network,
        texts: EncodedTexts,
        validation: EncodedTexts,
        settings: TrainSettings,
        job: FitJob,
        before_validation: Callable[[Network], None] | None = None,
        summaries: EncodedTexts | None = None,
        rows: np.ndarray | None = None,
    ) -> None:
        """With `rows`, it trains on only these of the training rows."""
        labelling = job.data.train.labels
        if rows is not None:
            texts, labelling = texts.take(rows), [labelling[row] for row in rows.tolist()]
            summaries = summaries and summaries.take(rows)
        if job.first_fold:
            settings = replace(settings, epochs=math.ceil(job.first_fold["best"]["epoch"]))
        self.network = network.to(texts.device)
        self._validated = copy.deepcopy(network) if settings.average else network
        self.best_network = copy.deepcopy(network).eval()
        self._best_logits: np.ndarray | None = None
        self.texts = texts
        self.targets = Targets(labelling, list(job.data.label_counts), job.device, summaries)
        self.validator = Validator(validation, job, before_validation)
        self._settings = settings
        self._step = Step(network, texts, self.targets, settings, job.is_distributed)
        # A captured graph would hold one process's step alone.
        is_graphed = texts.device.type == "cuda" and not job.is_distributed
        self._take_step = GraphedStep(self._step) if is_graphed else self._step

        networks = nn.ModuleList([network, self.best_network, self._validated])
        path = job.scratch / "checkpoint.pt"
        self._checkpoint = Checkpoint(path, networks, self._step.optimizer, texts.device)
        if job.is_distributed:
            copy_from_leader(path)
        self.state = self._checkpoint.restore() or TrainingState(
            settings.learning_rate,
            by_loss=self.validator.is_calibrated,
            keeps_last=bool(job.first_fold),
        )
        if job.is_distributed:
            start_from_leader(network)
        self.resumed_at = self.state.steps
        self._saved_at = time.monotonic()
        self._steps_in_epoch = math.ceil(len(texts) / settings.batch_size)
        self.is_cut_short = False
        self._epochs = count_epochs(settings, int(texts.lengths.sum()))
        self.rate_setting = f"{'encoder' if network.is_pretrained else 'train'}.learning_rate"

    def bytes_in_step(self) -> int:
        tokens = round(self.texts.lengths.mean())
        return self._settings.batch_size * self.network.bytes_per_text(tokens)

    def fit(self, progress: Progress = no_progress, deadline: Deadline = NO_DEADLINE) -> None:
        """Train until the validations stop gaining. The result is in best_network."""
        settings, state, epochs = self._settings, self.state, self._epochs
        for epoch in range(state.steps // self._steps_in_epoch, epochs):
            batches = plan_epoch(self.texts.lengths, settings.batch_size, settings.seed, epoch)
            check_count = math.ceil(len(batches) / settings.validate_every)
            for check in range(1, check_count + 1):
                end = len(batches) * check // check_count
                while (start := state.steps - epoch * len(batches)) < end:
                    if state.should_stop(settings.patience):
                        return
                    if (seconds := self._seconds_for_steps(deadline)) < 0:
                        self._cut_short()
                        return
                    stop = min(start + _STEPS_IN_CHUNK[self.texts.device.type], end)
                    self.take_steps(batches[start:stop])
                    self._after_chunk(validate=stop == end)
                    latest = state.checks[-1] if stop == end and not state.diverged else None
                    expected = state.expected_steps(len(batches) / check_count, settings.patience)
                    in_time = state.steps * (1 + seconds / state.seconds_in_steps)
                    end_step = min(expected, epochs * len(batches), in_time)
                    total = max(state.steps + 1, round(end_step))
                    progress(state.steps, total, f"epoch {epoch + 1}", latest)

    def validation_logits(self) -> np.ndarray:
        """Give the best network's. A resumed run may not have scored it yet."""
        if self._best_logits is None:
            return self.best_network.score_texts(self.validator.texts)
        return self._best_logits

    def take_steps(self, batches: list[np.ndarray]) -> None:
        """Train on these batches, and wait for the device only at the end."""
        started, state = time.perf_counter(), self.state
        self.network.train()
        self._step.loss_sum.zero_()
        all_rows = np.concatenate(batches)
        on_device = torch.from_numpy(all_rows).to(self.texts.device)
        for batch, rows in zip(batches, on_device.split(list(map(len, batches))), strict=True):
            self._step.set_learning_rate(state.learning_rate * self._share_of_rate())
            self._take_step(rows, int(self.texts.lengths[batch].max()))
            state.steps += 1
            if self._settings.average and state.steps % _STEPS_BETWEEN_AVERAGES == 0:
                self._update_average()
            if state.steps % _STEPS_BETWEEN_SWEEPS == 0:
                self._step.drop_faded_momentum()
        state.loss_sum += self._step.loss_sum.item()
        state.loss_rows += len(all_rows)
        state.tokens += int(self.texts.lengths[all_rows].sum())
        state.seconds_in_steps += time.perf_counter() - started

    def _seconds_for_steps(self, deadline: Deadline) -> float:
        """Time is kept to score the validation rows and as many test rows, each twice as fast."""
        seconds_a_token = self.state.seconds_in_steps / max(1, self.state.tokens)
        closing = seconds_a_token * self.validator.texts.lengths.sum()
        return float(deadline.seconds_left() - closing)

    def _cut_short(self) -> None:
        """The checkpoint comes first, so that a later run goes on as if there had been no stop."""
        self._checkpoint.save(self.state)
        if self.state.steps < _FEWEST_STEPS_OF_USE and not self.state.checks:
            raise OutOfTimeError("--time-limit is too short to train this model. Give it more.")
        if self.state.loss_rows:
            self._validate()
        self.is_cut_short = True

    def _share_of_rate(self) -> float:
        if not self.network.is_pretrained:
            return min(1.0, (self.state.steps + 1) / max(1, self._settings.warm_up))
        done = (self.state.steps + 0.5) / (self._epochs * self._steps_in_epoch)
        return min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))

    @torch.no_grad()
    def _update_average(self) -> None:
        weight = min(1.0, _STEPS_BETWEEN_AVERAGES / (_AVERAGE_REACH * self.state.steps))
        pairs = zip(self._validated.parameters(), self.network.parameters(), strict=True)
        for averaged, current in pairs:
            averaged.lerp_(current, weight)

    def _after_chunk(self, *, validate: bool) -> None:
        if not math.isfinite(self.state.loss_sum):
            self._stop_diverged()
        elif validate:
            self._validate()
        if validate or time.monotonic() - self._saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
            self._checkpoint.save(self.state)
            self._saved_at = time.monotonic()

    def _validate(self) -> None:
        state = self.state
        if self._settings.average and state.steps < _STEPS_BETWEEN_AVERAGES:
            self._update_average()
        # Measuring the gain waits for the baseline to finish, so it is not done before it matters.
        validate = partial(self.validator, self._validated.eval(), with_gain=state.can_be_judged())
        figures = from_leader(validate) if self._step.is_distributed else validate()
        if not math.isfinite(figures["loss"]):
            self._stop_diverged()
            return
        check = {
            "step": state.steps,
            "epoch": state.steps / self._steps_in_epoch,
            "learning_rate": state.learning_rate,
            "training_loss": state.take_training_loss(),
            **figures,
        }
        state.checks.append(check)
        if state.best() is check:
            self.best_network.load_state_dict(self._validated.state_dict())
            self._best_logits = self.validator.latest_logits
        if state.loss_has_stalled():
            state.learning_rate /= 2

    def _stop_diverged(self) -> None:
        """The loss is no longer a number: keep the best weights so far, if there are any."""
        if not self.state.checks:
            raise RunError(
                f"The loss became NaN within {self.state.steps} steps. Lower {self.rate_setting} "
                f"(it is {self._settings.learning_rate:g}), or set train.precision=float32."
            )
        self.state.diverged = True
