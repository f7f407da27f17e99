"""Reads a file of corrected labels, and matches it to the data's rows by id or by text."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lgda_core.dataset.columns.audit_columns import LABEL_WAS
from lgda_core.dataset.columns.choice import (
    Columns,
    choose_id,
    choose_text,
    find_column,
    match_label_columns,
)
from lgda_core.dataset.labels.cells import Chosen, LabelCell, Separated, label_cell
from lgda_core.dataset.labels.tags import read_list_literals
from lgda_core.dataset.source import SourceFile, require_file
from lgda_core.dataset.splits import text_digest
from lgda_core.dataset.tables import open_table
from lgda_core.errors import InputError
from lgda_core.formats.nested import field_of
from lgda_core.formats.rows import Cells, Table, clean_text, counted
from lgda_core.labels import canonical_label
from lgda_core.settings.schema import ReadSettings

# A row's id and text, as digests. A missing one is 0.
RowKey = tuple[int, int]
STORED_ENDING = ".lgda-corrections"
_CELL_TYPES = {kind.__name__: kind for kind in (str, tuple, Chosen, Separated)}


@dataclass(frozen=True)
class Correction:
    place: str  # Without the file's path, which no cached report may hold.
    key: RowKey
    label: LabelCell
    # The label before the correction. Only an audit's file records it.
    was: LabelCell | None
    cells: list[object]  # Of the label columns.


def row_key(cells: Cells, id_column: str | None, text: str) -> RowKey:
    name = clean_text(field_of(cells, id_column)) if id_column else ""
    return (text_digest(name) if name else 0, text_digest(text) if text else 0)


def locate_corrections(file: str) -> Path:
    return require_file(file, "file of corrections")


def read_corrections(settings: ReadSettings, data_columns: Columns) -> list[Correction]:
    """Read the corrections. In an audit's file only edited rows count: others may be stale."""
    path = locate_corrections(settings.corrections)
    if path.suffix == STORED_ENDING:
        return list(_stored_corrections(path))
    known = [*data_columns.text, *data_columns.label, settings.id or "id"]
    with open_table(SourceFile(path), ReadSettings(), known) as table:
        return list(_corrections(table, settings, data_columns))


def store_corrections(corrections: Sequence[Correction]) -> str:
    """Give a form that holds no text or id. It is read from a file with STORED_ENDING."""
    return json.dumps([(it.key, type(it.label).__name__, it.label, it.was) for it in corrections])


def _stored_corrections(path: Path) -> Iterator[Correction]:
    for number, (key, kind, label, was) in enumerate(json.loads(path.read_bytes()), 1):
        yield Correction(f"entry {number}", tuple(key), _CELL_TYPES[kind](label), was, [])


def _corrections(
    table: Table, settings: ReadSettings, data_columns: Columns
) -> Iterator[Correction]:
    id_column = choose_id(table, settings.id)
    columns = match_label_columns(table, data_columns, taken=[id_column] if id_column else [])
    texts = tuple(filter(None, (find_column(table, name) for name in data_columns.text)))
    if not texts and not id_column:
        texts = choose_text(table, (), taken=columns.label)
    for number, cells in table.rows:
        try:
            label = label_cell(cells, columns)
        except InputError as error:
            raise InputError(f"{table.place(number)} {error}") from None
        was = clean_text(cells.get(LABEL_WAS)) if LABEL_WAS in table.columns else None
        if _canonical_tags(label) != _canonical_tags(was or ""):
            key = row_key(cells, id_column, table.text_of(number, cells, texts))
            own = [field_of(cells, name) for name in columns.label]
            yield Correction(f"{table.unit} {number}", key, label, was, own)


def match_corrections(
    corrections: Sequence[Correction], keys: Sequence[RowKey], labels: Sequence[LabelCell]
) -> tuple[dict[int, Correction], list[str]]:
    """Return the correction for each matched row, and warnings. `labels` are the data's."""
    ids, texts = ({each.key[side] for each in corrections} - {0} for side in (0, 1))
    by_id, by_text = defaultdict(list), defaultdict(list)
    for row, (name, text) in enumerate(keys):
        if name in ids:
            by_id[name].append(row)
        if text in texts:
            by_text[text].append(row)

    matched: dict[int, Correction] = {}
    lost, reworded = [], []
    for correction in corrections:
        name, text = correction.key
        named = by_id[name]
        # An export may number its rows afresh, so a match by text is preferred to one by id.
        rows = [row for row in named if keys[row][1] == text] or by_text[text]
        if not rows and len({keys[row][1] for row in named}) > 1:
            raise InputError(
                f"The id at {correction.place} of the corrections belongs to several texts in the "
                "data. Name a column of unique ids with --id."
            )
        if not rows and not named:
            lost.append(correction.place)
        elif not rows and text:
            reworded.append(correction.place)
        for row in _rows_with_old_label(rows or named, correction, labels):
            earlier = matched.setdefault(row, correction)
            if _canonical_tags(earlier.label) != _canonical_tags(correction.label):
                raise InputError(
                    f"In the corrections, {earlier.place} and {correction.place} give the same row "
                    "different labels. Remove one of them."
                )
    warnings = []
    if lost:
        warnings.append(
            f"Ignored {counted(len(lost), 'correction')} with no matching row in the data. "
            f"The first is at {lost[0]}."
        )
    if reworded:
        warnings.append(
            f"Applied {counted(len(reworded), 'correction')} by id, although the text in the data "
            f"is different. Check the first, at {reworded[0]}."
        )
    return matched, warnings


def _rows_with_old_label(
    rows: list[int], correction: Correction, labels: Sequence[LabelCell]
) -> list[int]:
    """Among copies of a text, keep those with the label that was corrected, if any has it."""
    if correction.was is None:
        return rows
    return [
        row for row in rows if _canonical_tags(labels[row]) == _canonical_tags(correction.was)
    ] or rows


def _canonical_tags(cell: LabelCell) -> set[float | str]:
    """Return a cell's tags in a form that survives a spreadsheet's reformatting."""
    tags = read_list_literals([cell]).get(cell, (cell,)) if isinstance(cell, str) else cell
    return {canonical_label(tag.strip()) for tag in tags if tag.strip()}
