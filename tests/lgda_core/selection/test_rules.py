import numpy as np
import pytest

from lgda_core.prediction.decision import Thresholds
from lgda_core.training.tuning import tune_offsets, tune_thresholds


def logits_of(probabilities):
    return np.log(probabilities / (1 - probabilities))


def test_offsets_win_back_a_rare_label_that_the_prior_drowns():
    probabilities = np.array([[0.99, 0.01]] * 90 + [[0.7, 0.3]] * 10)
    truth = np.eye(2, dtype=bool)[[0] * 90 + [1] * 10]
    rule = tune_offsets(np.log(probabilities), truth, label_shares=np.array([0.9, 0.1]))
    assert np.array_equal(rule.choose(rule.probabilities(np.log(probabilities))), truth)


def test_a_rare_labels_threshold_stays_near_the_shared_one_and_a_common_ones_does_not():
    # Label 0 sets the shared threshold. Labels 1 and 2 would each do best with one under 0.2.
    truth = np.zeros((2_000, 4), dtype=bool)
    truth[:1_000, 0], truth[:300, 1], truth[:2, 2] = True, True, True
    probabilities = np.where(truth, [0.7, 0.2, 0.2, 0.5], [0.4, 0.01, 0.01, 0.01])
    shared, common, rare, absent = tune_thresholds(logits_of(probabilities), truth).thresholds
    assert 0.4 < shared < 0.7
    assert common < 0.25
    assert shared - 0.03 < rare < shared
    assert absent == pytest.approx(shared)


@pytest.mark.parametrize(("at_least_one", "expected"), [(True, [0, 1]), (False, [0, 0])])
def test_a_text_under_every_threshold_gets_a_tag_only_if_all_texts_have_one(at_least_one, expected):
    rule = Thresholds([0.5, 0.5], at_least_one)
    assert rule.choose(np.array([[0.1, 0.3], [0.9, 0.6]])).tolist() == [expected, [1, 1]]


def test_confidence_in_a_set_is_that_of_its_least_certain_decision():
    rule = Thresholds([0.5, 0.5], at_least_one=False)
    assert rule.confidence(np.array([[0.9, 0.3], [0.6, 0.1]])) == pytest.approx([0.7, 0.6])
