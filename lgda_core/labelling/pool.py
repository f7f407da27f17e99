"""The texts that wait for a label, with the cells that go with them into the labelled file."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from lgda_core.dataset.columns.choice import LABEL, PICKED, choose_text
from lgda_core.dataset.inputs import Inputs
from lgda_core.dataset.splits import text_digest
from lgda_core.errors import InputError
from lgda_core.formats.rows import Cells, Table, new_names
from lgda_core.formats.writing import write_table

_MOST_TEXTS = 100_000


class Row(NamedTuple):
    text: str
    cells: Cells


class Pool(NamedTuple):
    rows: dict[int, Row]  # By the text's digest, in a random order that never changes.
    text_columns: tuple[str, ...]
    warnings: list[str]


def read_pool(inputs: Inputs) -> Pool:
    rows: dict[int, Row] = {}
    first: tuple[str, ...] = ()
    warnings: list[str] = []
    for _, table in inputs.tables():
        columns = choose_text(table, inputs.settings.text, first)
        first = first or columns
        warnings += table.warnings
        # `lgda run` must find the text with no flag, and obey no split that the data had.
        added = [] if "text" in columns or _is_guessed(table, columns) else ["text"]
        renamed = new_names(table.columns, [LABEL, PICKED, "split", *added])
        for number, cells in table.rows:
            if text := table.text_of(number, cells, columns):
                own = {renamed.get(name, name): cell for name, cell in cells.items()}
                own |= dict.fromkeys(added if columns == first else first[:1], text)
                rows.setdefault(text_digest(text), Row(text, own))
            if len(rows) > 2 * _MOST_TEXTS:
                rows = _sample(rows)
    if not rows:
        raise InputError(f"{inputs.source} holds no text. Choose the text column with --text.")
    if len(rows) >= _MOST_TEXTS:
        warnings.append(f"The page offers a random sample of {_MOST_TEXTS:,} of the texts.")
    return Pool(_sample(rows), first, warnings)


def save_texts(pool: Pool, out: Path) -> Path:
    copy = out.with_name(f".{out.name}.texts.parquet")
    write_table(copy, pa.table({"text": [row.text for row in pool.rows.values()]}))
    return copy


def _sample(rows: dict[int, Row]) -> dict[int, Row]:
    # The digest's high bits choose a row's split in training, so the low bits order it here.
    return {key: rows[key] for key in sorted(rows, key=lambda key: key % 2**32)[:_MOST_TEXTS]}


def _is_guessed(table: Table, columns: tuple[str, ...]) -> bool:
    with suppress(InputError):
        return "text" not in table.columns and choose_text(table, ()) == columns
    return False


def is_for_random_picks(key: int) -> bool:
    """Reserve a quarter of the texts. Otherwise the model would pick all the hard ones first."""
    return key % 4 == 0
