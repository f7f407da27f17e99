"""What the trainer and prediction ask of every network."""

from dataclasses import dataclass

from torch import Tensor, nn
from torch.nn import functional

from lgda_core.models.scoring import Scorer
from lgda_core.settings.schema import Task


@dataclass(frozen=True)
class Batch:
    ids: Tensor  # (batch, tokens), padded at the end
    targets: Tensor  # (batch, labels), with 1 at a row's labels
    summaries: Tensor | None = None  # (batch, tokens), for a joint model


def loss_of(logits: Tensor, targets: Tensor, task: Task) -> Tensor:
    """Return the cross-entropy, summed over the batch."""
    if task == "single":
        return functional.cross_entropy(logits.float(), targets, reduction="sum")
    return functional.binary_cross_entropy_with_logits(logits.float(), targets, reduction="sum")


class Network(Scorer):
    """`embed` and `classify` are separate, so that adversarial training can perturb the vectors."""

    embedding: nn.Module
    is_pretrained = False
    # Whether a training step can be a CUDA graph: fixed shapes, and no sync with the CPU.
    can_replay = True
    # False where a search or a selector picks the answer, which no gradient explains.
    is_differentiable = True

    def __init__(self, *, task: Task, num_labels: int) -> None:
        super().__init__()
        self.task = task
        self.num_labels = num_labels

    def embed(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """Give the texts' vectors (batch, tokens, dim) and the labels' (labels, dim)."""
        return self.embedding(ids)

    def classify(self, embedded: Tensor, label_vectors: Tensor, ids: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, ids: Tensor) -> Tensor:
        embedded, label_vectors = self.embed(ids)
        return self.classify(embedded, label_vectors, ids)

    def batch_loss(self, batch: Batch) -> Tensor:
        return self.loss(*self.embed(batch.ids), batch)

    def loss(self, embedded: Tensor, label_vectors: Tensor, batch: Batch) -> Tensor:
        """Return the training loss, summed over the batch."""
        return loss_of(self.classify(embedded, label_vectors, batch.ids), batch.targets, self.task)
