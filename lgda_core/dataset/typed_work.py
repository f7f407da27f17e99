"""Keeps `suggest` and `audit` from erasing what a person typed into their earlier output.

Cells are compared, not bytes, so a file that was only sorted or saved again counts as untouched.
"""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from lgda_core.dataset.columns.audit_columns import AUDIT_COLUMNS
from lgda_core.dataset.inputs import Inputs
from lgda_core.dataset.splits import text_digest
from lgda_core.errors import InputError
from lgda_core.formats.names import label_match
from lgda_core.formats.rows import clean_text, is_blank, listing
from lgda_core.formats.workbooks.writing import LABELS_SHEET
from lgda_core.labels import canonical_label
from lgda_core.settings.schema import ReadSettings

_RENAMED = re.compile(r"^(input_)+")


def require_untouched(
    out: Path,
    inputs: Inputs,
    mark: str,
    added: Collection[str],
    has_labels: Callable[[Inputs], bool],
) -> None:
    """Refuse to replace `out`, unless it is an earlier output in which nobody has typed.

    The command adds the columns `added` to those of `inputs`, and always fills the column `mark`.
    `has_labels` tells whether a person has given labels in the earlier output.
    """
    if not out.is_file() or not out.stat().st_size:
        return
    known = {_RENAMED.sub("", name) for name in (*filled_columns(inputs), *added)}
    earlier = replace(inputs, source=out, settings=ReadSettings(text=inputs.settings.text))
    try:
        filled = filled_columns(earlier)
        if not any(mark in table.columns for _, table in earlier.tables()):
            cause = "is not a file that this command wrote"
        elif has_labels(earlier):
            cause = "holds labels that a person gave"
        elif typed := sorted(name for name in filled if _RENAMED.sub("", name) not in known):
            cause = f"has values in {listing(typed)} that are not in the data"
        elif _has_second_sheet(out):
            cause = "has a second sheet"
        else:
            return
    except InputError:
        cause = "is not as this command wrote it"
    raise InputError(f"{out} {cause}. Give --out another name, or --overwrite to replace it.")


def filled_columns(inputs: Inputs) -> set[str]:
    rows = (cells for _, _, cells in inputs.rows())
    return {name for cells in rows for name, cell in cells.items() if not is_blank(cell)}


def has_other_labels(earlier: Inputs, inputs: Inputs) -> bool:
    """Tell whether a column that is named like a label has one that the input does not give."""
    given = {(text, label) for _, text, label in _labels(inputs)}
    texts = {text for text, _ in given}
    # Nobody is asked to fill a renamed column, so its labels probably came from earlier data.
    return any(
        label != "" and (text, label) not in given and (text in texts or not _RENAMED.match(name))
        for name, text, label in _labels(earlier)
    )


def _labels(inputs: Inputs) -> Iterator[tuple[str, int, float | str]]:
    fields = (field for field in inputs.profile().schema if field.name not in AUDIT_COLUMNS)
    schema = pa.schema(field for field in fields if label_match(field.name))
    for batch in inputs.batches(schema):
        for name, column in zip(schema.names, batch.columns, strict=True):
            for text, cell in zip(batch.texts, column.to_pylist(), strict=True):
                yield name, text_digest(text), canonical_label(clean_text(cell))


def _has_second_sheet(out: Path) -> bool:
    """Our own hidden sheet of labels may stand before or after a person's."""
    with suppress(InputError):
        for number in "23":
            rows = Inputs(out, ReadSettings(sheet=number)).rows()
            if any(not table.name.endswith(repr(LABELS_SHEET)) for table, _, _ in rows):
                return True
    return False
