import math

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from torch.nn.functional import normalize, one_hot

from lgda_core.training.encoder.contrastive import contrastive_loss, tag_ranking_loss
from lgda_core.training.encoder.head import NamePrior, fit_head
from lgda_core.training.encoder.self_training import self_train

AXES = torch.eye(16)
NO_ROWS = AXES[:0]


def points(centres, count, seed=0, spread=0.15):
    labels = torch.arange(count) % len(centres)
    noise = torch.randn(count, 16, generator=torch.Generator().manual_seed(seed))
    return normalize(centres[labels] + spread * noise), labels


def accuracy(head, vectors, labels):
    return (head(vectors).argmax(dim=1) == labels).float().mean().item()


def fit(names, vectors, labels):
    prior = NamePrior.of(names, vectors, NO_ROWS, "single")
    return fit_head(vectors, one_hot(labels, len(names)).float(), prior, torch.ones(len(labels)))


def test_without_a_prior_the_head_is_scikit_learns_logistic_regression():
    vectors, labels = points(AXES[:3], 2_400, spread=0.6)  # More than one block of rows.
    prior = NamePrior("single", torch.zeros(3, 16), vectors.mean(dim=0))
    head = fit_head(vectors, one_hot(labels).float(), prior, torch.ones(len(labels)))
    expected = LogisticRegression(C=4, tol=1e-8).fit(vectors, labels).predict_proba(vectors)
    np.testing.assert_allclose(head(vectors).softmax(dim=1), expected, atol=0.02)


def test_two_wrong_rows_cannot_undo_the_names_and_many_rows_can():
    vectors, labels = points(AXES[:3], 300)
    assert accuracy(fit(AXES[:3], vectors[:2], torch.tensor([1, 0])), vectors, labels) > 0.95
    assert accuracy(fit(AXES[[1, 2, 0]], vectors, labels), vectors, labels) > 0.95


def test_many_rows_of_other_labels_leave_a_label_without_rows_its_texts():
    vectors, labels = points(AXES[:3], 600)
    assert accuracy(fit(AXES[:3], vectors[labels < 2], labels[labels < 2]), vectors, labels) > 0.95


def test_names_along_which_the_texts_do_not_vary_are_ignored():
    vectors, _ = points(AXES[:3], 300)
    trust = [
        NamePrior.of(names, vectors, NO_ROWS, "single").directions.norm(dim=1).mean().item()
        for names in (AXES[:3], AXES[5:8])
    ]
    assert trust == pytest.approx([1, 0])


def test_self_training_moves_vague_names_to_their_clusters():
    pool, labels = points(AXES[:3], 600, spread=0.12)
    prior = NamePrior.of(normalize(0.3 * AXES[:3] + AXES[5:8]), NO_ROWS, pool, "single")
    before = prior.head(pool)
    after, guessed = self_train(before, NO_ROWS, torch.zeros(0, 3), pool, prior)
    assert guessed == pytest.approx(0.7 * 600, abs=5)
    assert accuracy(before, pool, labels) < 0.92 < 0.97 < accuracy(after, pool, labels)


def test_clusters_that_follow_something_else_are_refused():
    by_topic, _ = points(AXES[:3], 600, spread=0.1)
    prior = NamePrior.of(normalize(0.05 * AXES[:3] + AXES[5:8]), NO_ROWS, by_topic, "single")
    before = prior.head(by_topic)
    assert self_train(before, NO_ROWS, torch.zeros(0, 3), by_topic, prior) == (before, 0)


def test_the_contrastive_loss_of_two_pairs():
    vectors, truth = AXES[:2], torch.eye(2)
    # Each row has its twin at a cosine of 1, and two others at 0.
    expected = math.log(1 + 2 * math.exp(-10))
    assert contrastive_loss(vectors, vectors, truth).item() == pytest.approx(expected, rel=0.01)
    assert contrastive_loss(vectors, vectors, 1 - truth).item() == pytest.approx(10, abs=0.01)


def test_the_tag_ranking_loss_sets_no_tag_of_a_text_against_its_other_tags():
    texts, names = torch.stack([AXES[0], AXES[2]]), AXES[:3]
    truth = torch.tensor([[1.0, 1, 0], [0, 0, 1]])
    # The first text's second tag is at a cosine of 0, level with one other text and one other tag.
    # Each other pair leads its rivals by 10.
    expected = 2 * math.log(2) / 6
    assert tag_ranking_loss(texts, names, truth).item() == pytest.approx(expected, abs=1e-3)
