"""Finds how a column writes several tags in one cell, from all its different cells."""

import ast
import json
import re
from collections import Counter
from collections.abc import Collection

from lgda_core.formats.names import normalize_name
from lgda_core.formats.rows import clean_text, listing

NO_LIST = ("nan", "NaN", "None", "null", "NULL")  # Unquoted, among lists.

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_BRACKETED = re.compile(r"\[.*\]|\{.*\}|c?\(\s*(?:['\"].*)?\)", re.DOTALL)
_EMPTY_LISTS = ("set()", "frozenset()", "character(0)")
_ANGLED = re.compile(r"(?:\s*+<[^<>]++>)++\s*")
_IN_BRACKETS = r"\((?:[^()]|\([^()]*+\))*+\)|\[[^\[\]]*+\]|（[^（）]*+）"
_ITEM = re.compile(rf"""\s*+(?:u?({_QUOTED})|((?:{_IN_BRACKETS}|[^,])+))""", re.DOTALL)
_NUMBERS = re.compile(r"[\d.\s-]*")
_UNDIVIDED = re.compile(rf"&#?\w+;|{_IN_BRACKETS}")  # A separator in these is part of the tag.
SEPARATOR_NAMES = {"space": " ", "tab": "\t", "\\t": "\t", "\\n": "\n"}
_SEPARATORS = "|;\n,，、 "  # In the order of trial.
_PLURALS = ("tags", "labels", "topics", "categories")


def read_list_literals(cells: Collection[str]) -> dict[str, tuple[str, ...]]:
    """Parse the cells that are lists: as JSON, Python, R or PostgreSQL print them, or as <a><b>."""
    angled = {cell: re.findall("<(.+?)>", cell) for cell in cells if _ANGLED.fullmatch(cell)}
    if any(len(tags) > 1 for tags in angled.values()):
        return {cell: tuple(map(clean_text, tags)) for cell, tags in angled.items()}
    lists = (cell for cell in cells if _BRACKETED.fullmatch(cell.strip()))
    bracketed = {cell: cell.strip().removeprefix("c")[1:-1] for cell in lists}
    bracketed |= {cell: "" for cell in cells if cell.strip() in _EMPTY_LISTS}
    # Alone, [URGENT] is a label with brackets in it.
    if not any(
        re.search("""[,'"]""", inner) or _NUMBERS.fullmatch(inner) for inner in bracketed.values()
    ):
        return {}
    return {cell: _items(inner) for cell, inner in bracketed.items()}


def _items(inner: str) -> tuple[str, ...]:
    if _NUMBERS.fullmatch(inner):
        return tuple(inner.split())
    found = [(quoted, bare) for quoted, bare in _ITEM.findall(inner) if bare not in NO_LIST]
    items = (_unquote(quoted) if quoted else bare for quoted, bare in found)
    return tuple(map(clean_text, items))


def _unquote(quoted: str) -> str:
    if "\\" not in quoted:
        return quoted[1:-1]
    try:
        # JSON writes an emoji as a pair of escapes, which Python's own syntax leaves apart.
        return json.loads(quoted) if quoted[0] == '"' else ast.literal_eval(quoted)
    except (ValueError, SyntaxError):
        return quoted[1:-1]


def split_tags(cell: str, separator: str) -> tuple[str, ...]:
    separator = SEPARATOR_NAMES.get(separator, separator)
    hidden = _UNDIVIDED.sub(lambda whole: whole[0].replace(separator, "\0"), cell)
    tags = hidden.split() if separator == " " else hidden.split(separator)
    return tuple(tag.replace("\0", separator).strip() for tag in tags)


def find_separator(cells: Collection[str], column: str, warnings: list[str]) -> str:
    """Return the separator, or "" if each cell is one label. Warn if the choice is uncertain."""
    is_plural = normalize_name(column).endswith(_PLURALS)
    characters = set().union(*cells)
    for separator in (mark for mark in _SEPARATORS if mark in characters):
        tags_of = {
            cell: set(split_tags(cell.strip().casefold(), separator)) - {""} for cell in cells
        }
        joined = [cell for cell, tags in tags_of.items() if len(tags) > 1]
        if not joined:
            continue
        # A real tag recurs, alone or with other tags. A fragment of one label does not.
        combinations = {frozenset(tags) for tags in tags_of.values()}
        uses = Counter(tag for tags in combinations for tag in tags)
        pieces = [tag for cell in joined for tag in tags_of[cell]]
        recurring = sum(uses[tag] > 1 for tag in pieces) / len(pieces)
        alone = sum(frozenset([tag]) in combinations for tag in pieces) / len(pieces)
        if separator == " ":
            is_varied = normalize_name(column).endswith("tags") or len(combinations) > 2 * len(uses)
            splits = alone > 2 / 3 or (is_plural and is_varied and recurring > 0.5)
            is_confident = not splits and not (is_plural and recurring > 0.5)
        else:
            splits = (
                separator in "|;\n" or recurring > 0.5 or normalize_name(column).endswith("tags")
            )
            is_confident = splits and (recurring if is_plural else alone) > 0.9 and len(joined) > 1
        if not is_confident:
            warnings.append(_separator_warning(joined[0].strip(), separator, splits=splits))
        if splits:
            return separator
        if not is_confident:
            break
    return ""


def _separator_warning(example: str, separator: str, *, splits: bool) -> str:
    if splits:
        return (
            f"Cells such as {listing([example])} were split into tags at {separator!r}. If each "
            "is one label, give --task single; to confirm or change it, give --label-separator."
        )
    return (
        f"Cells such as {listing([example])} were read as one label. "
        f"If they hold several tags, give --label-separator {separator!r}."
    )
