"""Chooses the columns of text, labels and splits: by the user's flags, or else by their names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from lgda_core.dataset.columns.guesses import (
    best_named,
    free_columns,
    guess_labels,
    guess_text,
    refuse_missing,
    with_repeats,
)
from lgda_core.dataset.columns.values import (
    are_indicators,
    find_fillers,
    first_values,
    holds_structure,
)
from lgda_core.errors import InputError, suggestion
from lgda_core.formats.names import SPLIT_WORDS, label_match, normalize_name, text_match
from lgda_core.formats.nested import field_of
from lgda_core.formats.rows import Cells, Table, clean_text, listing
from lgda_core.settings.schema import ReadSettings

# The last two columns of a file that `lgda suggest` writes, and what separates its tags.
SUGGESTION, LABEL, TAG_SEPARATOR = "suggestion", "label", "|"
# The column in which `lgda label` says how it came to show a row, and that column's values.
PICKED, RANDOM, TARGETED = "picked", "random", ("model", "search")
_ROW_ID = re.compile(r"(row|review|ticket|comment|message|article|document|doc|text)?(uu)?id")


@dataclass(frozen=True)
class Columns:
    text: tuple[str, ...]
    label: tuple[str, ...]
    split: str | None = None
    summary: str | None = None
    date: str | None = None
    group: str | None = None
    id: str | None = None
    verdict: str | None = None  # Where an annotator accepts or rejects the row's label.
    indicators: bool = False  # Each label column is a tag, and its cells say yes or no.
    separator: str = ""  # What separates tags, if this file has its own convention.
    fillers: tuple[str, ...] = ()  # What stands for no tag, in one of several label columns.
    from_page: bool = False  # `lgda label` wrote its labels, and the column `picked`.
    from_doccano: bool = False  # Its label is always a list, and empty until someone annotates.


def choose_columns(table: Table, settings: ReadSettings, trained_on: Sequence[str] = ()) -> Columns:
    """Choose every column that a scan reads. An uncertain guess adds a warning to `table`."""
    is_suggested = _has_suggested_rows(table, settings.label)
    from_page = _is_from_page(table)
    if from_page and not trained_on and "text" in table.columns:
        trained_on = ["text"]
    lacks_asked = not any(_column_or_number(table, name) for name in settings.label)
    asked = [LABEL] if is_suggested or (from_page and lacks_asked) else settings.label
    is_only_text = settings.label_list and (len(table.columns) == 1 or settings.text)
    if not table.has_header and not ((settings.text or trained_on) and asked) and not is_only_text:
        first = listing(clean_text(cell) for cell in table.head[0].values())
        raise InputError(
            f"{table.name} has no header: its first row is {first}. Add a row of column names, "
            "or give the columns by number, as in --text 1 --label 2."
        )
    label = _resolve(table, asked, "--label")
    if not any(map(str.isdecimal, asked)):
        label = with_repeats(table, label)
    text = choose_text(table, settings.text, trained_on, taken=label)
    if both := [name for name in text if name in label]:
        raise InputError(f"--text and --label both name {listing(both)}. Give each its own column.")
    label = label or guess_labels(table, taken=text)
    if not label and not settings.label_list:
        refuse_missing(table, "label")
    for name in label:
        _require_one_question(table, name)
    indicators = len(label) > 1 and are_indicators(table, label)
    verdict = find_column(table, "answer")
    return Columns(
        text,
        label,
        fillers=find_fillers(table, label) if len(label) > 1 and not indicators else (),
        split=_split_column(table, taken=text + label),
        summary=_summary_column(table, settings.summary, taken=text + label),
        date=choose_named(table, settings.date, "--date"),
        group=choose_named(table, settings.group, "--group"),
        id=choose_id(table, settings.id),
        verdict=None if verdict in text + label else verdict,
        indicators=indicators,
        separator=TAG_SEPARATOR if is_suggested and settings.task != "single" else "",
        from_page=from_page,
        from_doccano=all(_is_from_doccano(cells) for cells in table.head),
    )


def _is_from_page(table: Table) -> bool:
    picks = set(first_values(table, PICKED))
    return LABEL in table.columns and bool(picks) and picks <= {RANDOM, *TARGETED}


def _is_from_doccano(cells: Cells) -> bool:
    return {"id", "text"} <= cells.keys() and isinstance(cells.get("Comments"), list)


def _has_suggested_rows(table: Table, asked: Sequence[str]) -> bool:
    """A file from `lgda suggest` has its labels in `label`, whatever --label names in others."""
    if table.columns[-2:] != [SUGGESTION, LABEL] or SUGGESTION in asked:
        return False
    named = filter(None, (_column_or_number(table, name) for name in asked))
    others = [name for name in named if name not in (SUGGESTION, LABEL)]
    filled = max((len(first_values(table, name)) for name in others), default=0)
    if filled >= max(1, len(first_values(table, LABEL))):
        return False
    if filled:
        table.warnings.append(f"The labels were read from {LABEL!r}, not from {listing(others)}.")
    return True


def _require_one_question(table: Table, label: str) -> None:
    """Label Studio lists the answers to all of a project's questions together, under `result`."""
    start, is_answer, field = label.partition(".result.value")
    if not is_answer or label in table.columns:
        return
    results = (each for cells in table.head for each in field_of(cells, f"{start}.result") or ())
    answered = (each for each in results if field_of({"result": each}, f"result.value{field}"))
    questions = sorted({f"{start}.result.{each.get('from_name')}" for each in answered})
    if len(questions) > 1:
        raise InputError(
            f"{table.name} has answers to several questions in {label!r}. "
            f"Choose one with --label: {', '.join(map(repr, questions[:8]))}."
        )


def choose_text(
    table: Table, asked: Sequence[str], trained_on: Sequence[str] = (), taken: Sequence[str] = ()
) -> tuple[str, ...]:
    """`trained_on` names the text columns of the model that is to read the table."""
    chosen = _resolve(table, asked, "--text") or _find_text(table, trained_on, taken)
    for name in chosen:
        if holds_structure(table, name):
            inside = [path for path in table.paths if path.startswith(f"{name}.")]
            example = f", such as {listing(inside, 4)}" if inside else ""
            raise InputError(
                f"{table.name} has objects or bytes in column {name!r}, not texts. "
                f"Choose another column or a field with --text{example}."
            )
    return chosen


def _find_text(table: Table, trained_on: Sequence[str], taken: Sequence[str]) -> tuple[str, ...]:
    """Prefer all the model's columns, then `text`, then some of its columns, then a guess."""
    if not trained_on:
        return (guess_text(table, taken),)
    found = tuple(filter(None, (find_column(table, name) for name in trained_on)))
    if len(found) == len(trained_on):
        return found
    plain = find_column(table, "text")
    if plain and plain not in (*found, *taken):
        return (plain,)
    chosen = found or (guess_text(table, taken),)
    if found or len(table.columns) > 1:
        table.warnings.append(
            f"The model was trained on {listing(trained_on)}, but {listing(chosen)} was read as "
            "the text. If that is wrong, give --text."
        )
    return chosen


def _summary_column(table: Table, asked: str, taken: Sequence[str]) -> str | None:
    """Choose the summary column, if there is one that is not already the text or the label."""
    if not asked:
        found = find_column(table, "summary")
        return None if found in taken else found
    column = choose_named(table, asked, "--summary")
    if column in taken:
        raise InputError(
            f"--summary names {column!r}, which is the text or the label. Name another."
        )
    return column


def choose_named(table: Table, asked: str, flag: str) -> str | None:
    """Find the column that the user named with `flag`. Return None if they named none."""
    if not asked:
        return None
    if not (column := _column_or_number(table, asked)):
        raise InputError(f"{table.name} has no column {asked!r} for {flag}. {_hint(table, asked)}")
    if asked.isdecimal() and table.has_header and not (text_match(column) or label_match(column)):
        table.warnings.append(
            f"The first row was taken for a header, so {flag} {asked} is column {column!r}."
        )
    return column


def choose_id(table: Table, asked: str) -> str | None:
    """Choose the column of row ids. A product's or a customer's id is never guessed."""
    if asked:
        return choose_named(table, asked, "--id")
    return next((name for name in table.columns if _ROW_ID.fullmatch(normalize_name(name))), None)


def match_label_columns(table: Table, reference: Columns, taken: Sequence[str]) -> Columns:
    """Find another file's label columns: those named as in `reference`, or the likeliest one."""
    found = tuple(filter(None, (find_column(table, name) for name in reference.label)))
    if len(found) == len(reference.label):
        return replace(reference, label=found)
    if len(reference.label) > 1:
        raise InputError(
            f"{table.name} needs the data's label columns: {listing(reference.label)}."
        )
    names = free_columns(table, [*taken, *reference.text])
    label = best_named(table, names, "label")
    if label is None:
        raise InputError(
            f"{table.name} needs a column {reference.label[0]!r} that holds the corrected labels."
        )
    return replace(reference, label=(label,))


def find_column(table: Table, name: str) -> str | None:
    if name in table.columns:
        return name
    known = table.columns + table.paths if "." in name else table.columns
    if name in known or ("." in name and any(field_of(cells, name) for cells in table.head)):
        return name
    alike = [column for column in known if normalize_name(column) == normalize_name(name)]
    return alike[0] if len(alike) == 1 else None


def _column_or_number(table: Table, name: str) -> str | None:
    by_number = {str(number): column for number, column in enumerate(table.columns, 1)}
    return find_column(table, name) or by_number.get(name)


def _resolve(table: Table, asked: Sequence[str], flag: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (choose_named(table, name, flag) for name in asked))))


def _hint(table: Table, name: str) -> str:
    if name.isdecimal() or not table.has_header:
        header = "Its" if table.has_header else "It has no header, and its"
        return f"{header} columns are numbered 1 to {len(table.columns)}."
    known = table.columns + table.paths
    hint = suggestion(name, known)
    return hint if hint.startswith("Did you") else f"It has {listing(known, 30)}."


def _split_column(table: Table, taken: Sequence[str]) -> str | None:
    name = find_column(table, "split") or "split"  # In JSON, only later records may have it.
    if name in taken:
        return None
    values = first_values(table, name)
    if values and not any(value.lower() in SPLIT_WORDS for value in values):
        table.warnings.append(
            f"Column {name!r} was ignored, as none of its values is train, validation or test."
        )
        return None
    return name
