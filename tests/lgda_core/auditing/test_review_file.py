import polars as pl
import pytest

from lgda_core.auditing.review_file import ReviewFile
from lgda_core.dataset.inputs import Inputs
from lgda_core.dataset.predictions import check_fit
from lgda_core.errors import InputError
from lgda_core.settings.schema import ReadSettings
from tests.lgda_core.dataset.test_exports import SHAPES, lines
from tests.saved_models import saved_model

ROWS = [("It was awful", "1"), ("It was okay", "3"), ("It was superb", "5")]
EXPORTS = {
    **{name: lines(SHAPES[name](*row) for row in ROWS) for name in ("annotations", "chat")},
    "a file for each label": {f"{label}.txt": f"\n{text}.\n" for text, label in ROWS},
}


def write_review(source, out, task):
    doubts = {"doubt": [0.9, 0.8, 0.7], "suggested": [["5"]] * 3, "reason": "", "disputed": ""}
    review = ReviewFile(source, ReadSettings(), saved_model(task))
    review.write(out, pl.DataFrame(doubts), pl.DataFrame(schema=["row", "other"]))


@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_gets_a_label_column_that_can_be_corrected(files, export):
    source, out = files.save(EXPORTS[export], "a.json"), files.folder() / "audit.csv"
    write_review(source, out, "single")

    table = pl.read_csv(out, infer_schema=False)
    (column,) = files.read(source).report["label_columns"]
    assert table[column].to_list() == ["1", "3", "5"]
    table.with_columns(pl.Series(column, ["3", "3", "5"])).write_csv(out)
    for corrected in (files.read(out), files.read(source, corrections=str(out))):
        assert (corrected.report["task"], corrected.labels) == ("single", [["3"], ["3"], ["5"]])


def test_a_row_that_nobody_annotated_does_not_come_back_as_one_without_tags(files):
    tags = [[{"tags": ["a", "b"]}], [{"tags": ["a"]}], [{"tags": []}], []]
    records = ({"text": f"Row {at}", "annotations": each} for at, each in enumerate(tags))
    out = files.folder() / "audit.csv"
    write_review(files.save(lines(records), "a.jsonl"), out, "multi")
    assert files.read(out).labels == [["a", "b"], ["a"], []]


def test_a_text_too_long_for_a_sheet_is_refused_by_its_row(files):
    inputs = Inputs(files.save(f"text,label\nShort,a\n{'long ' * 8_000},b\n"), ReadSettings(), ())
    check_fit(inputs, files.folder() / "audit.csv")
    with pytest.raises(InputError, match=r"line 3 has a cell of 40,000 characters.* 32,767"):
        check_fit(inputs, files.folder() / "audit.xlsx")
