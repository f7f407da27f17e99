"""Recognises a filled-in file from `lgda suggest`, so that it trains beside the earlier rows."""

from collections.abc import Sequence

from lgda_core.dataset.columns.choice import column_or_number
from lgda_core.dataset.columns.values import first_values
from lgda_core.formats.rows import Table, listing

SUGGESTION, LABEL, TAG_SEPARATOR = "suggestion", "label", "|"


def has_suggested_rows(table: Table, asked: Sequence[str]) -> bool:
    """Tell whether the labels are in `label`, though --label may name the earlier rows' column."""
    if table.columns[-2:] != [SUGGESTION, LABEL] or SUGGESTION in asked:
        return False
    named = filter(None, (column_or_number(table, name) for name in asked))
    others = [name for name in named if name not in (SUGGESTION, LABEL)]
    filled = max((len(first_values(table, name)) for name in others), default=0)
    if filled >= max(1, len(first_values(table, LABEL))):
        return False
    if filled:
        table.warnings.append(f"The labels in {LABEL!r} were read, and not {listing(others)}.")
    return True
