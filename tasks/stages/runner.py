"""The Prefect runner, with what lets other processes and machines train."""

from typing import TYPE_CHECKING

from lgda.tasks.cache.stage_cache import StageCache
from lgda.tasks.runtime.pools import run_on_pool
from lgda.tasks.stages.remote import send_data
from lgda_core.artifacts import TrainedModel
from lgda_core.errors import RunError
from lgda_core.pipeline.runner import Step
from lgda_core.training.data import TrainingData
from lgda_core.training.members.table import MemberKind

if TYPE_CHECKING:
    import torch


class PrefectRunner(StageCache):
    pool: str | None = None  # The work pool that trains, if not this machine.

    def train(self, step: Step[TrainedModel], data: TrainingData) -> TrainedModel:
        if not (pool := self.pool) or self.has(step.key):
            return self.run(step)

        def train_on_pool() -> tuple[TrainedModel, str]:
            reason, name = self._explain_miss(step.key), step.key.name
            order = {"materials": send_data(data, self.store), "data_set": self.experiment}
            with self._watching("train"):  # Without the lock, as the worker may be on this machine.
                run_on_pool(pool, order | {"redo": "train" in self.redo})
            with self.store.lock(name):
                if model := self.store.pull(TrainedModel, name):
                    return model, reason
            raise RunError(
                f"The worker finished, but its model ({name}) is not in the shared store. Check "
                "that it has this machine's store, version of lgda, tokenizer and encoder."
            )

        return self._as_task(step.key, train_on_pool)

    def call_other_ranks(
        self, kind: MemberKind, data: TrainingData, device: "torch.device"
    ) -> bool:
        from lgda.tasks.stages.torchrun import call_other_ranks

        return call_other_ranks(kind, data, device, self.store)
