"""Choose among encoders by how well each one's frozen vectors fit a sample of the training rows."""

from collections.abc import Sequence

import torch
from torch import Tensor

from lgda_core.labels import one_hot
from lgda_core.training.data import TrainingData
from lgda_core.training.encoder.opened import OpenedEncoder

_MOST_ROWS, _MOST_CHARACTERS = 400, 60_000
_PENALTY = 1.0  # Of the ridge regression, on centred vectors of unit mean length.
_STANDARD_ERRORS = 3  # With two, a handful of rows often chose the worse encoder.


def choose_encoder(candidates: Sequence[OpenedEncoder], data: TrainingData) -> OpenedEncoder:
    """Take the first of two, unless the second is clearly better.

    Each fold chooses by its own training rows, so that the choice cannot inflate the score.
    """
    if len(candidates) == 1 or len(data.train.labels) < 2:
        return candidates[0]
    rows = data.train.sample(_MOST_ROWS)
    if (length := sum(map(len, rows.text_list()))) > _MOST_CHARACTERS:
        rows = rows.sample(max(2, len(rows.rows) * _MOST_CHARACTERS // length))
    labels, texts = list(data.label_counts), rows.text_list()
    # Each label's words count as one more row of it.
    truth = torch.cat([torch.from_numpy(one_hot(rows.labels, labels)), torch.eye(len(labels))])
    vectors = [each.frozen_vectors(texts + data.label_sentences()) for each in candidates]
    usual, other = (leave_one_out_errors(own, truth)[: len(texts)] for own in vectors)
    gains = usual - other
    is_clear = gains.mean() > _STANDARD_ERRORS * gains.std() / len(gains) ** 0.5
    return candidates[1] if is_clear else candidates[0]


def leave_one_out_errors(vectors: Tensor, truth: Tensor) -> Tensor:
    """Give each row's squared error under a ridge regression that was fitted to all the others."""
    centred = vectors.double() - vectors.mean(dim=0)
    centred /= centred.square().sum(dim=1).mean().sqrt().clamp(min=1e-9)
    kernel = centred @ centred.T + 1  # The constant gives each label an intercept.
    inverse = torch.linalg.inv(kernel + _PENALTY * torch.eye(len(kernel)))
    residuals = inverse @ truth.double() / inverse.diagonal()[:, None]
    return residuals.square().sum(dim=1)
