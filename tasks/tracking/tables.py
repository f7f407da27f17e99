"""Tables for Prefect's pages. The older of its two pages takes each cell for Markdown and HTML."""

import re

from prefect.artifacts import create_table_artifact

Rows = list[dict[str, object]]

_INLINE_MARKUP = r"[\\`*<>\[\]~&#|]|\b_|_\b"
_LINK = r"://|www\.|@"
_START_OF_BLOCK = r"^[-+]( |$|-)|^\d+[.)]( |$)"
_MARKUP = re.compile("|".join([_INLINE_MARKUP, _LINK, _START_OF_BLOCK]), re.IGNORECASE)


def publish_table(key: str, description: str, rows: Rows) -> None:
    """`description` is Markdown, and must hold nothing of the users' data."""
    safe = [{name: as_plain_cell(cell) for name, cell in row.items()} for row in rows]
    create_table_artifact(safe, key, description)


def as_plain_cell(cell: object) -> object:
    """Put a text that holds markup into a code span. Escapes would show on the newer page."""
    if not isinstance(cell, str):
        return cell
    text = " ".join(cell.split())
    if not _MARKUP.search(text):
        return text
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}"
