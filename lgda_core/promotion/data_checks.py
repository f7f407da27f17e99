"""Detect damaged training data, by comparing it with the data that the champion was trained on.

No test score could show such damage, because the test rows come from the same damaged file.
"""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from lgda_core.dataset.report import RARE_BELOW
from lgda_core.formats.rows import listing
from lgda_core.label_matrix import LabelMatrix
from lgda_core.promotion.aligned_model import AlignedModel
from lgda_core.promotion.record import DataRecord

# Takes row numbers in ascending order, and gives their texts.
ReadTexts = Callable[[np.ndarray], Sequence[str]]

_LEAST_SHARE_OF_ROWS = 0.8
_LEAST_SHARE_OF_LABEL = 0.1
# It is normal for labels to change on this share of all known texts, or of one label's texts.
_USUAL_CHANGE, _USUAL_CHANGE_OF_LABEL = 0.1, 0.5
_FEWEST_ROWS_OF_LABEL = 20
_MOST_ROWS_PREDICTED = 2_000


def find_data_fault(data: DataRecord, champion: AlignedModel, read_texts: ReadTexts) -> str | None:
    """Describe the first sign of damage, if there is one."""
    return (
        _truncation(data, champion.record)
        or _vanished_labels(data, champion.record)
        or _scrambled_labels(data, champion, read_texts)
    )


def _truncation(data: DataRecord, before: DataRecord) -> str | None:
    now, then = len(data.labelled), len(before.labelled)
    if now >= _LEAST_SHARE_OF_ROWS * then:
        return None
    return f"The data looks truncated: it has {now:,} usable rows, and the champion's had {then:,}."


def _vanished_labels(data: DataRecord, before: DataRecord) -> str | None:
    now = data.label_counts()
    vanished = [
        label
        for label, count in before.label_counts().items()
        if count >= RARE_BELOW and now.get(label, 0) < _LEAST_SHARE_OF_LABEL * count
    ]
    if not vanished:
        return None
    return (
        f"These labels of the champion have vanished from the data, or have lost nearly all their "
        f"rows: {listing(vanished)}. If they were renamed or merged, give --label-map."
    )


def _scrambled_labels(
    data: DataRecord, champion: AlignedModel, read_texts: ReadTexts
) -> str | None:
    """Detect shuffled labels: unlike corrections, they move away from the champion's answers."""
    shared = _shared_rows(data, champion.record)
    if not _many_changed(shared):
        return None
    changed = shared.filter("changed")
    unseen = changed.filter(~champion.record.has_seen(changed["digest"]))
    sample = (unseen if len(unseen) else changed).head(_MOST_ROWS_PREDICTED)
    labels = list(dict.fromkeys(champion.labels))
    chosen, _ = champion.predict(read_texts(sample["row"].to_numpy()), labels)
    old, new = (LabelMatrix.of(sample[name].to_list(), labels) for name in ("before", "labels"))
    with_old, with_new, with_both = (
        len(it.rows) for it in (chosen & old, chosen & new, chosen & old & new)
    )
    if with_old - with_both <= 2 * (with_new - with_both):
        return None
    return (
        f"The labels look scrambled: {len(changed):,} of {len(shared):,} known texts have other "
        "labels than before, and the champion mostly agrees with the old labels."
    )


def _shared_rows(data: DataRecord, before: DataRecord) -> pl.DataFrame:
    """Give the rows whose text the earlier data had, except those that moved to a new label."""
    earlier = before.labelled.select("digest", before="labels")
    rows = data.labelled.with_row_index("row")
    changed = rows.join(before.labelled, on=["digest", "labels"], how="anti")["row"]
    is_old_label = pl.element().is_in(list(before.label_counts()))
    return (
        rows.join(earlier.unique("digest", keep="first"), on="digest")
        .filter(pl.col("labels").list.eval(is_old_label).list.all())
        .with_columns(changed=pl.col("row").is_in(changed.implode()))
        .sort("row")
    )


def _many_changed(shared: pl.DataFrame) -> bool:
    by_label = shared.explode("before").group_by("before").agg(pl.len(), pl.col("changed").mean())
    mostly_changed = by_label.filter(
        pl.col("len") >= _FEWEST_ROWS_OF_LABEL, pl.col("changed") > _USUAL_CHANGE_OF_LABEL
    )
    return len(mostly_changed) > 0 or shared["changed"].sum() > _USUAL_CHANGE * len(shared)
