import numpy as np
import pytest
from scipy.stats import binomtest

from lgda_core.evaluation.intervals import caveat, intervals
from lgda_core.metrics import Outcomes


def outcomes(true, predicted, labels, ratings=None):
    truth, chosen = (np.eye(labels, dtype=bool)[each] for each in (true, predicted))
    return Outcomes("single", truth, chosen, chosen.astype(float), ratings)


def answer(generator, rows, labels, accuracy):
    true = generator.integers(labels, size=rows)
    wrong = (true + generator.integers(1, labels, size=rows)) % labels
    return outcomes(true, np.where(generator.random(rows) < accuracy, true, wrong), labels)


@pytest.mark.parametrize(("right", "rows"), [(5, 5), (0, 1), (40, 50), (900, 1000)])
def test_accuracy_gets_wilsons_interval(right, rows):
    true = np.arange(rows) % 2
    predicted = np.where(np.arange(rows) < right, true, 1 - true)
    expected = binomtest(right, rows).proportion_ci(method="wilson")
    assert intervals(outcomes(true, predicted, 2))["accuracy"] == pytest.approx(expected, abs=0.01)


def test_macro_f1s_interval_holds_the_truth_where_most_labels_have_one_row_or_none():
    generator = np.random.default_rng(0)
    # With even labels and even mistakes, the true macro-F1 is the accuracy.
    drawn = [intervals(answer(generator, 80, 77, 0.8))["macro_f1"] for _ in range(40)]
    assert sum(low <= 0.8 <= high for low, high in drawn) >= 34
    assert np.mean([high - low for low, high in drawn]) < 0.45


def test_ratings_that_are_all_right_still_get_a_width():
    found = intervals(outcomes([0, 1, 2], [0, 1, 2], 3, np.array([1.0, 3.0, 5.0])))
    assert found["mean_absolute_error"][0] == 0 < found["mean_absolute_error"][1] < 4
    assert -1 < found["quadratic_kappa"][0] < found["quadratic_kappa"][1] == 1


@pytest.mark.parametrize(
    ("rows", "labels", "words"), [(80, 77, "fewer than 5 rows"), (40, 2, "40 rows"), (2000, 4, "")]
)
def test_a_score_that_means_little_says_so(rows, labels, words):
    scored = answer(np.random.default_rng(0), rows, labels, 0.8)
    said = caveat(scored, "macro_f1", intervals(scored)["macro_f1"])
    assert words in said
    assert bool(said) == bool(words)


def test_copies_of_each_row_do_not_narrow_an_interval():
    generator = np.random.default_rng(0)
    truth, chosen = np.eye(3, dtype=bool)[generator.integers(3, size=(2, 150))]
    once = intervals(Outcomes("single", truth, chosen, chosen))
    rows = np.tile(np.arange(150), 4)
    copied = Outcomes("single", truth[rows], chosen[rows], chosen[rows], groups=rows)
    assert intervals(copied)["accuracy"] == pytest.approx(once["accuracy"])
