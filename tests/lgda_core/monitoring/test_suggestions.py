import csv

import numpy as np
import openpyxl
import pytest

from lgda_core.dataset.read import check_dataset
from lgda_core.monitoring.suggestion_file import write_suggestions
from lgda_core.monitoring.suggestions import measure_uncertainty, pick_to_label
from lgda_core.settings.schema import ReadSettings
from tests.corpus import planted_rows, write_rows
from tests.saved_models import saved_model


def test_uncertainty_equals_values_worked_by_hand():
    chances = np.array([[0.1, 0.2, 0.7]])
    assert measure_uncertainty(chances, "single") == pytest.approx([0.5])
    assert measure_uncertainty(chances, "multi") == pytest.approx([0.6])


def test_picks_cover_a_label_without_rows_and_then_each_kind_of_uncertain_text():
    """Twenty near copies are the most uncertain, and uncertainty alone would pick only those."""
    kinds = np.repeat([0, 1, 2, 3, 4], [20, 5, 5, 100, 1])
    chances = [[0.5, 0.5, 0], [0.6, 0.4, 0], [0.4, 0.6, 0], [1, 0, 0], [0, 0.1, 0.9]]
    vectors = np.eye(5)[kinds] + np.random.default_rng(0).normal(0, 0.01, (len(kinds), 5))
    picks = pick_to_label(np.array(chances)[kinds], vectors, [9, 9, 0], "single", 4)
    assert kinds[picks].tolist() == [4, 0, 1, 2]


def test_identical_vectors_still_give_as_many_distinct_picks_as_asked():
    picks = pick_to_label(np.full((9, 2), 0.5), np.ones((9, 3)), [1, 1], "single", 20)
    assert sorted(picks) == list(range(9))


def test_the_file_leaves_out_known_rows_and_trains_beside_them_once_filled_in(tmp_path):
    earlier = [{"text": row["text"], "rating": row["label"]} for row in planted_rows(7)[2:]]
    new = [{"text": row["text"], "rating": ""} for row in planted_rows(6, seed=5)]
    pool = [*earlier, earlier[0] | {"rating": ""}, *new, new[0], {"text": "done", "rating": "1"}]
    source, folder = write_rows(tmp_path / "pool.csv", pool), tmp_path / "labelled"

    facts = write_suggestions(saved_model(), source, ReadSettings(), 50, folder / "next.csv")
    with (folder / "next.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert sorted(row["text"] for row in rows) == sorted(row["text"] for row in new)
    assert facts["warnings"] == ["Only 6 texts are new, distinct and unlabelled."]
    assert {row["label"] for row in rows} == {""}

    write_rows(folder / "next.csv", [row | {"label": row["suggestion"]} for row in rows])
    write_rows(folder / "first.csv", earlier)
    assert check_dataset(folder, ReadSettings())["labels"] == {"1": 4, "3": 3, "5": 4}


@pytest.mark.parametrize(
    ("earlier", "pool", "label"),
    [
        ("text,queue\nOne,a\nTwo,b\n", "", "queue"),
        ("text,queue\nOne,a\nTwo,b\n", "queue,", "queue"),
        ("text,queue\nOne,a\nTwo,b\n", "", "2"),
        ("text,tags\nOne,['a']\nTwo,['b']\n", "", "tags"),
    ],
)
def test_a_filled_in_file_trains_beside_rows_whose_label_has_another_name(
    files, earlier, pool, label
):
    gap = "," if pool else ""
    filled = f"text,{pool}suggestion,label\nThree,{gap}a,b\nFour,{gap}a,a|b\n"
    read = files.read({"first.csv": earlier, "next.csv": filled}, label=(label,))
    assert read.rows == [("One", "a"), ("Two", "b"), ("Three", "b"), ("Four", "a+b")]


def test_a_full_column_that_is_named_is_read_even_beside_suggestions(files):
    data = "text,queue,suggestion,label\nOne,a,c,e\nTwo,b,d,f\n"
    assert files.read(data, label=("queue",)).labels == [["a"], ["b"]]
    assert files.read(data, label=("suggestion",)).labels == [["c"], ["d"]]


def test_a_workbook_is_laid_out_for_labelling_and_comes_with_a_label_list(tmp_path):
    source, out = write_rows(tmp_path / "pool.csv", planted_rows(20, seed=5)), tmp_path / "a/n.xlsx"
    write_suggestions(model := saved_model(), source, ReadSettings(), 5, out)
    book = openpyxl.load_workbook(out)
    sheet, entries = book.worksheets
    assert (sheet.freeze_panes, sheet["A2"].alignment.wrap_text) == ("A2", True)
    assert sheet.column_dimensions["A"].width > 40
    (rule,) = sheet.data_validations.dataValidation
    column = sheet.cell(1, sheet.max_column)
    assert (column.value, f"{column.column_letter}2" in rule) == ("label", True)
    assert rule.formula1 == f"'{entries.title}'!$A$1:$A$3"
    assert (entries.sheet_state, [cell.value for cell in entries["A"]]) == ("hidden", model.labels)

    for row, label in enumerate(["1", "3", "5", "5", "5 "], start=2):
        sheet.cell(row, column.column, label)
    book.save(out)
    listed = ReadSettings(label_list=str(tmp_path / "a/n.label-list.csv"))
    assert check_dataset(out.parent, listed)["labels"] == {"1": 1, "3": 1, "5": 3}
