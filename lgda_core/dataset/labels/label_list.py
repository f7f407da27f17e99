"""Reads the user's list of all labels, and holds the data to it."""

import csv
from collections.abc import Collection, Iterable
from itertools import zip_longest
from pathlib import Path

from lgda_core.dataset.inputs import read_columns
from lgda_core.dataset.source import require_file
from lgda_core.errors import InputError, suggestion
from lgda_core.formats.files import ending, open_input
from lgda_core.formats.limits import MAX_LABEL_CHARACTERS
from lgda_core.formats.rows import clean_text, listing
from lgda_core.labels import canonical_label, require_label_limit

_LINE_FORMATS = ("txt", "csv", "tsv", "")


def read_label_list(file: str) -> dict[str, str]:
    """Give each label's description, which may be empty."""
    if not file:
        return {}
    path = require_file(file, "label list")
    listed: dict[str, str] = {}
    names: dict[float | str, str] = {}
    for label, description in _entries(path):
        if not label:
            raise InputError(f"{path} gives no label for {description!r:.80}. Fill it in.")
        if len(label) > MAX_LABEL_CHARACTERS:
            raise InputError(f"{path} has a label of over {MAX_LABEL_CHARACTERS:,} characters.")
        name = names.setdefault(canonical_label(label), label)
        if description and listed.get(name) not in (None, "", description):
            raise InputError(f"{path} describes {name!r} in two ways. Keep one of them.")
        listed[name] = description or listed.get(name, "")
        require_label_limit(len(listed))
    if len(listed) < 2:
        raise InputError(f"{path} must list two labels or more, each on a line of its own.")
    return listed


def spell_as_listed(labels: Iterable[str], listed: Collection[str]) -> dict[str, str]:
    """Give each of the data's labels as the list spells it. Without a list, they stay."""
    if not listed:
        return {label: label for label in labels}
    by_meaning = {canonical_label(label): label for label in listed}
    labels = sorted(labels)
    if unknown := [label for label in labels if canonical_label(label) not in by_meaning]:
        others = f" The list also lacks {listing(unknown[1:])}." if unknown[1:] else ""
        raise InputError(
            f"The data has the label {listing(unknown[:1])}, which the label list lacks. "
            f"{suggestion(unknown[0], listed, always_nearest=True)}{others}"
        )
    return {label: by_meaning[canonical_label(label)] for label in labels}


def _entries(path: Path) -> list[tuple[str, str]]:
    if ending(path) in _LINE_FORMATS:
        with open_input(path) as file:
            lines = [text for _, line in file.lines() if (text := clean_text(line))]
        if not _is_table(lines, ending(path)):
            names = lines if ending(path) != "csv" else [",".join(row) for row in csv.reader(lines)]
            return [(name, "") for name in names]
    columns = read_columns(path)
    if "label" not in columns:
        raise InputError(
            f"{path} needs a column `label`, and may have a column `description`; it has "
            f"{listing(columns)}. Plain text, with a label on each line, will also do."
        )
    rows = zip_longest(columns["label"], columns.get("description", ()), fillvalue="")
    return [row for row in rows if any(row)]


def _is_table(lines: list[str], file_ending: str) -> bool:
    """A name may hold a comma, so plain text is a table only by its header."""
    if not lines:
        return False
    (first_cells,) = csv.reader([lines[0].casefold().replace(";", ",").replace("\t", ",")])
    has_header = "label" in map(str.strip, first_cells)
    return has_header or (file_ending in ("csv", "tsv") and len(first_cells) > 1)
