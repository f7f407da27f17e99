"""The linear layer on a sentence encoder. The labels' names are its prior, which rows outweigh."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lgda_core.settings.schema import Task

_NAME_SCALE = {"single": 10.0, "multi": 20.0}
# Texts vary along the direction of a code as much as along any other, and along that of a real name
# over twice as much. Between these two ratios, trust in the names rises from none to full.
_NOISE_SPREAD, _FULL_SPREAD = 1.25, 2.0
_FEWEST_TEXTS = 8  # Fewer say nothing of spread.
# Centring removes what all texts share. But among few labels one may fill most of the texts, and
# would be centred away. With this many labels and labelled rows together, half is removed.
_HALF_CENTRED = 20
# C, as scikit-learn has it, grows with the rows, so that the first few cannot undo the names.
# It stops at the number of labels, within these bounds: few labels overfit sooner.
_COST_A_ROW, _HIGHEST_COST = {"single": 0.1, "multi": 0.25}, (4, 30)
_OFFSET_PENALTY = {"single": 3.0, "multi": 10.0}
_TAGS_PER_TEXT = 2.0  # Where no row tells.
_ROWS_AT_ONCE = 2_048  # This bounds the memory of the logits.


@dataclass(frozen=True)
class Head:
    weight: Tensor  # (labels, dim)
    bias: Tensor

    def __call__(self, vectors: Tensor) -> Tensor:
        return vectors @ self.weight.T + self.bias


@dataclass(frozen=True)
class NamePrior:
    task: Task
    directions: Tensor  # (labels, dim): what sets each name apart, times the trust in the names.
    centre: Tensor  # Of the texts.

    @classmethod
    def of(cls, names: Tensor, labelled: Tensor, unlabelled: Tensor, task: Task) -> Self:
        """All three are embeddings. Without labelled rows the names are trusted in full."""
        directions = functional.normalize(names - names.mean(dim=0), dim=1)
        texts = torch.cat([labelled, unlabelled])
        if len(labelled) and len(texts) >= _FEWEST_TEXTS:
            spread = (texts @ directions.T).var(dim=0).mean() / (texts.var(dim=0).mean() + 1e-12)
            directions *= ((spread - _NOISE_SPREAD) / (_FULL_SPREAD - _NOISE_SPREAD)).clamp(0, 1)
        mean = (labelled if len(labelled) >= _HALF_CENTRED else texts).mean(dim=0)
        evidence = min(len(names), len(texts)) + len(labelled)
        return cls(task, directions, mean * evidence / (evidence + _HALF_CENTRED))

    def head(self, texts: Tensor) -> Head:
        """The head where no row has a label."""
        weight = _NAME_SCALE[self.task] * self.directions
        head = Head(weight, -weight @ self.centre)
        if self.task == "single":
            return head
        logits = head(texts).flatten()
        absent = math.ceil(len(logits) * max(1 - _TAGS_PER_TEXT / len(weight), 2 / 3))
        return Head(weight, head.bias - logits.kthvalue(absent).values)


def fit_head(vectors: Tensor, truth: Tensor, prior: NamePrior, row_weights: Tensor) -> Head:
    """Logistic regression whose weights are drawn to the names' directions, and not to zero."""
    if prior.task == "single":  # Every label weighs the same.
        by_label = row_weights.sum() / truth.shape[1] / (row_weights @ truth).clamp(min=0.5)
        row_weights = row_weights * (truth @ by_label)
    centred, start = vectors - prior.centre, _NAME_SCALE[prior.task] * prior.directions
    change = torch.zeros_like(start, requires_grad=True)
    offsets, shared = (torch.zeros(size, requires_grad=True) for size in (len(start), 1))
    optimizer = torch.optim.LBFGS(
        [change, offsets, shared], max_iter=60, history_size=10, line_search_fn="strong_wolfe"
    )

    highest = np.clip(len(start), *_HIGHEST_COST)
    has_rows = truth.any(dim=0)
    inverse_penalty = min(_COST_A_ROW[prior.task] * len(vectors), highest)

    def bias() -> Tensor:
        return 0.3 * offsets + 0.1 * shared  # The factors only make the search well conditioned.

    def cost() -> Tensor:
        optimizer.zero_grad()
        penalty = (
            change.square().sum() + _OFFSET_PENALTY[prior.task] * (0.3 * offsets).square().sum()
        )
        total = penalty / (2 * inverse_penalty)
        total.backward()
        for rows in torch.arange(len(vectors)).split(_ROWS_AT_ONCE):
            logits = functional.linear(centred[rows], start + change, bias())
            loss = _row_losses(logits, truth[rows], has_rows, prior.task) @ row_weights[rows]
            loss.backward()
            total = total.detach() + loss.detach()
        return total

    optimizer.step(cost)
    weight = (start + change).detach()
    return Head(weight, bias().detach() - weight @ prior.centre)


def _row_losses(logits: Tensor, truth: Tensor, has_rows: Tensor, task: Task) -> Tensor:
    if task == "single":
        # A label without rows stays out of the softmax, which would teach that it never occurs.
        logits = logits.masked_fill(~has_rows, -1e4)
        return functional.cross_entropy(logits, truth, reduction="none")
    return functional.binary_cross_entropy_with_logits(logits, truth, reduction="none").sum(dim=1)
