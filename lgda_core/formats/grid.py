"""Makes a Table of a grid of cells, from a CSV file or a sheet."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from lgda_core.errors import InputError
from lgda_core.formats.headers import Header
from lgda_core.formats.rows import Row, Table, check_width, clean_text, column_names, is_blank

GridRow = tuple[int, Sequence[Any]]  # A line or row number, and the cells.

_CODE_FENCE = "```"
_NO_NAME = re.compile(r"(Unnamed: \d+)?")  # pandas gives such names, and saves them.


def table_of_grid(
    name: str,
    grid: Iterator[GridRow],
    header: Header,
    unit: str,
    warnings: list[str],
    *,
    strict: bool = False,
) -> Table:
    """A cell beyond the header starts an unnamed column or, if `strict`, is an error."""
    check_width(name, header.width)
    grid = islice(grid, header.start, None)
    header_cells = list(next(grid, (0, []))[1]) if header.present else [""] * header.width
    check_width(name, len(header_cells))
    grid = _without_padding(grid, keep_blank_lines=header.width == 1)
    grid = _noting_spills(grid, header_cells, unit, warnings)
    grid = _checking_widths(name, grid, len(header_cells), warnings) if strict else grid
    columns = column_names(header_cells)

    def rows() -> Iterator[Row]:
        names = columns
        for number, cells in grid:
            if len(cells) > len(names) and not all(map(is_blank, cells[len(names) :])):
                check_width(name, len(cells))
                names = column_names(header_cells + [""] * (len(cells) - len(header_cells)))
            yield number, dict(zip(names, cells, strict=False))

    return Table(name, rows(), columns, unit, has_header=header.present, warnings=warnings)


def _checking_widths(
    name: str, grid: Iterator[GridRow], width: int, warnings: list[str]
) -> Iterator[GridRow]:
    is_first_short_line = True
    for number, cells in grid:
        if len(cells) > width and not all(map(is_blank, cells[width:])):
            raise InputError(
                f"{name}, line {number} has {len(cells):,} cells, but the table has {width} "
                "columns. Put double quotes around a cell that holds the separator, and double "
                "the quote marks inside it."
            )
        if 0 < len(cells) < width and is_first_short_line:
            is_first_short_line = False
            warnings.append(
                f"Line {number} is the first with too few cells: {len(cells)} of {width}. "
                "A text that holds a line break needs double quotes around it."
            )
        yield number, cells


def _noting_spills(
    grid: Iterator[GridRow], header_cells: list[Any], unit: str, warnings: list[str]
) -> Iterator[GridRow]:
    """Warn of the first row that has a value to the right of a named column, under no name."""
    named = [at for at, name in enumerate(header_cells) if not _NO_NAME.fullmatch(clean_text(name))]
    gaps = sorted(set(range(named[0], named[-1])) - set(named)) if named else []
    for number, cells in grid if named else ():
        yield number, cells
        unnamed = [cells[at] for at in gaps if at < len(cells)] + list(cells[named[-1] + 1 :])
        if not all(map(is_blank, unnamed)):
            warnings.append(
                f"{unit.title()} {number} is the first that runs on into a column with no name. If "
                "a text was cut at its commas, only its start is read. Join and quote its cells."
            )
            break
    yield from grid


def _without_padding(grid: Iterator[GridRow], *, keep_blank_lines: bool) -> Iterator[GridRow]:
    """Drop blank lines and the empty rows at the end. An empty row among others stays a row."""
    held: list[int] = []
    for number, row in grid:
        if all(map(is_blank, row)):
            if len(row) > 1 or keep_blank_lines:
                held.append(number)
        elif row[0] != _CODE_FENCE or len(row) > 1:
            if held:
                yield from ((empty, ()) for empty in held)
                held.clear()
            yield number, row
