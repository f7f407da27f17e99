"""Each stage's output. These classes alone know the names of the stages' files."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
import pyarrow.compute as pc

from lgda_core import stage_reports as reports
from lgda_core.digests import value_digest
from lgda_core.labels import Labelling
from lgda_core.parquet import read_column

ReportType = TypeVar("ReportType", bound=reports.Report, covariant=True)


@dataclass(frozen=True)
class Artifact(Generic[ReportType]):
    """A stage's output. The stage fills the folder, and the store then sets the other fields."""

    folder: Path
    digests: Mapping[str, str] = field(default_factory=dict)
    report: ReportType = field(default_factory=dict)  # type: ignore[assignment]
    seconds_to_compute: float = 0.0

    @property
    def name(self) -> str:
        """Its place in a store: the stage, a slash and the key."""
        return f"{self.folder.parent.name}/{self.folder.name}"

    def digest(self, file: Path | None = None) -> str:
        """Return the digest of one file, or of the whole artifact."""
        return self.digests[file.name] if file else value_digest(self.digests)

    def work_saved(self) -> str:
        """A remark for the progress line, if the stage reused earlier work."""
        return ""


class File:
    """Gives the file's path in an artifact or, on the class, its bare name."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, artifact: Artifact[reports.Report] | None, owner: type) -> Path:
        return artifact.folder / self._name if artifact else Path(self._name)


class Dataset(Artifact[reports.ReadReport]):
    """Each file has one row for each usable row of the user's data."""

    texts = File("texts.parquet")
    labels = File("labels.parquet")
    given_splits = File("splits.parquet")
    # These exist only where the data has such a column.
    summaries = File("summaries.parquet")
    dates = File("dates.parquet")
    groups = File("groups.parquet")
    targeted = File("targeted.parquet")  # Whether `lgda label` picked a row other than at random.
    # Further texts, without labels. It exists only if there are any, and has rows of its own.
    unlabelled = File("unlabelled.parquet")

    @property
    def is_labelled(self) -> bool:
        """False if there is only a list of labels. Each row's labels are then an empty list."""
        return any(self.report["labels"].values())

    def group_numbers(self) -> np.ndarray | None:
        return read_column(self.groups, "group").to_numpy() if self.groups.exists() else None

    def labelling(self, rows: np.ndarray | None = None) -> Labelling:
        labels = read_column(self.labels, "labels")
        return [sorted(row) for row in (labels if rows is None else labels.take(rows)).to_pylist()]


class Tokens(Artifact[reports.TokenizeReport]):
    tokens = File("tokens.parquet")
    text_digests = File("digests.parquet")  # Of the texts as typed.

    def work_saved(self) -> str:
        new, known = self.report["rows_tokenised"], self.report["rows_reused"]
        return f" ({new:,} rows new, {known:,} known)" if known else ""


class Splits(Artifact[reports.FilterReport]):
    placements = File("rows.parquet")  # Each row's split, or why it was dropped.
    text_digests = File("digests.parquet")  # Of the normalised texts.
    keys = File("keys.parquet")  # Equal for near-copies, and for the rows of a group.
    # Held-out rows with a near-copy that the model sees, as the data's own split may have them.
    leaks = File("leaks.parquet")  # `row`, `other` and `similarity`, the most similar first.

    def tokens(self, split: str) -> Path:
        return self.folder / f"{split}.parquet"

    def row_keys(self) -> np.ndarray:
        return read_column(self.keys, "key").to_numpy()

    def leaked_rows(self) -> np.ndarray:
        return read_column(self.leaks, "row").to_numpy()

    def rows(self, split: str) -> np.ndarray:
        """The numbers of a split's rows, among all the rows of the Dataset."""
        return pc.indices_nonzero(pc.equal(read_column(self.placements, "fate"), split)).to_numpy()


class Words(Artifact[reports.EmbedReport]):
    vocabulary = File("vocabulary.parquet")
    vectors = File("vectors.safetensors")  # Only if a member needs them.
    warm_start = File("start.safetensors")  # An earlier network's weights, to start from.
    rows_to_learn = File("rows-to-learn.npy")  # The training rows that it has not trained on.


class Descriptions(Artifact[reports.Report]):
    table = File("descriptions.parquet")


class Encoded(Artifact[reports.Report]):
    """It has no files: the states are kept by text, in a cache that all runs share."""


class TrainedMember(Artifact[reports.MemberReport]):
    weights = File("weights.safetensors")
    # Under cross-validation, each training row's, from the fit that held it out.
    validation_logits = File("validation.safetensors")

    def guesses(self, fold: int | None) -> Path:
        """The labels that a teacher gave the unlabelled texts, with this fold held out."""
        return self.folder / f"guesses-{fold}.json"

    def work_saved(self) -> str:
        step = self.report.get("resumed_at_step")
        return f" (going on from step {step:,} of a stopped run)" if step else ""


class TrainedModel(Artifact[reports.TrainReport]):
    # These three are model folders.
    model = File("model")
    baseline = File("linear")  # For `auto`: the linear model alone, to show beside it.
    without_encoder = File("without-encoder")  # If the model has one: the best of the rest.
    # Their out-of-fold answers or, with no labelled row, their guesses for the unlabelled texts.
    answers = File("answers.safetensors")
    baseline_answers = File("linear-answers.safetensors")
    answers_without_encoder = File("answers-without-encoder.safetensors")

    @property
    def descriptions(self) -> Path:
        return self.model / Descriptions.table


class Evaluation(Artifact[reports.EvaluateReport]):
    predictions = File("predictions.parquet")
    label_scores = File("labels.parquet")
    resampled = File("resampled.parquet")  # The metrics on bootstrap samples, for paired tests.
    confusion_picture = File("confusion.png")
    reliability_picture = File("reliability.png")


class ReportPage(Artifact[reports.Report]):
    page = File("report.html")


class Doubts(Artifact[reports.Report]):
    """An audit's score for each row: how likely its label is to be wrong."""

    table = File("doubts.parquet")


class Findings(Artifact[reports.FindingsReport]):
    """An audit's label leaks, which are in the report."""
