"""Fine-tune a sentence encoder briefly, to draw each text towards its labels' words and rows."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lgda_core.models.encoded_texts import EncodedTexts, batches_by_length
from lgda_core.progress import Progress
from lgda_core.training.sentence.embeddings import Embedder

_RATE, _BATCH_SIZE, _COSINE_SCALE = 1e-4, 16, 10.0
_FEWEST_STEPS, _STEPS_A_LABEL, _MOST_EPOCHS = 40, 8, 4
# The subwords that one fit may train on, unless the fewest steps take more.
_MOST_SUBWORDS = {"cpu": 150_000, "cuda": 5_000_000}
_WARM_UP = 0.1
_LENGTH_NOISE = 0.2


def fine_tune(
    embedder: Embedder,
    texts: EncodedTexts,
    truth: Tensor,
    names: EncodedTexts,
    epochs: float,
    progress: Progress,
) -> None:
    """`truth` is (texts, labels), and `names` has each label's words."""
    transformer = embedder.model.embedding.transformer
    transformer.get_input_embeddings().requires_grad_(False)
    trained = [weights for weights in transformer.parameters() if weights.requires_grad]
    optimizer = torch.optim.AdamW(trained, _RATE, fused=True)
    steps = math.ceil(epochs * len(texts) / _BATCH_SIZE)
    embedder.model.train()
    for step, rows in zip(range(steps), _batches(texts.lengths), strict=False):
        if len(present := truth[rows].any(dim=0).nonzero().flatten()):
            with embedder.autocast():
                of_texts = embedder.model.embed(texts.gather(rows))
                of_names = embedder.model.embed(names.gather(present.numpy()))
            labels = torch.cat([truth[rows][:, present], torch.eye(len(present))])
            contrastive_loss(torch.cat([of_texts, of_names]), labels.to(texts.device)).backward()
            done = (step + 0.5) / steps
            optimizer.param_groups[0]["lr"] = _RATE * min(
                done / _WARM_UP, (1 - done) / (1 - _WARM_UP)
            )
            optimizer.step()
            optimizer.zero_grad()
        progress(step + 1, steps, "fine-tuning")
    embedder.model.eval()


def contrastive_loss(vectors: Tensor, labels: Tensor) -> Tensor:
    """Supervised contrastive loss. With tags, rows are alike by the cosine of their tag sets."""
    itself = torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    labels = functional.normalize(labels, dim=1)
    alike = functional.normalize((labels @ labels.T).masked_fill(itself, 0), p=1, dim=1)
    logits = (_COSINE_SCALE * vectors @ vectors.T).masked_fill(itself, -1e4)
    return functional.cross_entropy(logits, alike)


def count_epochs(texts: EncodedTexts, labels: int) -> float:
    """One pass will do for a few labels, and many labels need more."""
    steps_in_epoch = len(texts) / _BATCH_SIZE
    wanted = np.clip(_STEPS_A_LABEL * labels / steps_in_epoch, 1, _MOST_EPOCHS)
    affordable = _MOST_SUBWORDS[texts.device.type] / texts.lengths.sum()
    return max(min(wanted, affordable), _FEWEST_STEPS / steps_in_epoch)


def _batches(lengths: np.ndarray) -> Iterator[np.ndarray]:
    """Texts of roughly like length share a batch, which halves the padding."""
    while True:
        noisy = np.log(lengths) + _LENGTH_NOISE * torch.randn(len(lengths)).numpy()
        batches = list(batches_by_length(noisy, _even_share, shortest_first=True))
        yield from (batches[index] for index in torch.randperm(len(batches)))


def _even_share(left: np.ndarray) -> int:
    """A small last batch would give the loss too few texts to contrast."""
    return math.ceil(len(left) / math.ceil(len(left) / _BATCH_SIZE))
