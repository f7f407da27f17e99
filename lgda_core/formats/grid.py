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
    columns = column_names(header_cells)
    # A value in a gap between the named columns, or after them, may be the end of a text.
    named = [at for at, name in enumerate(header_cells) if not _NO_NAME.fullmatch(clean_text(name))]
    gaps = sorted(set(range(named[0], named[-1])) - set(named)) if named else []

    def rows() -> Iterator[Row]:
        names, looks_for_spill, looks_for_short_line = columns, bool(named), strict
        for number, cells in _without_padding(grid, keep_blank_lines=header.width == 1):
            if len(cells) > len(names) and not all(map(is_blank, cells[len(names) :])):
                if strict:
                    raise InputError(
                        f"{name}, line {number} has {len(cells):,} cells, but the table has "
                        f"{len(names)} columns. Put double quotes around any cell that holds the "
                        'separator, and write a quote mark inside a cell as "".'
                    )
                check_width(name, len(cells))
                names = column_names(header_cells + [""] * (len(cells) - len(header_cells)))
            if looks_for_short_line and 0 < len(cells) < len(names):
                looks_for_short_line = False
                warnings.append(
                    f"Line {number} is the first with too few cells: {len(cells)} of {len(names)}. "
                    "If a text holds a line break, put double quotes around it."
                )
            if looks_for_spill:
                unnamed = [*(cells[at] for at in gaps if at < len(cells)), *cells[named[-1] + 1 :]]
                if not all(map(is_blank, unnamed)):
                    looks_for_spill = False
                    warnings.append(
                        f"{unit.title()} {number} is the first that runs on into a column with no "
                        "name. If a text was split at its commas, only its start was read: put "
                        "the whole text in one quoted cell."
                    )
            yield number, dict(zip(names, cells, strict=False))

    return Table(name, rows(), columns, unit, has_header=header.present, warnings=warnings)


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
