"""What `suggest` and `audit` may replace, with the files that they really write."""

import openpyxl
import polars as pl
import pytest

from lgda_core.auditing.review_file import ReviewFile, file_for_unlabelled, protect_typed_work
from lgda_core.dataset.inputs import read_columns
from lgda_core.errors import InputError
from lgda_core.formats.writing import write_table
from lgda_core.monitoring.suggestion_file import write_suggestions
from lgda_core.settings.schema import ReadSettings
from tests.saved_models import saved_model

DATA = "id,text,rating,notes\n007,=It was awful,1,\n008,Café was okay,3,\n009,It was superb,5,\n"
POOL = "id,text,rating,notes\n1,=A lovely box,,\n2,A broken café,,\n3,An average day,3,\n"


class Output:
    """One of the three files, and the check that writing it again makes."""

    def __init__(self, kind, ending, files):
        self.kind, self.out = kind, files.folder() / f"out.{ending}"
        self.data, self.pool = files.save(DATA), files.save(POOL)
        self.path = file_for_unlabelled(self.out) if kind == "to label" else self.out

    def write(self, **reading):
        settings = ReadSettings(**reading)
        if self.kind == "suggest":
            write_suggestions(saved_model(), self.pool, settings, 5, self.out)
            return
        protect_typed_work(self.data, settings, self.out, self.pool)
        doubts = {"doubt": [0.9, 0.8, 0.7], "suggested": [["5"]] * 3, "reason": "", "disputed": ""}
        review = ReviewFile(self.data, settings, saved_model())
        review.write(self.out, pl.DataFrame(doubts), pl.DataFrame(schema=["row", "other"]))
        review.write_unlabelled(self.pool, file_for_unlabelled(self.out))

    def edit(self, change):
        table = change(pl.DataFrame(read_columns(self.path))).to_arrow()
        write_table(self.path, table)

    def type(self, column, value):
        self.edit(lambda rows: rows.with_columns(pl.lit(value).alias(column)))

    def assert_refused(self, cause, **reading):
        before = self.path.read_bytes()
        with pytest.raises(InputError, match=f"{self.path.name} .*{cause}.*--overwrite"):
            self.write(**reading)
        assert self.path.read_bytes() == before


@pytest.fixture(params=["suggest", "audit", "to label"])
def kind(request):
    return request.param


@pytest.mark.parametrize("ending", ["csv", "tsv.gz", "jsonl", "json", "parquet", "xlsx"])
def test_a_file_is_replaced_until_a_label_is_typed(files, kind, ending):
    output = Output(kind, ending, files)
    output.write()
    output.edit(lambda rows: rows.reverse())
    output.write()
    output.type("label" if kind == "suggest" else "rating", "3")
    output.assert_refused("labels that a person gave")


@pytest.mark.parametrize("column", ["notes", "my verdict", "input_rating"])
def test_values_in_another_column_are_kept_too(files, kind, column):
    output = Output(kind, "csv", files)
    output.write()
    output.type(column if kind == "suggest" else column.replace("input", "my"), "5")
    output.assert_refused("")


def test_saving_in_a_spreadsheet_is_no_edit_but_a_second_sheet_is(files, kind):
    output = Output(kind, "xlsx", files)
    output.write()
    book = openpyxl.load_workbook(output.path)
    for row in book.active.iter_rows():
        for cell in row:
            cell.value = int(cell.value) if str(cell.value).isdigit() else cell.value
            cell.data_type = "s" if cell.data_type == "f" else cell.data_type
    book.save(output.path)
    output.write()
    book.create_sheet("Doubts").append(["Ask about the first row"])
    book.save(output.path)
    output.assert_refused("second sheet")


@pytest.mark.parametrize("contents", [b"text,rating\nMine,1\n", b"Buy milk", b"\xff\x00\x81"])
def test_a_file_of_another_origin_is_kept(files, kind, contents):
    output = Output(kind, "csv", files)
    output.path.write_bytes(contents)
    output.assert_refused("is not")


def test_an_untouched_file_is_replaced_after_the_data_changed(files, kind):
    output = Output(kind, "csv", files)
    output.write()
    output.data.write_text(DATA.replace("awful,1", "dire,3"))
    output.pool.write_text(POOL.replace("lovely", "perfect"))
    output.write()
    assert ("dire" if kind == "audit" else "perfect") in output.path.read_text()


def test_an_audit_replaces_its_own_corrections_only_if_it_carries_them_all(files):
    output = Output("audit", "csv", files)
    output.write()
    output.edit(lambda rows: rows.with_columns(pl.col("rating").replace("1", "3")))
    for _ in range(2):
        output.write(corrections=str(output.out))
    assert read_columns(output.out)["rating"] == ["3", "3", "5"]
    output.assert_refused("labels that a person gave")  # It now has the only copy of them.
    output.data.write_text(DATA.replace("007,=It was awful", "010,Another text"))
    output.assert_refused("labels that a person gave", corrections=str(output.out))
