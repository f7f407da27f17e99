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
    buffer = _LineBuffer(lines)
    exact = csv.reader(buffer, delimiter=dialect.separator, strict=True)
    trimming = csv.reader(buffer, delimiter=dialect.separator, strict=True, skipinitialspace=True)
    padded_quote = f'{dialect.separator} "'
    recent: deque[list[str]] = deque(maxlen=_RECENT_ROWS)
    while line := buffer.next_line():
        number, text = line
        if '"' not in text:
            cells = text.split(dialect.separator)
            recent.append(cells)
            yield number, [cell.lstrip(" ") for cell in cells] if dialect.padded else cells
            continue
        buffer.start_record(line)
        try:
            cells = next(trimming if dialect.padded or padded_quote in text else exact)
        except csv.Error as error:
            escaped = _with_backslashes(buffer, dialect)
            yield number, escaped or _with_literal_quotes(name, buffer, dialect, error)
            continue
        recent.append(cells)
        if len(buffer.taken) > 1 and _could_be_rows(buffer.taken, dialect, recent):
            cells = _resolve_swallowed_rows(name, buffer, dialect, warnings) or cells
        yield number, cells


class _LineBuffer:
    """Hands lines to the csv module, and remembers those of a record so that they can go back."""

    def __init__(self, lines: Iterator[Line]) -> None:
        self.lines = lines
        self.returned: deque[Line] = deque()
        self.taken: list[Line] = []
        self.ran_out = False

    def next_line(self) -> Line | None:
        return self.returned.popleft() if self.returned else next(self.lines, None)

    def start_record(self, line: Line) -> None:
        self.returned.appendleft(line)
        self.taken = []
        self.ran_out = False

    def keep_first_line(self) -> str:
        self.returned.extendleft(reversed(self.taken[1:]))
        return self.taken[0][1]

    def __iter__(self) -> "_LineBuffer":
        return self

    def __next__(self) -> str:
        if len(self.taken) > MAX_CELL_LINES:
            raise csv.Error("field limit")
        line = self.next_line()
        if line is None:
            self.ran_out = True
            raise StopIteration
        self.taken.append(line)
        return line[1] + "\n"


def _with_backslashes(buffer: _LineBuffer, dialect: Dialect) -> list[str] | None:
    """Read a line that escapes its quote marks with a backslash, as Spark and MySQL do."""
    text = buffer.taken[0][1]
    if '\\"' in text:
        with suppress(csv.Error):
            (cells,) = csv.reader([text], delimiter=dialect.separator, escapechar="\\", strict=True)
            if len(cells) == dialect.width:
                buffer.keep_first_line()
                return cells
    return None


def _with_literal_quotes(
    name: str, buffer: _LineBuffer, dialect: Dialect, error: csv.Error
) -> list[str]:
    """Split a line whose quote marks are part of its text, or raise if that is ambiguous."""
    number, text = buffer.taken[0]
    left_open = len(buffer.taken) > 1 or buffer.ran_out
    has_every_cell = text.count(dialect.separator) == dialect.width - 1
    # Tab-separated files are often written with no quoting at all.
    if has_every_cell and (dialect.separator == "\t" or not left_open):
        return _split_at_every_separator(buffer.keep_first_line(), dialect)
    if "field limit" in str(error):
        limit = f"{MAX_RECORD_CHARACTERS:,} characters or {MAX_CELL_LINES:,} lines"
        fault = f"is not closed within the limit of {limit}"
    else:
        fault = "is never closed" if buffer.ran_out else "is not closed at the end of its cell"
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


def _resolve_swallowed_rows(
    name: str, buffer: _LineBuffer, dialect: Dialect, warnings: list[str]
) -> list[str] | None:
    """Decide about a quoted cell whose every line could be a row. None keeps it as one cell."""
    ambiguity = (
        f"Lines {buffer.taken[0][0]} to {buffer.taken[-1][0]} look like separate rows, "
        "but lie between two quote marks"
    )
    if dialect.separator == "\t":
        warnings.append(f"{ambiguity}. They were read as separate rows.")
        return _split_at_every_separator(buffer.keep_first_line(), dialect)
    if len(buffer.taken) == 2:  # Too little to go on: a text with 1,000 in it can look like this.
        warnings.append(f"{ambiguity}. They were read as one row.")
        return None
    raise InputError(
        f"{name}: {ambiguity}. Remove the stray quote marks; "
        "or, if the lines are one text, save the file as JSON Lines or xlsx."
    )


def _split_at_every_separator(text: str, dialect: Dialect) -> list[str]:
    cells = []
    for cell in text.split(dialect.separator):
        quoted = _QUOTED_CELL.fullmatch(cell)
        cells.append(quoted[1].replace('""', '"') if quoted else cell)
    return cells
