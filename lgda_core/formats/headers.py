"""Finds the header among a table's first rows, and any further header rows under it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from lgda_core.formats.names import NameMatch, is_question, label_match, normalize_name, text_match
from lgda_core.formats.rows import Cells, clean_text

SAMPLED_ROWS = 200
_TITLE_ROWS = 30
_MOST_DESCRIBING_ROWS = 3
_NUMBER_OR_DATE = re.compile(r"[-+]?\d[\d.,:/TZ +-]*([AP]M)?")
# What survey tools write under a question, to say what kind of answer or field it is.
_FIELD_KIND = re.compile(r'\{\s*"ImportId".*|Open-Ended Response', re.DOTALL)


@dataclass(frozen=True)
class Header:
    start: int  # How many rows lie above it.
    present: bool
    width: int
    known_names: int  # How many of the two columns, the text and the label, it names.


def find_header(sample: Sequence[Sequence[Any]], given: Sequence[str]) -> Header:
    """Find the header among the first rows. It may sit under a title, or be missing.

    `given` holds the columns that the user or a model asks for, by name or number.
    """
    rows = [[clean_text(cell) for cell in row] for row in sample]
    if not any(map(any, rows)):
        return Header(0, present=False, width=0, known_names=0)

    def score(start: int) -> tuple[int, bool, int]:
        row, below = rows[start], rows[start + 1 :]
        looks_like_names = _looks_like_names(row, below, given)
        names = [
            name for column, name in enumerate(row) if name and not _recurs(row, column, below)
        ]
        # "Great review" could name a column, but only where the cells beside it are names too.
        least = NameMatch.FAIR if looks_like_names and len(row) > 1 else NameMatch.USUAL
        return _count_known(names, given, least), looks_like_names, _filled(row)

    starts = _possible_starts(rows)
    start = max(starts, key=score)
    if not score(start)[0]:
        start = next((start for start in starts if _filled(rows[start]) > 1), starts[-1])
    known, looks_like_names, _ = score(start)
    # A row that names groups of columns can have as many cells as the header under it.
    may_be_groups = known < 2 and start + 1 < len(rows) and not count_given(rows[start], given)
    if may_be_groups and score(start + 1)[:2] == (2, True):
        return Header(start + 1, present=True, width=len(rows[start + 1]), known_names=2)
    if known or looks_like_names:
        return Header(start, present=True, width=len(rows[start]), known_names=known)
    # With no header, a sparse first row is data, and not a title.
    return Header(0, present=False, width=len(rows[start]), known_names=0)


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _possible_starts(rows: list[list[str]]) -> list[int]:
    """List the rows that are fuller than all above them, as a header is fuller than a title."""
    first = next(index for index, row in enumerate(rows) if any(row))
    starts, fullest = [], 0
    for index, row in enumerate(rows[first : first + _TITLE_ROWS], first):
        if _filled(row) > fullest:
            starts.append(index)
            is_remark = row[0].startswith("# ")
            fullest = fullest if is_remark else _filled(row)
    return starts


def count_given(names: list[str], given: Sequence[str]) -> int:
    wanted = {normalize_name(name) for name in given if not name.isdecimal()}
    return sum(normalize_name(name) in wanted for name in names)


def _count_known(names: list[str], given: Sequence[str], least: NameMatch) -> int:
    others = [name for name in names if not count_given([name], given)]
    has_text = any(text_match(name) >= least for name in others)
    has_label = any(label_match(name) >= least for name in others)
    return min(2, len(names) - len(others) + has_text + has_label)


def _looks_like_names(row: list[str], below: list[list[str]], given: Sequence[str]) -> bool:
    if row == [str(position) for position in range(len(row))] and len(row) > 1:
        return True  # pandas numbers the columns of a frame that has no names.
    if any(map(_says_field_kinds, below[:_MOST_DESCRIBING_ROWS])):
        return True  # The rows between may repeat its names, as data would.
    names = {column: name for column, name in enumerate(row) if name}
    if any(
        _NUMBER_OR_DATE.fullmatch(name) or _recurs(row, at, below) for at, name in names.items()
    ):
        return False
    sentences = list(filter(_is_sentence, names.values()))
    if not sentences:
        return True
    # A form's columns are named by its questions, but a text can be a question too.
    if len(names) < 2:
        return False
    if all(map(is_question, sentences)) and _count_known(row, given, NameMatch.FAIR) == 2:
        return True
    columns = ((name, _column(below, column)) for column, name in names.items())
    return any(_is_name_of(name, values) for name, values in columns)


def _is_sentence(cell: str) -> bool:
    return len(cell) > 60 or len(cell.split()) > 4 or cell.endswith(tuple(".!。！"))


def _column(rows: list[list[str]], column: int) -> list[str]:
    return [row[column] for row in rows if column < len(row) and row[column]]


def _are_numbers(values: list[str]) -> bool:
    """Tell whether a column holds numbers or dates, allowing for a second row of names."""
    numbers = sum(bool(_NUMBER_OR_DATE.fullmatch(value)) for value in values)
    return numbers > 1 and numbers >= min(0.9 * len(values), len(values) - 2)


def _is_name_of(cell: str, values: list[str]) -> bool:
    """Tell whether a cell looks like the name of these values, and not like one of them."""
    is_worded = len(cell) > 4 and not any(map(str.isdecimal, cell[0] + cell[-1]))  # Not N/A.
    return (is_worded and _are_numbers(values)) or _asks_for(cell, values)


def _asks_for(cell: str, values: list[str]) -> bool:
    """Tell whether a cell is a question or a request, over answers from a short list."""
    is_asking = is_question(cell) or cell.endswith((".", "。"))
    if not is_asking or (len(cell.split()) < 3 and cell.isascii()) or len(values) < 2:
        return False
    if _are_numbers(values):
        return True
    is_short_list = len(set(values)) <= 0.7 * len(values)
    return is_short_list and not any(is_question(value) or _is_sentence(value) for value in values)


def _recurs(row: list[str], column: int, below: list[list[str]]) -> bool:
    """Tell whether a cell recurs in its column, as data does. A repeated header is ignored."""
    value = row[column : column + 1]
    same = (other for other in below if other[column : column + 1] == value and other != row)
    return len(list(islice(same, 2))) >= (1 if len(below) < 20 else 2)


def count_describing_rows(rows: Sequence[Cells]) -> int:
    """Count the first rows that still describe the columns, as in the exports of survey tools."""
    names = list(rows[0]) if rows else []
    grid = [[clean_text(cells.get(name)) for name in names] for cells in rows[:SAMPLED_ROWS]]
    for count in range(min(_MOST_DESCRIBING_ROWS, len(grid) - 1), 0, -1):
        if _says_field_kinds(grid[count - 1]):
            return count
    return int(len(grid) > 2 and _describes(names, grid[0], grid[1:]))


def _says_field_kinds(row: list[str]) -> bool:
    return any(map(_FIELD_KIND.fullmatch, row))


def _describes(names: list[str], row: list[str], below: list[list[str]]) -> bool:
    restated = sum(
        bool(_letters(cell)) and _letters(cell) == _letters(name) and cell != name
        for name, cell in zip(names, row, strict=True)
    )
    if restated > 1:  # Start Date under StartDate.
        return True
    answers = [(cell, _column(below, column)) for column, cell in enumerate(row) if cell]
    # An answer would have a number or a date wherever the rows below have one.
    if any(cell[0].isdecimal() and _are_numbers(values) for cell, values in answers):
        return False
    if len(answers) < len(row) and {cell for cell, _ in answers} == {"Response"}:
        return not any("Response" in values for _, values in answers)
    return any(_asks_for(cell, values) for cell, values in answers)


def _letters(name: str) -> str:
    return "".join(filter(str.isalpha, name.casefold()))
