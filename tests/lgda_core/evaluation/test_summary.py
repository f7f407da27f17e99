import pytest

from lgda_core.evaluation.reports.label_table import group_labels
from lgda_core.evaluation.reports.page import _templates, name_model, share_in_words
from lgda_core.evaluation.reports.summary import Summary
from lgda_core.evaluation.scoring import outcomes_of
from lgda_core.label_matrix import LabelMatrix
from lgda_core.label_scheme import LabelScheme
from lgda_core.settings.objectives import METRIC_NAMES

STARS = ["1", "2", "3", "4"]
TRUTH = "11111222223333344444"


def summary_of(answers, trained_on=(50, 50, 50, 50), is_uncertain=False):
    chosen = LabelMatrix.of([[label] for label in answers], STARS)
    outcomes = outcomes_of("single", STARS, [[label] for label in TRUTH], chosen)
    scores = outcomes.per_label()
    rows = [
        {"label": label, "trained_on": trained_on[at], "f1": scores["f1"][at], "rows": 5}
        for at, label in enumerate(STARS)
    ]
    return Summary.of(rows, outcomes, is_uncertain=is_uncertain)


def test_the_summary_has_the_figures_worked_by_hand():
    summary = summary_of("11111" + "23344" + "33333" + "44444")
    assert (summary.precision, summary.nearly_right) == (16 / 20, 18 / 20)
    assert [row["label"] for row in summary.weakest] == ["2", "3", "4"]


def test_tags_that_are_numbers_are_not_ratings():
    chosen = LabelMatrix.of([["1"], ["2"]], STARS)
    outcomes = outcomes_of("multi", STARS, [["1", "3"], ["4"]], chosen)
    rows = [{"label": label, "trained_on": 9, "f1": 0, "rows": 1} for label in STARS]
    summary = Summary.of(rows, outcomes, is_uncertain=False)
    assert (summary.nearly_right, summary.precision, summary.recall) == (None, 1 / 2, 1 / 3)


@pytest.mark.parametrize(
    ("answers", "facts", "advice"),
    [
        (TRUTH, {}, "newer texts"),
        (TRUTH, {"is_uncertain": True}, "more texts"),
        (TRUTH.replace("2", "3"), {}, "check labels"),
        (TRUTH.replace("2", "3"), {"trained_on": (90, 20, 90, 90)}, "weakest label"),
        (TRUTH.replace("2", "3"), {"trained_on": (90, 5, 5, 90)}, "rare labels"),
    ],
)
def test_the_advice_follows_the_cause(answers, facts, advice):
    assert summary_of(answers, **facts).advice == advice


def test_many_labels_are_grouped_by_their_tree_or_by_the_alphabet():
    rows = [{"label": f"c{number:02}"} for number in reversed(range(60))]
    groups = group_labels(rows, LabelScheme())
    assert [group.title for group in groups] == ["c00 – c39", "c40 – c59"]
    parents = {f"c{number:02}": "odd" if number % 2 else "even" for number in range(60)}
    groups = group_labels(rows, LabelScheme(parents=parents))
    assert [(group.title, len(group.rows)) for group in groups] == [("even", 30), ("odd", 30)]


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("/ws/store/train/0123456789abcdef01234567/model", "version 01234567"),
        ("ws/store/train/0123456789abcdef01234567/linear", "version 01234567 (linear)"),
        ("reviews@3", "reviews, version 3"),
        ("/home/me/models/spring/", "spring"),
    ],
)
def test_a_model_is_not_named_by_its_path(name, shown):
    assert name_model(name) == shown


def test_rounding_hides_no_mistake():
    shares = [0, 0.004, 0.5, 0.996, 1]
    assert list(map(share_in_words, shares)) == ["0%", "under 1%", "50%", "over 99%", "100%"]


def test_every_metric_has_a_definition():
    parts = _templates().get_template("parts.html").module
    assert all(parts.definition(metric).endswith(".") for metric in METRIC_NAMES)
