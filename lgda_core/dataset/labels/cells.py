"""Takes one row's label cell, whatever it holds: a word, a list, or an annotation's object."""

import re
from typing import Any

from lgda_core.dataset.columns.choice import Columns
from lgda_core.dataset.columns.values import NO, YES
from lgda_core.dataset.labels.tags import read_list_literals, split_tags
from lgda_core.errors import InputError
from lgda_core.formats.limits import MAX_LABEL_CHARACTERS
from lgda_core.formats.names import path_of_annotations
from lgda_core.formats.nested import (
    WITHDRAWN,
    field_of,
    is_printed_object,
    parse_printed,
    without_withdrawn,
)
from lgda_core.formats.rows import Cells, clean_text, is_blank, listing
from lgda_core.formats.text.fasttext import MARK

LabelCell = str | tuple[str, ...]  # As typed, or already a list of tags.

# The cell of a row that no person has answered yet. An empty one could mean "none of the tags".
NOT_ANNOTATED = "\0"

# Where an object keeps its label, in the order of trial.
_LABEL_KEYS = ("choices", "cats", "name", "value", "label", "labels", "rating")
# Python prints some values inside the name of their type: np.int64(3), array(['a'], dtype=object).
_TYPED_VALUE = re.compile(
    r"""np\.\w++\(('[^']*+'|"[^"]*+"|[^()]*+)\)"""
    r"|\b(?:array|set|frozenset)\((\[[^\[\]]*+\]|\{[^{}]*+\})(?:,\s*+dtype=[^()]*+)?\)"
)


class Chosen(tuple[str, ...]):
    """Labels taken from an object. Unlike a list, they do not imply a multi-label task."""


class Separated(tuple[str, ...]):
    """Tags that are already split. They do not affect the separator found for other files."""


def label_cell(cells: Cells, columns: Columns) -> LabelCell:
    """Return a row's label cell. The caller adds the place to any InputError."""
    if not columns.label:
        return ""
    if len(columns.label) == 1:
        cell = read_cell(field_of(cells, columns.label[0]))
        if columns.separator and isinstance(cell, str) and columns.separator in cell:
            return Separated(split_tags(cell, columns.separator))
        return cell
    if columns.indicators:
        return tuple(name for name in columns.label if _is_ticked(name, field_of(cells, name)))
    spread = (read_cell(field_of(cells, name)) for name in columns.label)
    tags = (tag for cell in spread for tag in as_tags(cell))
    return tuple(tag for tag in tags if tag and tag.strip() not in columns.fillers)


def is_unanswered(cells: Cells, column: str) -> bool:
    """Tell whether the row has no annotation at all, in a column of people's answers."""
    path = path_of_annotations(column)
    if not path or (path != column and not is_blank(cells.get(column))):
        given = parse_printed(cells.get(column))
        return isinstance(given, list) and bool(given) and not without_withdrawn(given)
    if path == "responses" and isinstance(parse_printed(cells.get(path)), dict):
        # Argilla's nested export drops each response's status, and keeps only the record's.
        return cells.get("status") == "pending" or not field_of(cells, column)
    answers = without_withdrawn(parse_printed(field_of(cells, path)))
    return is_blank(answers) or answers in ([], {}, "[]")


def submitted_answers(cells: Cells, column: str) -> Any:
    """Drop the answers that Argilla's `.status` column marks as discarded or as drafts."""
    statuses = re.findall(r"\w+", clean_text(cells.get(f"{column}.status")))
    if WITHDRAWN.isdisjoint(statuses):
        return cells.get(column)
    answers = _parsed(cells.get(column))
    if isinstance(answers, str):
        answers = read_list_literals([answers]).get(answers)
    if not isinstance(answers, list | tuple) or len(answers) != len(statuses):
        return None
    return [each for each, status in zip(answers, statuses, strict=True) if status not in WITHDRAWN]


def as_tags(cell: LabelCell) -> tuple[str, ...]:
    return (cell,) if isinstance(cell, str) else cell


def read_cell(value: Any) -> LabelCell:
    if isinstance(value, str) and value.lstrip().startswith(MARK) and value.count(MARK) > 1:
        return Chosen(_one_label(piece.strip(" ,|;")) for piece in value.split(MARK)[1:])
    value = _parsed(value)
    if isinstance(value, list) and value and all(map(_is_map_entry, value)):
        value = dict(value)  # As Parquet gives a map.
    if isinstance(value, dict):
        return Chosen(_labels_in(value))
    if not isinstance(value, list):
        return _one_label(value)
    are_choices = any(isinstance(item, dict) and "name" not in item for item in value)
    return Chosen(_labels_in(value)) if are_choices else tuple(_labels_in(value))


def _parsed(value: Any) -> Any:
    if isinstance(value, str) and "(" in value:
        value = _TYPED_VALUE.sub(r"\1\2", value)
    return parse_printed(value)


def _is_map_entry(item: Any) -> bool:
    return isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str)


def _labels_in(value: Any) -> list[str]:
    if isinstance(value, list):
        return [label for item in without_withdrawn(value) for label in _labels_in(item)]
    if not isinstance(value, dict):
        return [_one_label(value)]
    # {"label": 1} means the label 1. It is not a 0/1 map with a label named "label".
    is_wrapper = len(value) == 1 and next(iter(value)) in _LABEL_KEYS
    if not is_wrapper and all(tick in (0, 1, None) for tick in value.values()):
        return [_one_label(name) for name, tick in value.items() if tick]
    key = next((key for key in _LABEL_KEYS if key in value), None)
    if key is None:
        raise InputError(
            f"has an object in place of a label, with the keys {listing(map(str, value))}. "
            "Name the key that holds the label, as in --label COLUMN.KEY."
        )
    return _labels_in(value[key])


def _one_label(value: Any) -> str:
    if isinstance(value, tuple | set | bytes) or is_printed_object(value):
        raise InputError(
            "has bytes or a broken object in place of a label. Write each label as a word or a "
            "number, and several tags as a list, or choose another column with --label."
        )
    if isinstance(value, str):
        value = value.replace(MARK, "")
    label = clean_text(value)
    if len(label) > MAX_LABEL_CHARACTERS:
        raise InputError(
            f"has a label longer than the limit of {MAX_LABEL_CHARACTERS:,} characters. "
            "Choose the label column with --label."
        )
    # Stray spaces stay for now, so that the warning about merged spellings can show them.
    return value if label and isinstance(value, str) and value.strip(" ") == label else label


def _is_ticked(column: str, value: Any) -> bool:
    spelled = clean_text(value).lower()
    if spelled not in YES and spelled not in NO:
        raise InputError(
            f"has {listing([spelled])} in the 0/1 column {column!r}. Change it to 0 or 1."
        )
    return spelled in YES
