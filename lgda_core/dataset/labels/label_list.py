"""Reads the user's list of all labels, and checks the data's labels against it."""

import csv
import difflib
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from lgda_core.dataset.inputs import read_columns
from lgda_core.dataset.labels import skos
from lgda_core.dataset.source import require_file
from lgda_core.digests import file_digest
from lgda_core.errors import InputError, suggestion
from lgda_core.formats.files import ending, open_input
from lgda_core.formats.limits import MAX_LABEL_CHARACTERS
from lgda_core.formats.rows import clean_text, counted, listing
from lgda_core.formats.writing import write_table
from lgda_core.labels import MAX_LISTED_LABELS, canonical_label

_LINE_FORMATS = ("txt", "csv", "tsv", "")
_DEEPEST_TREE = 100
# The list may lack this share of the data's labels, or this many if they are under half.
_UNLISTED_SHARE, _FEW_UNLISTED = 0.05, 3
_LIKENESS_OF_SLIP, _MOST_CHECKED_FOR_SLIPS = 0.85, 20


class Entry(NamedTuple):
    description: str = ""
    name: str = ""
    parent: str = ""


def read_label_list(file: str, language: str = "") -> Mapping[str, Entry]:
    """`language` chooses among a SKOS file's names."""
    if not file:
        return {}
    path = require_file(file, "label list")
    return _read(path, language, file_digest(path))


@lru_cache(maxsize=1)  # A run asks several times, and a large vocabulary takes a minute.
def _read(path: Path, language: str, digest: str) -> dict[str, Entry]:
    listed: dict[str, Entry] = {}
    spellings: dict[float | str, str] = {}
    for label, *fields in _rows(path, language):
        if not label:
            raise InputError(f"{path} gives no label for {max(fields)!r:.80}. Fill it in.")
        if len(label) > MAX_LABEL_CHARACTERS:
            raise InputError(
                f"{path} has a label of over {MAX_LABEL_CHARACTERS:,} characters. Shorten it."
            )
        label = spellings.setdefault(canonical_label(label), label)
        pairs = list(zip(listed.get(label, Entry()), fields, strict=True))
        if any(old and new and old != new for old, new in pairs):
            raise InputError(f"{path} describes {label!r} in two ways. Keep one of them.")
        listed[label] = Entry(*(old or new for old, new in pairs))
        if len(listed) > MAX_LISTED_LABELS:
            raise InputError(
                f"The label list {path} has over {MAX_LISTED_LABELS:,} labels, which is the "
                "limit. List only the part of the vocabulary that you use."
            )
    if len(listed) < 2:
        raise InputError(f"{path} must list two labels or more, each on a line of its own.")
    for label, entry in listed.items():
        if entry.parent:
            parent = spellings.get(canonical_label(entry.parent), entry.parent)
            listed[label] = entry._replace(parent="" if parent == label else parent)
    _require_tree(path, {label: entry.parent for label, entry in listed.items()})
    return listed


def _require_tree(path: Path, parents: Mapping[str, str]) -> None:
    for label in parents:
        ancestor = label
        for _ in range(_DEEPEST_TREE):
            if not (ancestor := parents.get(ancestor, "")):
                break
        else:
            raise InputError(
                f"In {path}, the parents of {listing([label])} go round in a circle, or are over "
                f"{_DEEPEST_TREE} deep. Leave the parent of a top label empty."
            )


def list_beside(out: Path) -> Path:
    """Give the path of the list that goes with a file in which a person labels."""
    return out.with_name(f"{out.stem}.label-list.csv")  # No folder of data reads this ending.


def extend_list_beside(out: Path, labels: Mapping[str, Entry]) -> dict[str, Entry]:
    """Add labels to that list, and give the whole of it."""
    listed = dict(labels)
    if (path := list_beside(out)).exists():
        listed |= {label: Entry(*fields) for label, *fields in _rows(path, "")}
    rows = [{"label": label, **entry._asdict()} for label, entry in listed.items()]
    write_table(path, pa.Table.from_pylist(rows))
    return listed


def spell_as_listed(
    labels: Iterable[str], listed: Collection[str], warnings: list[str]
) -> dict[str, str]:
    """Give each of the data's labels as the list spells it. A few that it lacks are kept."""
    by_meaning, labels = {canonical_label(label): label for label in listed}, sorted(set(labels))
    if listed and (unknown := [it for it in labels if canonical_label(it) not in by_meaning]):
        are_few = len(unknown) <= max(_UNLISTED_SHARE * len(labels), _FEW_UNLISTED)
        refused = unknown
        if are_few and 2 * len(unknown) < len(labels):
            refused = [it for it in unknown[:_MOST_CHECKED_FOR_SLIPS] if _is_slip(it, listed)]
        if refused:
            others = [label for label in unknown if label != refused[0]]
            raise InputError(
                f"The data has the label {listing(refused[:1])}, which the label list lacks. "
                + suggestion(refused[0], listed, always_nearest=True)
                + (f" The list also lacks {listing(others)}." if others else "")
            )
        warnings.append(
            f"Added {counted(len(unknown), 'label')} that the label list lacks: "
            f"{listing(unknown)}. If these are old names of listed labels, rename them with "
            "--label-map."
        )
    return {label: by_meaning.get(canonical_label(label), label) for label in labels}


def _is_slip(label: str, listed: Collection[str]) -> bool:
    """Tell whether a label looks like a misspelling of a listed one.

    Codes and paths all resemble each other, so only last parts with the same digits are compared.
    """

    def end_of(text: str) -> str:
        return re.split("[/#>]", text.casefold().rstrip("/"))[-1].strip()

    own, digits = end_of(label), re.sub(r"\D", "", label)
    ends = [end_of(it) for it in listed if re.sub(r"\D", "", it) == digits]
    is_transposed = any(len(it) == len(own) and sorted(it) == sorted(own) for it in ends)
    return is_transposed or bool(difflib.get_close_matches(own, ends, 1, _LIKENESS_OF_SLIP))


def _rows(path: Path, language: str) -> Iterator[tuple[str, ...]]:
    """Give each label with the fields of its entry."""
    if ending(path) in skos.FORMATS:
        return skos.read_concepts(path, skos.FORMATS[ending(path)], language)
    if ending(path) in _LINE_FORMATS:
        with open_input(path) as file:
            lines = [text for _, line in file.lines() if (text := clean_text(line))]
        if not _is_table(lines, ending(path)):
            names = lines if ending(path) != "csv" else [",".join(row) for row in csv.reader(lines)]
            return ((name, *Entry()) for name in names)
    columns = read_columns(path)
    if "label" not in columns:
        raise InputError(
            f"{path} needs a column `label`, but it has only {listing(columns)}. It may also have "
            "`description`, `name` and `parent`, or be plain text with one label on each line."
        )
    wanted = (columns.get(name, ()) for name in ("label", *Entry._fields))
    return filter(any, zip_longest(*wanted, fillvalue=""))


def _is_table(lines: list[str], file_ending: str) -> bool:
    """A name may hold a comma, so plain text is a table only by its header."""
    if not lines:
        return False
    (first_cells,) = csv.reader([lines[0].casefold().replace(";", ",").replace("\t", ",")])
    has_header = "label" in map(str.strip, first_cells)
    return has_header or (file_ending in ("csv", "tsv") and len(first_cells) > 1)
