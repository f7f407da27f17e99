"""Fit the members' weights by maximum likelihood on held-out rows, which also calibrates them."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from lgda_core.label_matrix import Columns
from lgda_core.models.networks.base import loss_of
from lgda_core.prediction.blend import Blend
from lgda_core.settings.schema import Task

# The spreads of Gaussian priors, which keep the fit sane on a handful of rows, or on rows without
# a single mistake. They are on a weight's logarithm, and on an offset.
_WEIGHT_SPREAD, _OFFSET_SPREAD = 0.7, 0.5
_ROWS_FOR_FREEDOM = 500
_HIGHEST_LOG_WEIGHT = 10.0
# The fit has few unknowns, and gains nothing from more logits than this.
_MOST_LOGITS = 2_000_000


def fit_blend(
    logits: Mapping[str, np.ndarray],
    truth: np.ndarray,
    task: Task,
    usual_weights: Mapping[str, float] | None = None,
    columns: Columns = None,
    labels: int = 0,
) -> Blend:
    """Each label gets an offset. Tags share one more, as most have too few rows for their own.

    With `usual_weights`, few rows leave the members near those proportions and the offsets near 0.
    With `columns`, the logits and the truth are those of a shortlist among so many `labels`.
    """
    usual = torch.tensor([usual_weights[name] if usual_weights else 1.0 for name in logits])
    freedom = min(1.0, len(truth) / _ROWS_FOR_FREEDOM) ** 0.5 if usual_weights else 1.0
    rows = slice(None, None, 1 + truth.size // _MOST_LOGITS)
    stacked = torch.from_numpy(
        np.stack([member[rows] for member in logits.values()], axis=-1)
    ).float()
    targets = torch.from_numpy(truth[rows]).float()
    log_weights = torch.zeros(len(logits), requires_grad=True)
    is_scored = np.ones(truth.shape[1], dtype=bool)
    places: slice | Tensor = slice(None)
    if columns is not None:
        is_scored = np.bincount(columns[rows].ravel(), minlength=labels) > 0
        places = torch.from_numpy((is_scored.cumsum() - 1)[columns[rows]])
    own = torch.zeros(int(is_scored.sum()), requires_grad=True)
    shared = torch.zeros((), requires_grad=True)
    optimizer = torch.optim.LBFGS(
        [log_weights, own, shared], max_iter=100, line_search_fn="strong_wolfe"
    )
    offset_spread = freedom * (_OFFSET_SPREAD if task == "single" else _OFFSET_SPREAD / 2)

    def weights() -> Tensor:
        # The line search may try a far step, which must not overflow into NaN.
        return log_weights.clamp(max=_HIGHEST_LOG_WEIGHT).exp() * usual / usual.sum()

    def cost() -> Tensor:
        optimizer.zero_grad()
        departures = log_weights + (log_weights - log_weights.mean()) * (1 / freedom - 1)
        prior = (departures / _WEIGHT_SPREAD).square().sum() + shared.square()
        prior = prior + (own / offset_spread).square().sum()
        total = loss_of(stacked @ weights() + own[places] + shared, targets, task) + prior / 2
        total.backward()
        return total

    with torch.enable_grad():
        optimizer.step(cost)
    offsets = np.full(len(is_scored), shared.item())
    offsets[is_scored] = (own + shared).tolist()
    by_member = dict(zip(logits, weights().tolist(), strict=True))
    return Blend(by_member, offsets.tolist(), shortlists=columns is not None)


def calibrate_scores(scores: np.ndarray, is_true: np.ndarray) -> tuple[float, float]:
    """Platt scaling: fit the slope and intercept that turn scores into log-odds."""
    blend = fit_blend({"scores": scores[:, None]}, is_true[:, None], "multi")
    return blend.weights["scores"], blend.offsets[0]


def calibrated_loss(logits: np.ndarray, truth: np.ndarray, task: Task) -> float:
    """Give the log loss after calibration, by which logits on different scales can be compared."""
    alone = {"member": logits}
    return log_loss(fit_blend(alone, truth, task).logits(alone), truth, task)


def log_loss(logits: np.ndarray, truth: np.ndarray, task: Task) -> float:
    total = loss_of(torch.from_numpy(logits), torch.from_numpy(truth).float(), task)
    return total.item() / len(truth)
