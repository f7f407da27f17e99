"""Fine-tune a sentence encoder briefly, to draw each text towards its labels' words and rows."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lgda_core.models.encoded_texts import EncodedTexts, batches_by_length
from lgda_core.models.encoder.network import EncoderNetwork
from lgda_core.models.hardware import use_bfloat16
from lgda_core.progress import Progress
from lgda_core.settings.schema import Task

_RATE, _BATCH_SIZE, _COSINE_SCALE = 1e-4, 16, 10.0
_FEWEST_STEPS, _STEPS_A_LABEL, _MOST_EPOCHS = 40, 8, 4
# The subwords that one fit may train on. Long texts therefore get fewer steps.
_SUBWORDS_A_LABEL = {"cpu": 6_000, "cuda": 200_000}
_MOST_LABELS_COUNTED = 25
# With one label a text, so many times fewer steps at so many times the rate teach as much.
# Tags are learnt worse that way.
_HASTE = {"single": 2.5, "multi": 1.0}
_WARM_UP = 0.1
_LENGTH_NOISE = 0.2


class Steps(NamedTuple):
    total: int
    subwords: int


def tune_contrastively(
    network: EncoderNetwork,
    texts: EncodedTexts,
    truth: Tensor,
    names: EncodedTexts,
    steps: int,
    progress: Progress,
) -> None:
    """`truth` is (texts, labels), and `names` has each label's words."""
    parameters = network.embedding.named_parameters()
    trained = [weights for name, weights in parameters if "embeddings." not in name]
    rate = _RATE * _HASTE[network.task]
    optimizer = torch.optim.AdamW(trained, rate, fused=True)
    device = texts.device

    network.train()
    for step, rows in zip(range(steps), _batches(texts.lengths), strict=False):
        if len(present := truth[rows].any(dim=0).nonzero().flatten()):
            with torch.autocast(device.type, torch.bfloat16, use_bfloat16("auto", device)):
                of_texts = network.text_vectors(texts.gather(rows))
                of_names = network.text_vectors(names.gather(present.numpy()))
            loss = contrastive_loss if network.task == "single" else tag_ranking_loss
            loss(of_texts, of_names, truth[rows][:, present].to(device)).backward(inputs=trained)
            done = (step + 0.5) / steps
            share_of_rate = min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
            optimizer.param_groups[0]["lr"] = rate * share_of_rate
            optimizer.step()
            optimizer.zero_grad()
        progress(step + 1, steps, "fine-tuning")


def contrastive_loss(texts: Tensor, names: Tensor, truth: Tensor) -> Tensor:
    """Supervised contrastive loss, in which each name counts as one more text of its label."""
    vectors = torch.cat([texts, names])
    labels = torch.cat([truth, torch.eye(len(names), device=truth.device)])
    itself = torch.eye(len(labels), dtype=torch.bool, device=truth.device)
    alike = functional.normalize((labels @ labels.T).masked_fill(itself, 0), p=1, dim=1)
    logits = (_COSINE_SCALE * vectors @ vectors.T).masked_fill(itself, -1e4)
    return functional.cross_entropy(logits, alike)


def tag_ranking_loss(texts: Tensor, names: Tensor, truth: Tensor) -> Tensor:
    """Rank a text's own tags above the others, and a tag's own texts above the others.

    Drawing together the texts that share one tag would blur the tags in which they differ.
    """
    logits, is_own = _COSINE_SCALE * texts @ names.T, truth.bool()
    others = logits.masked_fill(is_own, -1e4)
    margins = torch.stack([others.logsumexp(dim, keepdim=True) - logits for dim in (0, 1)])
    return functional.softplus(margins[:, is_own]).mean()


def count_steps(texts: EncodedTexts, labels: int, task: Task, share: float) -> Steps:
    """One pass will do for a few labels, and many labels need more.

    A fold, which has only a `share` of the rows, takes as many passes as the final fit.
    """
    steps_in_epoch, subwords = len(texts) / share / _BATCH_SIZE, int(texts.lengths.sum())
    wanted = np.clip(_STEPS_A_LABEL * labels / steps_in_epoch, 1, _MOST_EPOCHS)
    allowed = _SUBWORDS_A_LABEL[texts.device.type] * min(labels, _MOST_LABELS_COUNTED)
    epochs = min(max(wanted, _FEWEST_STEPS / steps_in_epoch), allowed * share / subwords)
    epochs /= _HASTE[task]
    return Steps(math.ceil(epochs * len(texts) / _BATCH_SIZE), round(epochs * subwords))


def _batches(lengths: np.ndarray) -> Iterator[np.ndarray]:
    """Texts of roughly like length share a batch, which halves the padding."""
    while True:
        noisy = np.log(lengths) + _LENGTH_NOISE * torch.randn(len(lengths)).numpy()
        batches = list(batches_by_length(noisy, _even_share, shortest_first=True))
        yield from (batches[index] for index in torch.randperm(len(batches)))


def _even_share(left: np.ndarray) -> int:
    """A small last batch would give the loss too few texts to contrast."""
    return math.ceil(len(left) / math.ceil(len(left) / _BATCH_SIZE))
