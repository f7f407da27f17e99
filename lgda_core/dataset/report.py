"""Selects the usable rows of a scan, and reports what was read and what is wrong with it."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from lgda_core.dataset.labels.cells import NOT_ANNOTATED
from lgda_core.dataset.labels.label_list import Entry, read_label_list, spell_as_listed
from lgda_core.dataset.labels.label_map import read_label_map, rename_labels
from lgda_core.dataset.labels.parsing import read_labels
from lgda_core.dataset.scan import SPLIT_NAMES, Scan
from lgda_core.errors import InputError
from lgda_core.formats.rows import counted, listing
from lgda_core.labels import MAX_LABELS, canonical_label, too_many_labels
from lgda_core.settings.schema import Task
from lgda_core.stage_reports import Finding, ReadReport

RARE_BELOW = 5  # Rows.
NO_LABEL = "no label"
_EXAMPLES = 5


@dataclass(frozen=True)
class UsableRows:
    """Holds the usable rows of a scan, with their labels. Each array has an entry a row."""

    task: Task
    label_sets: list[tuple[str, ...]]  # The distinct ones.
    set_indexes: np.ndarray
    rows: np.ndarray  # Indexes into the scan's rows.
    dates: np.ndarray | None
    renamed: dict[str, str]  # The labels that the label map changed, with their new names.
    listed: Mapping[str, Entry]  # The label list.

    def label_counts(self) -> dict[str, int]:
        counts: Counter[str] = Counter(dict.fromkeys(self.listed, 0))
        uses = np.bincount(self.set_indexes, minlength=len(self.label_sets))
        for labels, count in zip(self.label_sets, uses.tolist(), strict=True):
            for label in labels:
                counts[label] += count
        return dict(sorted(counts.items()))


def select_usable_rows(scan: Scan) -> UsableRows:
    """Parse the labels of a finished scan, and skip the rows that turn out to lack one."""
    if scan.columns is None:
        raise InputError(f"{scan.source} has a header and no rows. Export it again.")
    if not scan.numbers:
        raise InputError(
            f"{scan.source} has no usable rows: {listing(scan.columns.text)} is empty in "
            "all of them. Choose the text column with --text."
        )
    cell_indexes = np.asarray(scan.cell_indexes)
    counts = dict(zip(scan.label_cells, np.bincount(cell_indexes).tolist(), strict=True))
    settings = scan.settings
    listed = read_label_list(settings.label_list, settings.label_language)
    as_listed = set(map(canonical_label, ["", *listed]))
    are_names = (isinstance(cell, str) and canonical_label(cell) in as_listed for cell in counts)
    if settings.task == "auto" and listed and all(are_names):
        settings = replace(settings, task="single")  # A listed name may hold a comma.
    parsed = read_labels(counts, scan.columns, settings, scan.warnings)
    found = {label for labels in parsed.labels.values() for label in labels}
    names = rename_labels(found, read_label_map(scan.settings.label_map))
    spelled = spell_as_listed(names.values(), listed, scan.warnings)
    by_cell = {
        cell: tuple(sorted({spelled[names[label]] for label in labels}))
        for cell, labels in parsed.labels.items()
    }
    label_sets = sorted(set(by_cell.values()))
    index_of = {labels: index for index, labels in enumerate(label_sets)}
    set_of_cell = np.array([index_of[by_cell[cell]] for cell in scan.label_cells])
    set_indexes = set_of_cell[cell_indexes]
    lacks_label = np.zeros(len(cell_indexes), dtype=bool)
    if parsed.task == "single" and (found or not listed):
        sizes = np.array([len(labels) for labels in label_sets])[set_indexes]
        if sizes.max() > 1:
            row = int(np.argmax(sizes > 1))
            raise InputError(
                f"{scan.source}, {scan.place(row)} has several labels: "
                f"{listing(label_sets[set_indexes[row]])}. In a single-label task each text has "
                "one label, so keep one, or train with --task multi."
            )
        lacks_label = sizes == 0
    elif found and NOT_ANNOTATED in scan.label_cells:
        lacks_label = cell_indexes == scan.label_cells[NOT_ANNOTATED]
    for row in np.flatnonzero(lacks_label).tolist():
        scan.skip(NO_LABEL, scan.place(row))
    rows = np.flatnonzero(~lacks_label)
    renamed = {old: names[old] for old in sorted(names) if names[old] != old}
    if scan.settings.label_map and not renamed:
        scan.warnings.append(
            "The label map changes no label in this data. Check its `from` column."
        )
    dates = _dates_of(scan, rows) if scan.settings.date else None
    return UsableRows(parsed.task, label_sets, set_indexes[rows], rows, dates, renamed, listed)


def _dates_of(scan: Scan, rows: np.ndarray) -> np.ndarray:
    dates = scan.dates.seconds()[rows]
    undated = rows[np.isnan(dates)]
    if len(undated) == len(rows):
        raise InputError(
            f"No usable row of {scan.source} has a date in {scan.settings.date!r}. Check --date."
        )
    if len(undated):
        scan.warnings.append(
            f"The date is missing in {counted(len(undated), 'row')}, first at "
            f"{scan.place(undated[0])}. Such rows count as the oldest."
        )
    return dates


def _require_two_labels(scan: Scan, labels: list[str], columns: tuple[str, ...]) -> None:
    if not labels:
        raise InputError(
            f"{scan.source} has no usable rows: no text has a label in {listing(columns)}. "
            "Choose the label column with --label, or name the labels with --label-list."
        )
    if len(labels) == 1:
        raise InputError(
            f"{scan.source} has only one label, {listing(labels)}, in {listing(columns)}, and "
            "a classifier needs at least two. Add rows of another, or choose a column with --label."
        )


def build_report(scan: Scan, usable: UsableRows) -> ReadReport:
    assert scan.columns is not None
    labels = usable.label_counts()
    _require_two_labels(scan, list(labels), scan.columns.label)
    digests = np.frombuffer(scan.digests, dtype="<u8")[usable.rows]
    lengths = np.asarray(scan.lengths)[usable.rows]
    splits = np.bincount(np.asarray(scan.splits)[usable.rows], minlength=len(SPLIT_NAMES))
    is_untagged = np.array([not labels for labels in usable.label_sets])[usable.set_indexes]
    duplicates, conflicts = _repeats(scan, usable, digests)
    report: ReadReport = {
        "task": usable.task,
        "rows": {
            "usable": len(usable.rows),
            "skipped": sum(skipped["count"] for skipped in scan.skipped.values()),
        },
        "labels": labels,
        "fingerprint": _fingerprint(digests, usable),
        "text_columns": list(scan.columns.text),
        "label_columns": list(scan.columns.label),
        "skipped": scan.skipped,
        "splits": {
            name: count
            for name, count in zip(SPLIT_NAMES, splits.tolist(), strict=True)
            if name and count
        },
        "characters": {
            "shortest": int(lengths.min()),
            "median": int(np.median(lengths)),
            "longest": int(lengths.max()),
        },
        "duplicates": duplicates,
        "conflicts": conflicts,
        "rare_labels": [label for label, count in labels.items() if count < RARE_BELOW],
        "untagged": int(is_untagged.sum()),
    }
    if scan.settings.corrections:
        report["corrected"] = len(scan.corrected)
    if usable.renamed:
        report["renamed"] = usable.renamed
    if usable.listed:
        entries = usable.listed.items()
        report["listed"] = {label: entry.description for label, entry in entries}
        if names := {label: entry.name for label, entry in entries if entry.name}:
            report["names"] = names
        if parents := {label: entry.parent for label, entry in entries if entry.parent}:
            report["parents"] = parents
    report["warnings"] = scan.warnings + _warnings(report)
    return report


def _fingerprint(digests: np.ndarray, usable: UsableRows) -> str:
    used, indexes = np.unique(usable.set_indexes, return_inverse=True)
    label_sets = json.dumps([usable.label_sets[index] for index in used])
    digest = hashlib.sha256(label_sets.encode())
    digest.update(indexes.astype("<u4").tobytes())
    digest.update(digests.tobytes())
    return digest.hexdigest()


def _repeats(scan: Scan, usable: UsableRows, digests: np.ndarray) -> tuple[Finding, Finding]:
    """Count the rows that repeat an earlier text, and the texts that have differing labels."""
    _, first_seen, groups = np.unique(digests, return_index=True, return_inverse=True)
    first = first_seen[groups]
    duplicates = np.flatnonzero(first != np.arange(len(digests)))
    differing = np.flatnonzero(usable.set_indexes != usable.set_indexes[first])
    _, one_a_text = np.unique(first[differing], return_index=True)

    def describe(repeats: np.ndarray) -> Finding:
        pairs = [usable.rows[[first[row], row]].tolist() for row in repeats[:_EXAMPLES]]
        places = [f"{scan.place(earlier)} and {scan.place(later)}" for earlier, later in pairs]
        return {"count": len(repeats), "places": places}

    return describe(duplicates), describe(differing[one_a_text])


def _warnings(report: ReadReport) -> list[str]:
    warnings = [
        skip_warning(reason, skipped)
        + (" They are used as unlabelled texts." if reason == NO_LABEL else "")
        for reason, skipped in report["skipped"].items()
    ]
    labels, rare = report["labels"], report["rare_labels"]
    if (used := sum(map(bool, labels.values()))) > MAX_LABELS:
        warnings.append(f"No model can be trained. {too_many_labels(used)}")
    if "listed" in report:
        return warnings  # A listed label is intended, even if it has few rows.
    if len(labels) > max(20, report["rows"]["usable"] / 2) and report["task"] == "single":
        warnings.append(
            f"Nearly every row has a label of its own. If {listing(report['label_columns'])} "
            "is not the label, give --label; if it holds tags, give --label-separator."
        )
    elif rare and len(rare) < len(labels):
        warnings.append(
            f"These labels have under {RARE_BELOW} rows, which is too few to learn from: "
            f"{listing(rare)}. Add rows, or merge them with --label-map."
        )
    return warnings


def skip_warning(reason: str, skipped: Finding) -> str:
    return f"Skipped {counted(skipped['count'], 'row')} with {reason}: {some_places(skipped)}."


def some_places(finding: Finding) -> str:
    """List a finding's first places, and say how many more there are."""
    more = finding["count"] - len(finding["places"])
    return ", ".join(finding["places"]) + (f", and {more:,} more" if more else "")
