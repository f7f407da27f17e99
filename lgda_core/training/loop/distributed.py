"""Data-parallel training with DistributedDataParallel. The leader is rank 0.

Every process plans the same batches and takes its share of each, so a step is the step that one
process would take. The leader alone validates, and broadcasts the scores.
"""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed, nn
from torch.nn import functional
from torch.nn.parallel import DistributedDataParallel

from lgda_core.models.networks.base import Batch, Network

Value = TypeVar("Value")


def is_leader() -> bool:
    return distributed.get_rank() == 0


def from_leader(compute: Callable[[], Value]) -> Value:
    """Every process calls this. Only the leader computes, and all get its result."""
    box: list[Any] = [compute() if is_leader() else None]
    distributed.broadcast_object_list(box, device=torch.device("cpu"))
    return box[0]


def copy_from_leader(path: Path) -> None:
    contents = from_leader(lambda: path.read_bytes() if path.exists() else None)
    if contents and not is_leader():
        path.write_bytes(contents)


class _Loss(nn.Module):
    """DistributedDataParallel wants the whole loss from one call, and then one backward pass."""

    def __init__(self, network: Network, adversarial: float, bfloat16: bool) -> None:
        super().__init__()
        self.network = network
        self._adversarial = adversarial
        self._bfloat16 = bfloat16

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return the loss to optimise, and the loss without the adversarial term to report."""
        kind = batch.ids.device.type
        autocast = torch.autocast(kind, torch.bfloat16, self._bfloat16, cache_enabled=False)
        with autocast:
            if not self._adversarial:
                loss = self.network.batch_loss(batch)
                return loss, loss.detach()
            texts, labels = self.network.embed(batch.ids)
            loss = self.network.loss(texts.requires_grad_(), labels, batch)
        (gradient,) = torch.autograd.grad(loss, texts, retain_graph=True)
        direction = functional.normalize(gradient.flatten(1)).view_as(texts)
        with autocast:
            perturbed = self.network.loss(texts + self._adversarial * direction, labels, batch)
        return (loss + perturbed) / 2, loss.detach()


class DistributedGradients:
    def __init__(self, network: Network, adversarial: float, bfloat16: bool) -> None:
        self._loss = DistributedDataParallel(
            _Loss(network, adversarial, bfloat16),
            broadcast_buffers=False,
            find_unused_parameters=network.is_pretrained,
        )
        self._rank, self._processes = distributed.get_rank(), distributed.get_world_size()

    def accumulate(self, rows: Tensor, batches_of: Callable[[Tensor], Sequence[Batch]]) -> Tensor:
        """Accumulate the gradient of the whole batch's mean loss, and return the summed loss."""
        own = rows[self._rank :: self._processes]
        # A process with no row must still take part, so it takes one with a weight of 0.
        weight = float(len(own) > 0)
        batches = batches_of(own if len(own) else rows[:1])
        total = torch.zeros((), device=rows.device)
        for batch in batches:
            with nullcontext() if batch is batches[-1] else self._loss.no_sync():
                objective, loss = self._loss(batch)
                (objective * weight * self._processes / len(rows)).backward()
            total += weight * loss
        distributed.all_reduce(total)
        return total
