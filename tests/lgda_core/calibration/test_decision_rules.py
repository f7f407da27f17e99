from itertools import product

import numpy as np
import pytest
from sklearn import metrics

from lgda_core.calibration.decision_rules import derive_rule, tune_offsets, tune_thresholds
from lgda_core.calibration.holdout import Holdout
from lgda_core.prediction.decision import Thresholds


def judge_of(labels, objective):
    labelling = [[str(label)] for label in labels]
    return Holdout.of(labelling, labelling, "single", objective)


def test_offsets_win_back_a_rare_label_that_the_prior_drowns():
    logits, labels = np.log([[0.99, 0.01]] * 90 + [[0.7, 0.3]] * 10), [0] * 90 + [1] * 10
    offsets = tune_offsets(logits, judge_of(labels, "macro_f1"))
    assert (logits + offsets).argmax(axis=1).tolist() == labels


@pytest.mark.parametrize(
    ("objective", "score"),
    [
        ("accuracy", metrics.accuracy_score),
        ("balanced_accuracy", metrics.balanced_accuracy_score),
        ("macro_f1", lambda *pair: metrics.f1_score(*pair, average="macro")),
        ("mean_absolute_error", lambda *pair: -metrics.mean_absolute_error(*pair)),
        ("quadratic_kappa", lambda *pair: metrics.cohen_kappa_score(*pair, weights="quadratic")),
    ],
)
def test_the_derived_rule_is_the_best_of_all_rules_when_the_probabilities_are_true(
    objective, score
):
    # Four kinds of text, and how many of each kind have each rating.
    counts = np.array([[5, 15, 380], [25, 70, 105], [40, 15, 45], [22, 20, 8]])
    kinds = np.repeat(range(4), counts.sum(axis=1))
    labels = np.concatenate([np.repeat(range(3), row) for row in counts])
    probabilities = (counts / counts.sum(axis=1, keepdims=True))[kinds]
    ours = (
        derive_rule(probabilities, judge_of(labels, objective)).choose(probabilities).argmax(axis=1)
    )
    best = max(score(labels, np.array(rule)[kinds]) for rule in product(range(3), repeat=4))
    assert score(labels, ours) == pytest.approx(best)


def test_a_rare_labels_threshold_stays_near_the_shared_one_and_a_common_ones_does_not():
    # Label 0 sets the shared threshold. Labels 1 and 2 would each do best with one under 0.2.
    truth = np.zeros((2_000, 4), dtype=bool)
    truth[:1_000, 0], truth[:300, 1], truth[:2, 2] = True, True, True
    probabilities = np.where(truth, [0.7, 0.2, 0.2, 0.5], [0.4, 0.01, 0.01, 0.01])
    tags = [list(map(str, np.flatnonzero(row))) for row in truth]
    by_rank, by_f1 = (Holdout.of(tags, tags, "multi", it, "3") for it in ("ndcg_at_5", "micro_f1"))
    shared, common, rare, absent = tune_thresholds(probabilities, by_rank).thresholds
    assert 0.4 < shared < 0.7
    assert common < 0.25
    assert shared - 0.03 < rare < shared
    assert absent == pytest.approx(shared)
    assert len(set(tune_thresholds(probabilities, by_f1).thresholds)) == 1


@pytest.mark.parametrize(("at_least_one", "expected"), [(True, [0, 1]), (False, [0, 0])])
def test_a_text_under_every_threshold_gets_a_tag_only_if_all_texts_have_one(at_least_one, expected):
    rule = Thresholds([0.5, 0.5], at_least_one)
    assert rule.choose(np.array([[0.1, 0.3], [0.9, 0.6]])).tolist() == [expected, [1, 1]]


def test_confidence_in_a_set_is_that_of_its_least_certain_decision():
    rule = Thresholds([0.5, 0.5], at_least_one=False)
    assert rule.confidence(np.array([[0.9, 0.3], [0.6, 0.1]])) == pytest.approx([0.7, 0.6])


def test_calibrated_confidence_in_a_set_starts_from_the_product_of_its_decisions():
    rule = Thresholds([0.5, 0.5], at_least_one=False, set_calibration=[1.0, 0.0])
    assert rule.confidence(np.array([[0.9, 0.3], [0.6, 0.1]])) == pytest.approx([0.63, 0.54])
