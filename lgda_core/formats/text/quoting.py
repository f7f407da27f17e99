"""Splits lines into cells, without letting a stray quote mark swallow the rows after it."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from lgda_core.errors import InputError
from lgda_core.formats.files import Line
from lgda_core.formats.grid import GridRow
from lgda_core.formats.limits import MAX_CELL_LINES, MAX_RECORD_CHARACTERS

NO_SEPARATOR = "\x1f"  # The csv module needs one, even for a single column.
_QUOTED_CELL = re.compile(r'\s*"((?:[^"]|"")*+)"\s*')
_NUMBER = re.compile(r"\s*[-+]?[\d.,]+\s*")
_RECENT_ROWS, _ROWS_TO_JUDGE_BY = 200, 20

# The csv module has one limit for the whole process, by default shorter than many texts.
csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))


@dataclass(frozen=True)
class Dialect:
    separator: str
    width: int
    padded: bool  # A space follows each separator.


def split_cells(
    name: str, lines: Iterator[Line], dialect: Dialect, warnings: list[str]
) -> Iterator[GridRow]:
    unread: deque[Line] = deque()  # Lines that were wrongly taken for part of a quoted cell.
    recent: deque[list[str]] = deque(maxlen=_RECENT_ROWS)

    def next_line() -> Line | None:
        return unread.popleft() if unread else next(lines, None)

    def texts_of(record: list[Line]) -> Iterator[str]:
        """Give the csv module as many lines as it asks for, and add them to `record`."""
        yield record[0][1] + "\n"
        while len(record) <= MAX_CELL_LINES and (line := next_line()):
            record.append(line)
            yield line[1] + "\n"

    while line := next_line():
        number, text = line
        if '"' not in text:
            cells = text.split(dialect.separator)
            recent.append(cells)
            yield number, [cell.lstrip(" ") for cell in cells] if dialect.padded else cells
            continue
        record, trims = [line], dialect.padded or f'{dialect.separator} "' in text
        reader = csv.reader(
            texts_of(record), delimiter=dialect.separator, strict=True, skipinitialspace=trims
        )
        try:
            recent.append(cells := next(reader))
        except csv.Error as error:
            cells = _with_backslashes(text, dialect) or _with_literal_quotes(
                name, record, dialect, error
            )
            unread.extendleft(reversed(record[1:]))
        else:
            is_doubtful = len(record) > 1 and _could_be_rows(record, dialect, recent)
            if is_doubtful and _are_separate_rows(name, record, dialect, warnings):
                cells = _split_at_every_separator(text, dialect)
                unread.extendleft(reversed(record[1:]))
        yield number, cells


def _with_backslashes(text: str, dialect: Dialect) -> list[str] | None:
    """Read a line that escapes its quote marks with a backslash, as Spark and MySQL do."""
    with suppress(csv.Error):
        (cells,) = csv.reader([text], delimiter=dialect.separator, escapechar="\\", strict=True)
        if '\\"' in text and len(cells) == dialect.width:
            return cells
    return None


def _with_literal_quotes(
    name: str, record: list[Line], dialect: Dialect, error: csv.Error
) -> list[str]:
    """Split a line whose quote marks are part of its text, or raise if that is ambiguous."""
    number, text = record[0]
    ran_out = "end of data" in str(error)
    has_every_cell = text.count(dialect.separator) == dialect.width - 1
    # Tab-separated files are often written with no quoting at all.
    if has_every_cell and (dialect.separator == "\t" or not (len(record) > 1 or ran_out)):
        return _split_at_every_separator(text, dialect)
    fault = "is never closed" if ran_out else "is not closed at the end of its cell"
    if "field limit" in str(error) or len(record) > MAX_CELL_LINES:
        limit = f"{MAX_RECORD_CHARACTERS:,} characters or {MAX_CELL_LINES:,} lines"
        fault = f"is not closed within the limit of {limit}"
    raise InputError(
        f"{name}, line {number} opens a quote that {fault}. The file may be cut short. "
        'If not, close the quote, and write a quote mark inside a cell as "".'
    )


def _could_be_rows(lines: list[Line], dialect: Dialect, recent: Sequence[list[str]]) -> bool:
    """Tell whether the lines of one record have the cells that the `recent` rows have."""
    separator = re.escape(dialect.separator)
    if dialect.separator != "\t" and not dialect.padded:
        separator += "(?! )"  # As in a sentence.
    rows = [re.split(separator, text) for _, text in lines]
    if dialect.width == 1 or any(len(row) != dialect.width for row in rows):
        return False
    # The oldest may be the header.
    examples = [row for row in list(recent)[1:] if len(row) == dialect.width]
    if dialect.separator == "\t" or len(examples) < _ROWS_TO_JUDGE_BY:
        return True
    kinds = [set(map(_kind_of, column)) for column in zip(*examples, strict=True)]

    def fits(row: list[str]) -> bool:
        pairs = zip(row, kinds, strict=True)
        return all("prose" in usual or _kind_of(cell) in usual for cell, usual in pairs)

    return sum(map(fits, rows)) > len(rows) / 2


def _kind_of(cell: str) -> str:
    if not cell.strip():
        return "empty"
    if _NUMBER.fullmatch(cell):
        return "number"
    return "prose" if len(cell) > 40 or cell.endswith((".", "!", "?")) else "name"


def _are_separate_rows(
    name: str, record: list[Line], dialect: Dialect, warnings: list[str]
) -> bool:
    """Decide about a quoted cell whose every line could be a row, or raise if that is unsafe."""
    ambiguity = (
        f"Lines {record[0][0]} to {record[-1][0]} look like separate rows, "
        "but lie between two quote marks"
    )
    is_tabbed = dialect.separator == "\t"
    # Two lines are too little to refuse a file on: a text with 1,000 in it can look like this.
    if not is_tabbed and len(record) > 2:
        raise InputError(
            f"{name}: {ambiguity}. Remove the stray quote marks or, "
            "if the lines are one text, save the file as JSON Lines or xlsx."
        )
    warnings.append(
        f"{ambiguity}. They were read as {'separate rows' if is_tabbed else 'one row'}."
    )
    return is_tabbed


def _split_at_every_separator(text: str, dialect: Dialect) -> list[str]:
    cells = []
    for cell in text.split(dialect.separator):
        quoted = _QUOTED_CELL.fullmatch(cell)
        cells.append(quoted[1].replace('""', '"') if quoted else cell)
    return cells
