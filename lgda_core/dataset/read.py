"""Runs the read stage, which turns a user's file or folder into texts, labels and splits."""

import json
import tempfile
from collections import deque
from collections.abc import Iterable
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lgda_core.artifacts import Dataset
from lgda_core.dataset.columns.choice import choose_named
from lgda_core.dataset.redacting import redacted_kinds, report_personal_data
from lgda_core.dataset.report import build_report, select_usable_rows
from lgda_core.dataset.scan import SPLIT_NAMES, Scan, columns_of
from lgda_core.dataset.source import unchanged
from lgda_core.dataset.tables import open_tables
from lgda_core.dataset.unlabelled import gather_unlabelled
from lgda_core.errors import InputError
from lgda_core.formats.rows import batched
from lgda_core.settings.schema import ReadSettings
from lgda_core.stage_reports import ReadReport

_ROW_GROUP_ROWS = 10_000
_ROW_GROUP_CHARACTERS = 32_000_000
_TEXT = pa.field("text", pa.string())


def read_dataset(
    source: Path, settings: ReadSettings, out: Dataset, unlabelled: Path | None = None
) -> ReadReport:
    """Write the texts, labels and given splits to `out`, and return the report.

    Summaries are written if any row has one; dates and groups if the settings name a column.
    """
    with tempfile.TemporaryFile("w+", encoding="ascii", dir=out.folder) as spool:
        scan = Scan(source, settings, lambda text: print(json.dumps(text), file=spool))
        with unchanged(source):
            _write_column(out.texts, _TEXT, scan.read_texts())
        usable = select_usable_rows(scan)
        keep = np.isin(np.arange(len(scan.numbers)), usable.rows)
        if spool.tell() > len(keep) * len('""\n'):
            spool.seek(0)
            _write_column(out.summaries, _TEXT, compress(map(json.loads, spool), keep))
    report = build_report(scan, usable)
    is_labelled = keep & any(report["labels"].values())
    if heap := gather_unlabelled(scan, out.texts, is_labelled, unlabelled, report["warnings"]):
        _write_column(out.unlabelled, _TEXT, heap)
        report["unlabelled"] = len(heap)
    report_personal_data(report, scan.personal_data, scan.redacted_kinds)
    if not keep.all():
        _keep_rows(out.texts, keep)
    labels = (usable.label_sets[index] for index in usable.set_indexes.tolist())
    splits = (SPLIT_NAMES[scan.splits[row]] for row in usable.rows.tolist())
    _write_column(out.labels, pa.field("labels", pa.list_(pa.string())), labels)
    _write_column(out.given_splits, pa.field("split", pa.string()), splits)
    if usable.dates is not None:
        pq.write_table(pa.table({"date": usable.dates}), out.dates)
    if settings.group:
        groups = np.asarray(scan.groups)[usable.rows]
        pq.write_table(pa.table({"group": groups}), out.groups)
    return report


def check_dataset(source: Path, settings: ReadSettings) -> ReadReport:
    """Return the report that `read_dataset` would, without writing anything."""
    scan = Scan(source, settings)
    with unchanged(source):
        deque(scan.read_texts(), maxlen=0)
    report = build_report(scan, select_usable_rows(scan))
    report_personal_data(report, scan.personal_data, scan.redacted_kinds)
    return report


def preview_dataset(source: Path, settings: ReadSettings) -> None:
    """Raise the errors that the first rows reveal, before anything slow starts."""
    redacted_kinds(settings.redact)
    with unchanged(source):
        for table in open_tables(source, settings, labelled=True):
            if table.head:
                columns_of(table, settings)
                choose_named(table, settings.date, "--date")
                choose_named(table, settings.group, "--group")
                return
    raise InputError(f"{source} has a header and no rows. Export it again.")


def _keep_rows(path: Path, keep: np.ndarray) -> None:
    """Rewrite a file of texts with only the rows where `keep` is true."""
    every_text = path.rename(path.with_suffix(".all"))
    with pq.ParquetFile(every_text, pre_buffer=False) as stored:
        groups = (stored.read_row_group(index) for index in range(stored.num_row_groups))
        texts = (text for group in groups for text in group.column(0).to_pylist())
        _write_column(path, _TEXT, compress(texts, keep))
    every_text.unlink()


def _write_column(path: Path, field: pa.Field, values: Iterable[Any]) -> None:
    """Write one column, in bytes that depend on nothing but its values."""
    schema = pa.schema([field])
    is_text = field == _TEXT
    groups = batched(values, _ROW_GROUP_ROWS, _ROW_GROUP_CHARACTERS, lambda value: len(value or ""))
    with pq.ParquetWriter(path, schema, use_dictionary=not is_text, write_statistics=False) as file:
        for group in groups:
            file.write_table(pa.table([pa.array(group, field.type)], schema=schema))
