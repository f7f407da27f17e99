"""Guesses the text and label columns that no flag names. An uncertain guess adds a warning."""

import re
from collections.abc import Sequence
from typing import Literal, NoReturn

from lgda_core.dataset.columns.audit_columns import AUDIT_COLUMNS
from lgda_core.dataset.columns.values import (
    first_values,
    has_few_values,
    holds_structure,
    is_binary,
    is_mostly_empty,
    is_numeric,
    is_prose,
)
from lgda_core.errors import InputError
from lgda_core.formats.names import (
    TAG_WORDS,
    NameMatch,
    is_about_text,
    is_worded_as_question,
    label_match,
    match_of_path,
    name_words,
    normalize_name,
    path_of_annotations,
    text_match,
)
from lgda_core.formats.nested import ASSISTANT, USER
from lgda_core.formats.rows import Table, listing

Role = Literal["text", "label"]  # Each is also the name of a flag.

_MATCHES = {"text": text_match, "label": label_match}
_NUMBERED_NAME = re.compile(r"(\D+)\d+")


def free_columns(table: Table, taken: Sequence[str]) -> list[str]:
    return [name for name in table.columns if name not in (*taken, *AUDIT_COLUMNS)]


def guess_text(table: Table, taken: Sequence[str]) -> str:
    free = free_columns(table, taken)
    worded = [name for name in free if _could_be_text(table, name)]
    if best := best_named(table, _without_sparse_texts(table, worded), "text"):
        return best
    paths = [path for path in table.paths if path not in taken and _could_be_text(table, path)]
    if best := _chat_path(table, USER) or _best_path(table, paths, "text"):
        return best
    if len(table.columns) == 1 and free:
        if table.has_header and table.schema is None:
            table.warnings.append(f"The first row, {free[0]!r}, was taken for a header.")
        return free[0]
    others = [name for name in worded if is_worded_as_question(name) or not label_match(name)]
    prose = [name for name in others if is_prose(table, name)]
    prose = [name for name in prose if not is_mostly_empty(table, name)] or prose
    if len(prose) == 1 and not is_about_text(prose[0]):
        _announce(table, "text", prose[0])
        return prose[0]
    named = [name for name in free if not is_worded_as_question(name)]
    return best_named(table, named, "text") or refuse_missing(table, "text")


def _could_be_text(table: Table, name: str) -> bool:
    # A column named comments or reviews may hold their count.
    if is_numeric(table, name) or holds_structure(table, name) or not first_values(table, name):
        return False
    if _is_chat(table, name):  # Printed in a cell.
        return False
    is_question = is_worded_as_question(name)
    return not is_question or is_prose(table, name) or not has_few_values(table, name)


def _without_sparse_texts(table: Table, names: Sequence[str]) -> list[str]:
    """Drop the mostly empty columns, if a full column of prose also has a usual name."""
    full = [name for name in names if not is_mostly_empty(table, name)]
    has_rival = any(text_match(name) >= NameMatch.FAIR and is_prose(table, name) for name in full)
    return full if has_rival else list(names)


def guess_labels(table: Table, taken: Sequence[str]) -> tuple[str, ...]:
    if {"accept", "answer", "options"} <= set(table.columns):  # Prodigy's choice tasks.
        return ("accept",)
    repeats = {
        other for name in filter(label_match, table.columns) for other in _repeats_of(table, name)
    }
    free = [name for name in free_columns(table, taken) if name not in repeats]
    if several := _numbered_tag_columns(free) or _indicator_columns(table, free):
        return several
    free = [name for name in free if not (is_worded_as_question(name) and is_prose(table, name))]
    best = best_named(table, free, "label") or _chat_path(table, ASSISTANT)
    if not best:
        paths = [path for path in table.paths if path not in taken]
        best = _best_path(table, paths, "label")
    return with_repeats(table, [best]) if best else ()


def _repeats_of(table: Table, name: str) -> list[str]:
    """Find the later columns of the same name, as `column_names` or pandas renamed them."""
    return [
        other
        for position, other in enumerate(table.columns, 1)
        if other == f"{name}_{position}" or re.fullmatch(rf"{re.escape(name)}\.\d+", other)
    ]


def with_repeats(table: Table, names: Sequence[str]) -> tuple[str, ...]:
    repeats = [other for name in names for other in _repeats_of(table, name) if other not in names]
    if repeats:
        table.warnings.append(
            f"The columns {listing([*names, *repeats])} were read together, as tags. "
            "To read only one of them, give its column number to --label."
        )
    return (*names, *repeats)


def _is_chat(table: Table, name: str) -> bool:
    # An audit's file has the answers in a column of their own.
    has_answers = f"{name}.{ASSISTANT}" in table.paths + table.columns
    return has_answers and f"{name}.{USER}" in table.paths


def _chat_path(table: Table, role: str) -> str | None:
    return next((f"{name}.{role}" for name in table.columns if _is_chat(table, name)), None)


def _best_path(table: Table, paths: Sequence[str], role: Role) -> str | None:
    matches = {path: match for path in paths if (match := match_of_path(path, _MATCHES[role]))}
    outermost = {path: matches[path] for path in matches if path.rpartition(".")[0] not in matches}
    if best := _best(table, outermost, role):
        _announce(table, role, best)
    return best


def _numbered_tag_columns(names: Sequence[str]) -> tuple[str, ...]:
    """Return tag1, tag2 and so on, unless a plainly named label column is there too."""
    usual = [name for name in names if label_match(name) == NameMatch.USUAL]
    stems = {frozenset(name_words(name)) for name in usual}
    are_numbered = len(usual) > 1 and all(map(_NUMBERED_NAME.fullmatch, usual))
    return tuple(usual) if are_numbered and len(stems) == 1 and stems.pop() & TAG_WORDS else ()


def _indicator_columns(table: Table, names: Sequence[str]) -> tuple[str, ...]:
    """Return the 0/1 columns, unless some other column could be the label."""
    named = [name for name in names if label_match(name)]  # label_spam, label_urgent
    candidates = named or [name for name in names if has_few_values(table, name)]
    candidates = [name for name in candidates if normalize_name(name) != "split"]
    if len(candidates) < 2 or NameMatch.USUAL in map(label_match, candidates):
        return ()
    filled = [name for name in candidates if first_values(table, name)]
    if len(filled) < 2 or not all(is_binary(table, name) for name in filled):
        return ()
    table.warnings.append(
        f"The 0/1 columns {listing(candidates, 30)} were taken for tags. "
        "If that is wrong, give --label once for each."
    )
    return tuple(candidates)


def best_named(table: Table, names: Sequence[str], role: Role) -> str | None:
    return _best(table, {name: match for name in names if (match := _MATCHES[role](name))}, role)


def _best(table: Table, matches: dict[str, NameMatch], role: Role) -> str | None:
    def rank(name: str) -> tuple[bool, NameMatch, bool]:
        # People's annotations are preferred to a label that was imported with the text.
        is_answer = role == "label" and bool(path_of_annotations(name))
        return is_answer, matches[name], not is_mostly_empty(table, name)

    ranks = {name: rank(name) for name in matches}
    best = [name for name in ranks if ranks[name] == max(ranks.values())]
    if len(best) > 1:
        raise InputError(
            f"{table.name} has several columns that could be the {role}: {listing(best)}. "
            f"Choose one with --{role}, or repeat --{role} to use them together."
        )
    if weaker := [name for name in matches if name not in best and first_values(table, name)]:
        _announce(table, role, best[0], f", and not {listing(weaker)}")
    return best[0] if best else None


def _announce(table: Table, role: Role, name: str, rivals: str = "") -> None:
    table.warnings.append(
        f"Column {name!r} was taken for the {role}{rivals}. If that is wrong, give --{role}."
    )


def refuse_missing(table: Table, role: Role) -> NoReturn:
    if not table.has_header:
        raise InputError(
            f"{table.name} has no header. Give the {role} column by its number, as in --{role} 1."
        )
    names = listing(table.columns + table.paths, 30)
    no_labels = " If you have no labels yet, give --label-list." if role == "label" else ""
    raise InputError(
        f"{table.name} has no column with a usual name for the {role}. Its first row gives the "
        f"names {names}. Choose one with --{role}, by name or number.{no_labels}"
    )
