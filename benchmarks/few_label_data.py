"""Small training files drawn from a corpus, and a model's score on all of its test rows."""

import csv
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.in_process import Trained, run_stages
from lgda_core.labels import one_hot
from lgda_core.metrics import Outcomes
from lgda_core.prediction.classifier import Predictor

UNLABELLED = 5_000


def parse_case(case: str) -> tuple[str, int | None, bool, int]:
    rest, _, seed = case.partition("@")
    name, size = rest.removesuffix("+unlabelled").rsplit(":", 1)
    return name, None if size == "all" else int(size), rest.endswith("+unlabelled"), int(seed or 0)


@dataclass(frozen=True)
class Corpus:
    """NAME-labels.csv beside it, with `label` and `description`, may describe its labels."""

    path: Path

    @cached_property
    def table(self) -> list[dict]:
        rows = pq.read_table(self.path).to_pylist()
        return [
            row | {"tags": row["labels"] if self.has_tags else [str(row["label"])]} for row in rows
        ]

    @cached_property
    def has_tags(self) -> bool:
        return "labels" in pq.read_schema(self.path).names

    @cached_property
    def descriptions(self) -> dict[str, str]:
        described = dict.fromkeys(sorted({tag for row in self.table for tag in row["tags"]}), "")
        if (file := self.path.with_name(f"{self.path.stem}-labels.csv")).exists():
            with file.open(encoding="utf-8") as lines:
                described |= {row["label"]: row["description"] for row in csv.DictReader(lines)}
        return described

    def rows(self, split: str) -> list[dict]:
        return [row for row in self.table if row["split"] == split]

    def draw(self, size: int | None, seed: int) -> list[dict]:
        """`size` training rows of each label or, for tags, in all. Seed 0 takes the first."""
        rows, seen = self.rows("train"), Counter()
        if seed:
            rows = [rows[index] for index in np.random.default_rng(seed).permutation(len(rows))]
        if size is None or self.has_tags:
            return rows[:size]
        drawn = []
        for row in rows:
            seen[row["label"]] += 1
            if seen[row["label"]] <= size:
                drawn.append(row)
        return drawn

    def score(self, predictions: list) -> float:
        """Macro-F1 or, for tags, micro-F1."""
        labels, task = list(self.descriptions), "multi" if self.has_tags else "single"
        truth = one_hot([row["tags"] for row in self.rows("test")], labels)
        chosen = one_hot([each if self.has_tags else [each] for each in predictions], labels)
        return Outcomes(task, truth, chosen, chosen.astype(float)).metrics()[self.metric]

    @property
    def metric(self) -> str:
        return "micro_f1" if self.has_tags else "macro_f1"

    def score_model(self, folder: Path, device: str) -> float:
        return self.score(
            Predictor(folder, device).predict(row["text"] for row in self.rows("test"))
        )

    def train(
        self, rows: list[dict], device: str, folder: Path, *, unlabelled: bool, model: str = "auto"
    ) -> Trained:
        """Train with the default settings, and the labels as a label list."""
        source, texts, listed = (
            folder / f"{name}.parquet" for name in ("rows", "unlabelled", "list")
        )
        pq.write_table(
            pa.table({"text": [row["text"] for row in self.rows("train")[:UNLABELLED]]}), texts
        )
        described = {"label": list(self.descriptions), "description": [*self.descriptions.values()]}
        pq.write_table(pa.table(described), listed)
        choices = {"read.label_list": listed, "read.task": "multi" if self.has_tags else "single"}
        choices["model.name"] = model
        if not rows:
            return run_stages(texts, choices | {"auto.self_training": unlabelled}, device, folder)
        columns = {"text": [row["text"] for row in rows], "labels": [row["tags"] for row in rows]}
        pq.write_table(pa.table(columns), source)
        return run_stages(
            source, choices | ({"read.unlabelled": texts} if unlabelled else {}), device, folder
        )
