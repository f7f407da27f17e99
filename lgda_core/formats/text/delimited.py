"""Reads CSV with any usual separator, and plain text with one text a line."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from lgda_core.formats.files import InputFile
from lgda_core.formats.grid import GridRow, table_of_grid
from lgda_core.formats.headers import SAMPLED_ROWS, Header, find_header
from lgda_core.formats.limits import MAX_COLUMNS
from lgda_core.formats.names import is_own_output
from lgda_core.formats.rows import Table, batched
from lgda_core.formats.text.quoting import NO_SEPARATOR, Dialect, split_cells
from lgda_core.formats.values import unescape_formula

_SEPARATORS = "\t,;|"  # A tie goes to the earlier.
_EXCEL_HINT = re.compile(r'"?sep=([^"\s]|\t)"?\W*', re.IGNORECASE)
_SAMPLED_CHARACTERS = 500_000


@dataclass(frozen=True)
class _Candidate:
    """Describes how the first lines parse under one separator."""

    dialect: Dialect
    header: Header
    names: list[str]
    regularity: float  # The share of rows that are as wide as the header.


def read_delimited(file: InputFile, given: Sequence[str], *, may_be_prose: bool) -> Table:
    """Read a table. With `may_be_prose`, each line is one text unless it is clearly a table."""
    lines = file.lines()
    sample = next(
        batched(lines, 5 * SAMPLED_ROWS, _SAMPLED_CHARACTERS, lambda line: len(line[1])), []
    )
    separators = _SEPARATORS
    if sample and (hint := _EXCEL_HINT.fullmatch(sample[0][1])):
        separators, sample = hint[1], sample[1:]
    texts = [text for _, text in sample]
    candidates = [_try_separator(texts, separator, given) for separator in separators]
    single = _try_separator(texts, NO_SEPARATOR, given)
    by_number = any(map(str.isdecimal, given))  # The user then expects columns.
    chosen = _choose(candidates, single, needs_header=may_be_prose and not by_number)

    lines = chain(sample, lines)
    header = chosen.header
    warnings: list[str] = []
    grid: Iterator[GridRow]
    if chosen is single and may_be_prose and not header.known_names:
        header = Header(0, present=False, width=1, known_names=0)
        grid = ((number, [text]) for number, text in lines)
    else:
        grid = split_cells(str(file.path), lines, chosen.dialect, warnings)
    if is_own_output(chosen.names):
        grid = ((number, list(map(unescape_formula, cells))) for number, cells in grid)
    return table_of_grid(str(file.path), grid, header, "line", warnings, strict=True)


def _try_separator(texts: list[str], separator: str, given: Sequence[str]) -> _Candidate:
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True)
    try:
        rows = [row[: MAX_COLUMNS + 1] for row in islice(reader, SAMPLED_ROWS)]
    except csv.Error:  # An overlong cell, which the strict reading reports with its line.
        rows = []
    header = find_header(rows, given)
    widths = [len(row) for row in rows[header.start + header.present :] if any(row)]
    regularity = widths.count(header.width) / len(widths) if widths else float(len(rows) == 1)
    names = rows[header.start] if header.present else []
    first = texts[header.start] if texts else ""
    padded = header.present and 0 < first.count(separator + " ") >= header.width - 1
    return _Candidate(Dialect(separator, header.width, padded), header, names, regularity)


def _choose(candidates: list[_Candidate], single: _Candidate, *, needs_header: bool) -> _Candidate:
    """Pick the separator that gives the most convincing table, or else the single column."""

    def is_table(candidate: _Candidate) -> bool:
        header = candidate.header
        if header.width < 2:
            return False
        if header.known_names == 2 or header.width > MAX_COLUMNS:
            return True
        # Sentences hold commas too, so rows under a one-cell header are one column.
        if header.start > single.header.start and candidate.regularity < 0.9:
            return False
        if header.known_names:
            return not needs_header or candidate.regularity >= 0.9
        if single.header.known_names and header.start > single.header.start:
            return False
        is_tabbed = candidate.dialect.separator == "\t"
        return candidate.regularity >= 0.8 and (is_tabbed or not needs_header)

    def score(candidate: _Candidate) -> tuple[int, float]:
        return candidate.header.known_names, round(candidate.regularity, 1)

    return max(filter(is_table, candidates), key=score, default=single)
