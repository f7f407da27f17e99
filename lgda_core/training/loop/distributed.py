"""Data-parallel training. The leader is rank 0.

Every process plans the same batches and takes its share of each, so a step is the step that one
process would take. The leader alone validates, and broadcasts the scores.

DistributedDataParallel allows one backward pass for each forward pass, and an adversarial step has
three. So the gradients are summed here, once all passes are done.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed, nn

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


def start_from_leader(network: nn.Module) -> None:
    """Take the leader's weights, but draw dropout masks of our own."""
    if not is_leader():
        torch.manual_seed(torch.initial_seed() + distributed.get_rank())
    for weights in network.parameters():
        distributed.broadcast(weights.detach(), src=0)


def own_share(rows: Tensor) -> Tensor:
    return rows[distributed.get_rank() :: distributed.get_world_size()]


def sum_over_processes(network: nn.Module, loss: Tensor) -> None:
    """Sum the loss and the gradients in place. A process that had no row adds zeros."""
    works = [distributed.all_reduce(loss, async_op=True)]
    for weights in network.parameters():
        if weights.requires_grad:
            weights.grad = torch.zeros_like(weights) if weights.grad is None else weights.grad
            works.append(distributed.all_reduce(weights.grad, async_op=True))
    for work in works:
        work.wait()
