"""A script that reads a workbook from standard input, and pickles its sheets to standard output.

calamine allocates the whole rectangle of a sheet, and aborts its process if that fails. So it
gets a process of its own, whose one argument is its limit on memory, in bytes.
"""

import datetime
import io
import pickle
import sys
from contextlib import suppress
from typing import Any

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum


def read_sheets(contents: bytes) -> tuple[dict[str, list[list[Any]]], list[str]]:
    """Give the rows of each sheet by its title, and the titles of the visible sheets."""
    book = CalamineWorkbook.from_filelike(io.BytesIO(contents))
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    visible = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
    return {each.name: _rows(book, each.name) for each in sheets}, visible


def _rows(book: CalamineWorkbook, title: str) -> list[list[Any]]:
    sheet = book.get_sheet_by_name(title)
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for row in rows:
        while row and isinstance(row[-1], str) and not row[-1].strip():
            row.pop()
        row[:] = map(_cell, row)
    return rows


def _cell(value: Any) -> Any:
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    if type(value) is datetime.date:
        return datetime.datetime.combine(value, datetime.time())
    return None if value == "" else value


if __name__ == "__main__":
    with suppress(ImportError, ValueError, OSError):  # Not every system has such a limit.
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (int(sys.argv[1]), int(sys.argv[1])))
    pickle.dump(read_sheets(sys.stdin.buffer.read()), sys.stdout.buffer)
