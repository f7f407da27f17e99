"""Guess labels for unlabelled texts by soft k-means, which starts from the names and the rows."""

import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from lgda_core.training.encoder.head import Head, NamePrior, fit_head

_ROUNDS, _SHARPNESS = 10, 30.0
_NAME_ROWS = 2.0  # How many rows a name counts as, where a cluster starts.
_ANCHOR = 0.3  # How strongly a cluster is drawn back to its start.
# Texts may cluster by something else than their labels, as tweets do by topic and not by emotion.
# The clusters then drift from the head's answers, and guesses would do harm.
_LEAST_AGREEMENT = 0.65
_CLUSTER_WEIGHT = 0.5
_SHARE_KEPT = 0.7  # The most confident of each label's guesses.
_GUESS_WEIGHT = 0.05  # A labelled row has 1.


def self_train(
    head: Head, vectors: Tensor, truth: Tensor, unlabelled: Tensor, prior: NamePrior
) -> tuple[Head, int]:
    """Give a head that also learnt from guesses, and their number: 0 if they cannot be trusted."""
    by_head, by_cluster = head(unlabelled), _cluster(vectors, truth, unlabelled, prior)
    if (by_cluster.argmax(dim=1) == by_head.argmax(dim=1)).float().mean() < _LEAST_AGREEMENT:
        return head, 0
    logits = (
        by_head + _CLUSTER_WEIGHT * by_cluster
    ).double()  # Or the most confident would all tie.
    confidence, labels = logits.log_softmax(dim=1).max(dim=1)
    is_kept = torch.zeros(len(unlabelled), dtype=torch.bool)
    for label in labels.unique():
        own = labels == label
        is_kept |= own & (confidence >= confidence[own].quantile(1 - _SHARE_KEPT))
    guesses = one_hot(labels[is_kept], truth.shape[1]).float()
    weights = torch.cat([torch.ones(len(truth)), torch.full([len(guesses)], _GUESS_WEIGHT)])
    rows = torch.cat([vectors, unlabelled[is_kept]])
    return fit_head(rows, torch.cat([truth, guesses]), prior, weights), len(guesses)


def _cluster(vectors: Tensor, truth: Tensor, unlabelled: Tensor, prior: NamePrior) -> Tensor:
    """Give the unlabelled texts's logits (texts, labels)."""
    centre = unlabelled.mean(dim=0)
    unlabelled, of_rows = normalize(unlabelled - centre), truth.T @ normalize(vectors - centre)
    centres = start = normalize(_NAME_ROWS * prior.directions + of_rows)
    for _ in range(_ROUNDS):
        logits = _SHARPNESS * unlabelled @ centres.T
        centres = normalize(
            _ANCHOR * start + normalize(logits.softmax(dim=1).T @ unlabelled + of_rows)
        )
    return logits
