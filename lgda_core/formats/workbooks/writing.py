"""Writes an xlsx workbook, laid out for a person to read and to label in."""

import datetime
import math
import tempfile
from collections.abc import Collection, Iterable
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from lgda_core.errors import InputError
from lgda_core.formats.limits import SHEET_CELL_CHARACTERS, SHEET_COLUMNS, SHEET_ROWS
from lgda_core.formats.values import as_text, python_rows

_REMEDY = "Give --out a name that ends in .csv or .parquet."
LABELS_SHEET = "lgda labels"  # It is hidden, and holds the entries of the drop-down list.
_ROWS_MEASURED, _NARROWEST, _WIDEST = 200, 10, 80


class DropDown(NamedTuple):
    column: str
    labels: list[str]
    warns: bool  # Whether any other value gets a warning. A cell of tags may hold several.


def check_sheet_row(number: int, row: Collection[Any], place: str) -> None:
    """Refuse a row that no sheet can hold. The header's number is 0."""
    if number >= SHEET_ROWS or len(row) > SHEET_COLUMNS:
        raise InputError(
            f"{place} does not fit an xlsx sheet, which holds {SHEET_ROWS - 1:,} rows and "
            f"{SHEET_COLUMNS:,} columns. {_REMEDY}"
        )
    if (longest := max(map(len, map(as_text, row)), default=0)) > SHEET_CELL_CHARACTERS:
        raise InputError(
            f"{place} has a cell of {longest:,} characters, and the limit of an xlsx sheet "
            f"is {SHEET_CELL_CHARACTERS:,}. {_REMEDY}"
        )


def write_workbook(
    path: Path, schema: pa.Schema, batches: Iterable[pa.RecordBatch], drop_down: DropDown | None
) -> None:
    import xlsxwriter  # Slow to import, and seldom needed.

    with tempfile.TemporaryDirectory() as scratch:
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        options["default_date_format"] = "yyyy-mm-dd hh:mm:ss"
        book = xlsxwriter.Workbook(path, options)
        sheet = book.add_worksheet("predictions")
        rows = chain([schema.names], python_rows(batches))
        first_rows = list(islice(rows, _ROWS_MEASURED))
        _lay_out(book, sheet, first_rows, drop_down)
        for number, row in enumerate(chain(first_rows, rows)):
            check_sheet_row(number, row, f"Row {number + 1} of the output")
            for column, value in enumerate(row):
                _write_cell(sheet, number, column, value)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None  # The OSError, such as a full disk.


def _lay_out(book: Any, sheet: Any, first_rows: list[Any], drop_down: DropDown | None) -> None:
    wrapped = book.add_format({"text_wrap": True, "valign": "top"})
    for column, cells in enumerate(zip(*first_rows, strict=True)):
        if drop_down and cells[0] == drop_down.column:
            cells = (*cells, *drop_down.labels)
            # The labels get a sheet, as a rule's own list is limited to 255 characters.
            entries = book.add_worksheet(LABELS_SHEET)
            entries.hide()
            for row, label in enumerate(drop_down.labels):
                _write_cell(entries, row, 0, label)
            source = f"='{LABELS_SHEET}'!$A$1:$A${len(drop_down.labels)}"
            rule = {"validate": "list", "source": source, "error_type": "warning"}
            sheet.data_validation(
                1, column, SHEET_ROWS - 1, column, rule | {"show_error": drop_down.warns}
            )
        longest = max(len(as_text(cell)) for cell in cells)
        sheet.set_column(column, column, min(max(longest + 2, _NARROWEST), _WIDEST), wrapped)
    sheet.set_row(0, None, book.add_format({"bold": True}))
    sheet.freeze_panes(1, 0)


def _write_cell(sheet: Any, row: int, column: int, value: Any) -> None:
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    # A sheet keeps 15 digits, so a longer id would lose its last ones.
    elif (isinstance(value, int) and abs(value) < 10**15) or (
        isinstance(value, float) and math.isfinite(value)
    ):
        sheet.write_number(row, column, value)
    elif isinstance(value, datetime.datetime) and not value.tzinfo and value.year > 1900:
        sheet.write_datetime(row, column, value)
    elif text := as_text(value):
        # xlsxwriter takes <r>...</r> for its own markup, and would not escape it.
        sheet.write_string(row, column, text + " " if text.endswith("</r>") else text)
