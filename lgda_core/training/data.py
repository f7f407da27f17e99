"""What every member is trained from. Cache keys use this file, so it imports no torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from lgda_core.artifacts import Dataset, Descriptions, Splits, Words
from lgda_core.dataset.splits import choose_folds
from lgda_core.descriptions.names import label_text
from lgda_core.descriptions.table import read_description_words
from lgda_core.label_scheme import LabelScheme
from lgda_core.labels import count_labels
from lgda_core.plan.facts import CorpusSize
from lgda_core.plan.members import is_enough_to_learn_from
from lgda_core.settings.schema import Settings, Task
from lgda_core.text.tokenizer import Tokenizer
from lgda_core.text.vocabulary import Vocabulary
from lgda_core.training.split import Split, Unlabelled


@dataclass(frozen=True)
class TrainingData:
    dataset: Dataset
    splits: Splits
    words: Words
    descriptions: Descriptions | None  # A member that reads none can start without them.
    tokenizer: Tokenizer
    settings: Settings
    encoders: Mapping[str, Sequence[Path]]  # Their folders, by the name of a member's input.
    fold: int | None = None  # Under cross-validation, the one that this fit holds out.
    most_rows: int = 0  # If set, `train` is a sample of this size.

    @property
    def task(self) -> Task:
        return self.dataset.report["task"]

    @property
    def text_columns(self) -> list[str]:
        return self.dataset.report["text_columns"]

    @property
    def redacted_kinds(self) -> list[str]:
        return sorted(self.dataset.report.get("redacted", {}))

    @property
    def fold_count(self) -> int:
        return self.splits.report.get("folds", 0) if self.dataset.is_labelled else 0

    @cached_property
    def folds(self) -> np.ndarray:
        """The fold of each row that the final fit trains on."""
        keys = self.splits.row_keys()[self._all_rows.rows]
        return choose_folds(keys, self._all_rows.labels, self.fold_count)

    @cached_property
    def train(self) -> Split:
        if not self.dataset.is_labelled:
            return self._part("train", np.array([], dtype=int))
        if self.fold is None:
            return self._all_rows.sample(self.most_rows)
        return self._part("train", np.flatnonzero(self.folds != self.fold)).sample(self.most_rows)

    @cached_property
    def validation(self) -> Split:
        """The rows whose logits a member saves.

        The final fit after cross-validation has no rows held out. It gets some of its training
        rows, and must choose nothing by them.
        """
        if not self.dataset.is_labelled:
            return self._unlabelled
        if not self.fold_count:
            return Split(self.dataset, self.splits, "validation")
        return self._part("validation", np.flatnonzero(self.folds == (self.fold or 0)))

    @property
    def unlabelled(self) -> Split | None:
        """The unlabelled texts, if members are to learn from them."""
        labelled = len(self._all_rows.rows) if self.dataset.is_labelled else 0
        is_enough = is_enough_to_learn_from(self.dataset.report.get("unlabelled", 0), labelled)
        return self._unlabelled if is_enough and self.settings.auto.self_training else None

    @cached_property
    def size(self) -> CorpusSize:
        return CorpusSize.of(self.dataset, self.splits, len(self.label_counts))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.load(self.words.vocabulary)

    @cached_property
    def label_counts(self) -> dict[str, int]:
        """The model's labels in order, each with its number of training rows, which may be 0."""
        labels = count_labels(self._all_rows.labels, self.dataset.report.get("listed", {}))
        return count_labels(self.train.labels, labels)

    @cached_property
    def scheme(self) -> LabelScheme:
        return LabelScheme.of(self.dataset.report)

    def label_texts(self) -> list[str]:
        """Each label's name in words, with the label list's description of it."""
        listed = self.dataset.report.get("listed", {})
        return [label_text(self.scheme.name(it), listed.get(it, "")) for it in self.label_counts]

    def label_sentences(self) -> list[str]:
        """Each label as an encoder reads it."""
        return [f"a text about {words}" for words in self.label_texts()]

    def description_words(self) -> list[list[str]]:
        assert self.descriptions
        if self.fold is None:
            words = read_description_words(self.descriptions.table)
        else:
            # Words mined from the held-out rows would give their labels away.
            from lgda_core.descriptions.describe import mine_again  # SciPy is slow to import.

            rows = (self.train.tokens(), self.train.labels)
            mined = mine_again(self.descriptions, *rows, self.vocabulary, self.settings.describe)
            words = {label: [word for word, _ in own] for label, own in mined.items()}
        return [words.get(label, []) for label in self.label_counts]

    @cached_property
    def _all_rows(self) -> Split:
        return Split(self.dataset, self.splits, "train")

    @cached_property
    def _unlabelled(self) -> Split:
        return Unlabelled(self.dataset, self.splits, "unlabelled", tokenizer=self.tokenizer)

    def _part(self, name: str, positions: np.ndarray) -> Split:
        return Split(self.dataset, self.splits, name, positions=positions)
