"""One step of training. Nothing in it waits for the device, so CUDA can replay it as a graph."""

import torch
from torch import Tensor
from torch.nn import functional

from lgda_core.errors import RunError
from lgda_core.models.encoded_texts import EncodedTexts
from lgda_core.models.hardware import use_bfloat16
from lgda_core.models.networks.base import Batch, Network
from lgda_core.settings.schema import TrainSettings
from lgda_core.training.loop.batches import Targets
from lgda_core.training.loop.distributed import own_share, sum_over_processes
from lgda_core.training.loop.optimizers import make_optimizer

# A batch that would need more than this is split, and its gradients are accumulated.
_BYTES_IN_PASS = {"cpu": 2**30, "cuda": 2**33}
# Momentum below this moves no weight. Until it is next cleared, it cannot become subnormal.
_FADED_MOMENTUM = 1e-30


class Step:
    def __init__(
        self,
        network: Network,
        texts: EncodedTexts,
        targets: Targets,
        settings: TrainSettings,
        is_distributed: bool = False,
    ) -> None:
        self.network = network
        self._parameters = list(network.parameters())
        self._texts = texts
        self._targets = targets
        self._clip = settings.clip
        self._adversarial = settings.adversarial
        device = texts.device
        self._bfloat16 = use_bfloat16(settings.precision, device)
        self._bytes_in_pass = _BYTES_IN_PASS[device.type]
        # A tensor, so that a captured graph sees it change.
        self.loss_sum = torch.zeros((), device=device)
        self.optimizer = make_optimizer(network, settings, device)
        self.set_learning_rate(settings.learning_rate)
        self.is_distributed = is_distributed

    def set_learning_rate(self, rate: float) -> None:
        for group in self.optimizer.param_groups:
            group["lr"].fill_(rate * group["rate_scale"])

    def __call__(self, rows: Tensor, width: int) -> None:
        loss = self.accumulate_gradients(rows, width)
        torch.nn.utils.clip_grad_norm_(self._parameters, self._clip, foreach=True)
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.loss_sum += loss

    def drop_faded_momentum(self) -> None:
        """A rare word's momentum decays into subnormal numbers, on which Intel CPUs are slow."""
        for state in self.optimizer.state.values():
            if (momentum := state.get("exp_avg")) is not None:
                momentum.masked_fill_(momentum.abs() < _FADED_MOMENTUM, 0)

    def use_less_memory(self, batch_size: int, width: int) -> None:
        """After running out of memory on a batch of this shape, halve the rows in one pass."""
        self.optimizer.zero_grad()
        rows_in_pass = min(batch_size, self._rows_in_pass(width))
        if rows_in_pass == 1:
            raise RunError(
                "The GPU is out of memory even for one text at a time. Free some of it, lower "
                "train.max_tokens or model.hidden, or use --device cpu."
            )
        self._bytes_in_pass = rows_in_pass // 2 * self.network.bytes_per_text(width)

    def _rows_in_pass(self, width: int) -> int:
        return max(1, self._bytes_in_pass // self.network.bytes_per_text(width))

    def accumulate_gradients(self, rows: Tensor, width: int) -> Tensor:
        """Accumulate the gradient of the batch's mean loss, and return the summed loss."""
        backward = self._backward_adversarial if self._adversarial else self._backward
        own = own_share(rows) if self.is_distributed else rows
        total = torch.zeros_like(self.loss_sum)
        for chunk in filter(len, own.split(self._rows_in_pass(width))):
            targets, summaries = self._targets.one_hot(chunk), self._targets.summaries_of(chunk)
            total += backward(Batch(self._texts.pad(chunk, width), targets, summaries), len(rows))
        if self.is_distributed:
            sum_over_processes(self.network, total)
        return total

    def _backward(
        self, batch: Batch, rows: int, vectors: tuple[Tensor, Tensor] | None = None
    ) -> Tensor:
        """`vectors` are the texts' and the labels', if they are embedded already."""
        with self._autocast(batch.ids.device):
            loss = self.network.loss(*vectors, batch) if vectors else self.network.batch_loss(batch)
        (loss / rows).backward()
        return loss.detach()

    def _backward_adversarial(self, batch: Batch, rows: int) -> Tensor:
        """Train on the clean and the adversarially perturbed vectors (Miyato et al., 2017)."""
        with self._autocast(batch.ids.device):
            embedded, label_vectors = self.network.embed(batch.ids)
        # The perturbation is recomputed at each step, as a stored one would leak the label.
        # Detached, so that the embedding table's large gradient is built once for both passes.
        texts, labels = embedded.detach().requires_grad_(), label_vectors.detach().requires_grad_()
        loss = self._backward(batch, 2 * rows, (texts, labels))
        assert texts.grad is not None
        direction = functional.normalize(texts.grad.flatten(1)).view_as(texts)
        self._backward(batch, 2 * rows, (texts + self._adversarial * direction, labels))
        if embedded.requires_grad:
            outputs = [embedded] if labels.grad is None else [embedded, label_vectors]
            torch.autograd.backward(outputs, [texts.grad, labels.grad][: len(outputs)])
        return loss

    def _autocast(self, device: torch.device) -> torch.autocast:
        return torch.autocast(device.type, torch.bfloat16, self._bfloat16, cache_enabled=False)
