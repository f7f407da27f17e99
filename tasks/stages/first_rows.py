"""Refuse labels that cannot work, from the data's first rows and before any server starts."""

from contextlib import suppress

from lgda.tasks.stages.request import Request
from lgda_core.dataset.report import UsableRows, build_report, select_usable_rows
from lgda_core.dataset.scan import Scan
from lgda_core.errors import InputError
from lgda_core.formats.rows import listing
from lgda_core.labels import require_label_limit
from lgda_core.plan.resolve import resolve

# Few enough to read in under a second.
_MOST_ROWS, _MOST_CHARACTERS = 6_000, 5_000_000
_FEWEST_IDS = 20


def check_first_rows(request: Request) -> None:
    """Raise only what the whole of the data would, in the flow."""
    scan, characters = Scan(request.source, request.reading), 0
    for rows, text in enumerate(scan.read_texts(), start=1):
        characters += len(text)
        if rows >= _MOST_ROWS or characters >= _MOST_CHARACTERS:
            _check_part(scan)
            return
    usable = select_usable_rows(scan)
    report = build_report(scan, usable)
    _refuse_ids(scan, usable)
    require_label_limit(report["labels"])
    resolve(request.recipe, request.choices, report["task"])


def _check_part(scan: Scan) -> None:
    usable = None
    with suppress(InputError):  # The rest of the rows may mend it.
        usable = select_usable_rows(scan)
    if usable:
        _refuse_ids(scan, usable)


def _refuse_ids(scan: Scan, usable: UsableRows) -> None:
    """One example of each of many labels can be meant, but then their names are words."""
    counts = usable.label_counts()
    is_one_each = len(counts) > _FEWEST_IDS and set(counts.values()) == {1}
    has_numbers = all(any(map(str.isdigit, label)) for label in counts)
    if usable.task == "single" and is_one_each and has_numbers and not usable.listed:
        assert scan.columns
        raise InputError(
            f"{listing(scan.columns.label)} looks like an id: each of {len(counts):,} rows has a "
            "different value. Choose another column with --label. If these really are the labels, "
            "list them with --label-list."
        )
