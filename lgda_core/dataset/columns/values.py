"""Judges what a column, or a field at a dotted path, holds in a table's first rows."""

import re
from typing import Any

from lgda_core.formats.nested import field_of
from lgda_core.formats.rows import Table, clean_text, listing, unnamed_column

YES = frozenset({"1", "1.0", "1,0", "true", "yes", "y", "x"})
NO = frozenset({"", "0", "0.0", "0,0", "false", "no", "n"})
_FILLERS = ("NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "None", "NULL", "null", "\\N")
_NUMBER = re.compile(r"[-+]?[\d.,]+")


def first_values(table: Table, name: str) -> list[str]:
    values = (clean_text(field_of(cells, name)) for cells in table.head)
    return [value for value in values if value not in ("", "[]")]


def is_mostly_empty(table: Table, name: str) -> bool:
    return len(first_values(table, name)) < len(table.head) / 2


def is_numeric(table: Table, name: str) -> bool:
    values = first_values(table, name)
    return bool(values) and all(map(_NUMBER.fullmatch, values))


def is_prose(table: Table, name: str) -> bool:
    values = first_values(table, name)
    worded = sum(map(_is_worded, values))
    return worded > len(values) / 2 and len(set(values)) > len(values) / 2


def is_binary(table: Table, name: str) -> bool:
    return {value.lower() for value in first_values(table, name)} <= YES | NO


def has_few_values(table: Table, name: str) -> bool:
    values = first_values(table, name)
    if not values:  # A tag can be so rare that the first rows lack it.
        return name != unnamed_column(table.columns.index(name) + 1)
    return is_binary(table, name) or len(set(values)) <= min(50, len(values) * 0.7)


def are_indicators(table: Table, names: tuple[str, ...]) -> bool:
    values = [value.lower() for name in names for value in first_values(table, name)]
    return sum(value in YES or value in NO for value in values) >= 0.9 * max(1, len(values))


def find_fillers(table: Table, names: tuple[str, ...]) -> tuple[str, ...]:
    """Find the words, such as R's NA, that stand in the unused cells of several tag columns."""
    rows = [[clean_text(field_of(cells, name)) for name in names] for cells in table.head]
    has_blanks = any("" in row for row in rows if any(row))

    def is_filler(word: str) -> bool:
        # If unused cells are blank, an NA in the first column is a tag, unless a row has two.
        could_be_tag = has_blanks and any(row[0] == word for row in rows)
        return max((row.count(word) for row in rows), default=0) > int(could_be_tag)

    if fillers := tuple(filter(is_filler, _FILLERS)):
        table.warnings.append(f"In the tag columns, {listing(fillers)} was read as an empty cell.")
    return fillers


def holds_structure(table: Table, name: str) -> bool:
    return _is_structure([field_of(cells, name) for cells in table.head])


def _is_structure(cell: Any) -> bool:
    if isinstance(cell, list):
        return any(map(_is_structure, cell))
    return isinstance(cell, dict | bytes)


def _is_worded(value: str) -> bool:
    lacks_spaces = value > "\u2e80" or "\u0e00" < value < "\u0f00"  # CJK; Thai and Lao.
    return len(value.split()) > 3 or (len(value) > 8 and lacks_spaces)
