"""A record of the rows behind a model, without their texts, to compare later data with."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from lgda_core.artifacts import Dataset, Splits
from lgda_core.dataset.labels.label_map import rename_labels
from lgda_core.errors import InputError
from lgda_core.labels import canonical_label

RECORD = "data-record.parquet"
RECORD_FORMAT = 1


@dataclass(frozen=True)
class Reading:
    """How a model's data was read, for a retraining to inherit."""

    given: dict[str, Any] = field(default_factory=dict)  # The `read.*` settings that were chosen.
    copies: dict[str, Any] = field(default_factory=dict)  # By setting: what its file held.
    corrected: int = 0  # How many rows the corrections changed, if there is no copy of them.


@dataclass(frozen=True)
class DataRecord:
    # For each usable row, in order: its text's digest, its labels, and whether the model has
    # `seen` it, in training or validation. Rows from a warm start follow, with no labels.
    # `trained` leaves the validation rows out. Older records lack it.
    rows: pl.DataFrame
    label_map: dict[str, str]
    reading: Reading = field(default_factory=Reading)  # Only a retraining notes it.

    @classmethod
    def of(cls, dataset: Dataset, splits: Splits, label_map: dict[str, str]) -> Self:
        placements = pl.read_parquet(splits.placements)["fate"]
        rows = pl.read_parquet(splits.text_digests).with_columns(
            pl.read_parquet(dataset.labels)["labels"],
            seen=placements.is_in(["train", "validation"]),
            trained=placements == "train",
        )
        return cls(rows if dataset.is_labelled else rows.clear(), label_map)

    @classmethod
    def load(cls, path: Path) -> Self:
        about = json.loads(pl.read_parquet_metadata(path)["lgda"])
        if about["format"] > RECORD_FORMAT:
            raise InputError("A newer version of lgda registered this model. Upgrade lgda.")
        return cls(pl.read_parquet(path), about["label_map"], Reading(**about.get("reading", {})))

    def save(self, path: Path) -> None:
        about = {"format": RECORD_FORMAT, "label_map": self.label_map}
        about["reading"] = asdict(self.reading)
        self.rows.write_parquet(path, metadata={"lgda": json.dumps(about)})

    def inheriting(self, ancestor: "DataRecord") -> Self:
        """Also mark as seen the rows of the model whose weights a warm start began with."""
        seen_before = ancestor.rows.filter("seen").select("digest", "seen").unique("digest")
        own = self.rows.with_columns(seen=pl.col("seen") | ancestor.has_seen(self.rows["digest"]))
        gone = seen_before.join(own, on="digest", how="anti")
        return replace(self, rows=pl.concat([own, gone], how="diagonal"))

    def with_digests(self, changes: pl.DataFrame) -> Self:
        """Put each text's digest `now` in the place of its `digest` under another redaction."""
        first = changes.unique("digest", keep="first")
        rows = self.rows.with_columns(pl.col("digest").replace(first["digest"], first["now"]))
        # One redacted text may stand for several, and the model has then seen them all.
        seen = changes.filter(self.has_seen(changes["digest"])).select(digest="now", seen=True)
        return replace(self, rows=rows).inheriting(replace(self, rows=seen))

    @property
    def labelled(self) -> pl.DataFrame:
        return self.rows.drop_nulls("labels")

    def has_seen(self, digests: pl.Series) -> pl.Series:
        return digests.is_in(self.rows.filter("seen")["digest"].implode())

    def label_counts(self) -> dict[str, int]:
        labels = self.labelled["labels"].explode().drop_nulls()
        return dict(labels.value_counts().sort("labels").iter_rows())

    def label_names_in(self, later: "DataRecord") -> dict[str, str]:
        """Give each label's name in later data, which may have another label map."""
        known = {canonical_label(label): label for label in later.label_counts()}
        names = {}
        for label in self.label_counts():
            own = canonical_label(label)
            sources = [old for old, new in self.label_map.items() if canonical_label(new) == own]
            new_names = rename_labels([*sources, label], later.label_map).values()
            renamed = map(canonical_label, new_names)
            names[label] = next((known[each] for each in renamed if each in known), label)
        return names

    def renamed(self, names: Mapping[str, str]) -> Self:
        labels = pl.col("labels").list.eval(pl.element().replace(names)).list.unique().list.sort()
        return replace(self, rows=self.rows.with_columns(labels))

    def rows_to_learn(self, earlier: "DataRecord") -> np.ndarray:
        """Among the training rows, give the places of those that are new or relabelled."""
        training = self.rows.filter("trained").with_row_index("place")
        if "trained" in earlier.rows.columns:
            learnt = earlier.rows.filter("trained")
            training = training.join(learnt, on=["digest", "labels"], how="anti")
        return training["place"].sort().to_numpy()

    def count_new_rows(self, earlier: "DataRecord") -> int:
        """Count the rows that are new, or whose labels have changed."""
        before = earlier.renamed(earlier.label_names_in(self)).labelled
        return len(self.labelled.join(before, on=["digest", "labels"], how="anti"))
