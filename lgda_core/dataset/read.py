"""Runs the read stage, which turns a user's file or folder into texts, labels and splits."""

import json
import tempfile
from collections.abc import Iterable
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lgda_core.artifacts import Dataset
from lgda_core.dataset.columns.choice import Columns
from lgda_core.dataset.redacting import report_personal_data
from lgda_core.dataset.report import build_report, select_usable_rows
from lgda_core.dataset.scan import SPLIT_NAMES, Scan
from lgda_core.dataset.unlabelled import gather_unlabelled
from lgda_core.formats.rows import batched
from lgda_core.parquet import selected_batches
from lgda_core.settings.schema import ReadSettings
from lgda_core.stage_reports import ReadReport

_ROW_GROUP_ROWS = 10_000
_ROW_GROUP_CHARACTERS = 32_000_000
TEXT = pa.field("text", pa.string())


def read_dataset(
    source: Path, settings: ReadSettings, out: Dataset, unlabelled: Path | None = None
) -> ReadReport:
    """Write the texts, labels and given splits to `out`, and return the report.

    Summaries are written if any row has one; dates and groups if the settings name a column.
    """
    with tempfile.TemporaryFile("w+", encoding="ascii", dir=out.folder) as spool:
        scan = Scan(source, settings, lambda text: print(json.dumps(text), file=spool))
        write_column(out.texts, TEXT, scan.read_texts())
        usable = select_usable_rows(scan)
        keep = np.isin(np.arange(len(scan.numbers)), usable.rows)
        if spool.tell() > len(keep) * len('""\n'):
            spool.seek(0)
            write_column(out.summaries, TEXT, compress(map(json.loads, spool), keep))
    report = build_report(scan, usable)
    is_labelled = keep & any(report["labels"].values())
    if pool := gather_unlabelled(scan, out.texts, is_labelled, unlabelled, report["warnings"]):
        write_column(out.unlabelled, TEXT, pool)
        report["unlabelled"] = len(pool)
    report_personal_data(report, scan.personal_data, scan.redacted_kinds)
    if not keep.all():
        every_text = out.texts.rename(out.texts.with_suffix(".all"))
        kept = selected_batches(every_text, "text", usable.rows)
        write_column(out.texts, TEXT, (text for batch in kept for text in batch.to_pylist()))
        every_text.unlink()
    labels = (usable.label_sets[index] for index in usable.set_indexes.tolist())
    splits = (SPLIT_NAMES[scan.splits[row]] for row in usable.rows.tolist())
    write_column(out.labels, pa.field("labels", pa.list_(pa.string())), labels)
    write_column(out.given_splits, pa.field("split", pa.string()), splits)
    if scan.targeted:
        pq.write_table(pa.table({"targeted": np.isin(usable.rows, scan.targeted)}), out.targeted)
    if usable.dates is not None:
        pq.write_table(pa.table({"date": usable.dates}), out.dates)
    if settings.group:
        groups = np.asarray(scan.groups)[usable.rows]
        pq.write_table(pa.table({"group": groups}), out.groups)
    return report


def check_dataset(source: Path, settings: ReadSettings) -> ReadReport:
    """Return the report that `read_dataset` would, without writing anything."""
    scan = Scan(source, settings).complete()
    report = build_report(scan, select_usable_rows(scan))
    report_personal_data(report, scan.personal_data, scan.redacted_kinds)
    return report


def preview_dataset(source: Path, settings: ReadSettings) -> Columns:
    """Choose the columns, and raise the errors that the first rows reveal."""
    scan = Scan(source, settings)
    if next(scan.read_texts(), None) is None:
        select_usable_rows(scan)  # It raises an error that says why there is no text.
    assert scan.columns
    return scan.columns


def write_column(path: Path, field: pa.Field, values: Iterable[Any]) -> None:
    """Write one column, in bytes that depend on nothing but its values."""
    schema = pa.schema([field])
    is_text = field == TEXT
    groups = batched(values, _ROW_GROUP_ROWS, _ROW_GROUP_CHARACTERS, lambda value: len(value or ""))
    with pq.ParquetWriter(path, schema, use_dictionary=not is_text, write_statistics=False) as file:
        for group in groups:
            file.write_table(pa.table([pa.array(group, field.type)], schema=schema))
