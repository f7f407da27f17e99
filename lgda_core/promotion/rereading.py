"""Reads the data once more, to see it as an earlier model's settings would have."""

from dataclasses import replace
from itertools import combinations
from pathlib import Path

import polars as pl

from lgda_core.dataset.labels.cells import Separated
from lgda_core.dataset.labels.corrections import Correction
from lgda_core.dataset.labels.label_map import rename_labels
from lgda_core.dataset.redacting import redacted_kinds
from lgda_core.dataset.report import select_usable_rows
from lgda_core.dataset.scan import Scan
from lgda_core.dataset.splits import NO_GROUP, text_digest
from lgda_core.personal_data.redaction import RULES, find_personal_data, redact
from lgda_core.promotion.record import DataRecord
from lgda_core.settings.schema import ReadSettings

NO_CHANGES = pl.DataFrame(schema={"digest": pl.Int64, "now": pl.Int64})


def find_digest_changes(source: Path, reading: ReadSettings) -> pl.DataFrame:
    """Pair each `digest` that another redaction gives a text with the one that it has `now`."""
    kinds, changes = redacted_kinds(reading.redact), set()
    for text in Scan(source, replace(reading, redact=())).read_texts():
        if find_personal_data(text):
            now = text_digest(redact(text, kinds))
            changes |= {(digest, now) for digest in _possible_digests(text) - {now}}
    return pl.DataFrame(sorted(changes), NO_CHANGES.schema, orient="row")


def find_in_whole_groups(source: Path, reading: ReadSettings, parts: pl.DataFrame) -> pl.Series:
    """Give the digests of the texts whose whole group, by `reading`, lies in one of the `parts`.

    `parts` has each row's `digest`, and a `part` that numbers its split or fold.
    """
    scan = Scan(source, reading)
    digests = list(map(text_digest, scan.read_texts()))
    groups = pl.DataFrame({"digest": digests, "group": list(scan.groups)})
    rows = parts.unique().join(groups.unique(), on="digest")
    is_whole = (pl.col("group") == NO_GROUP) | (pl.col("part").n_unique().over("group") == 1)
    return rows.with_columns(whole=is_whole).filter(pl.col("whole").all().over("digest"))["digest"]


def recover_corrections(
    source: Path, reading: ReadSettings, record: DataRecord
) -> list[Correction]:
    """List the texts that the record labels otherwise than the data, with the record's labels."""
    scan = Scan(source, replace(reading, redact=(), corrections="", label_map="", label_list=""))
    texts, usable = list(scan.read_texts()), select_usable_rows(scan)
    names = rename_labels(usable.label_counts(), record.label_map)
    sets = (sorted({names[label] for label in usable.label_sets[at]}) for at in usable.set_indexes)
    now = dict(zip(usable.rows.tolist(), sets, strict=True))
    before = dict(record.labelled.group_by("digest").agg("labels").iter_rows())
    unmapped = {new: old for old, new in record.label_map.items() if new in record.label_map}
    corrections = []
    for row, text in enumerate(texts):
        known = [labels for digest in _possible_digests(text) for labels in before.get(digest, [])]
        if known and now.get(row) not in known:
            label = Separated(unmapped.get(label, label) for label in known[0])
            corrections.append(Correction("", (0, text_digest(text)), label, None, []))
    return corrections


def _possible_digests(text: str) -> set[int]:
    """Under every choice of kinds to redact, and every release's rules."""
    found = {each.kind for each in find_personal_data(text)}
    choices = [kinds for size in range(len(found) + 1) for kinds in combinations(found, size)]
    every_rules = range(1, RULES + 1)
    return {text_digest(redact(text, kinds, rules=it)) for kinds in choices for it in every_rules}
