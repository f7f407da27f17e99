"""Write a new model's folder, with all that its held-out answers decide."""

import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from safetensors.numpy import load_file
from safetensors.torch import save_file

from lgda_core.artifacts import TrainedMember
from lgda_core.dataset.splits import choose_folds
from lgda_core.labels import Labelling
from lgda_core.parquet import read_column
from lgda_core.personal_data import redaction
from lgda_core.prediction.ancestors import paths_of
from lgda_core.prediction.answers import Answers
from lgda_core.prediction.blend import Blend
from lgda_core.prediction.card import ModelCard
from lgda_core.prediction.decision import Decision
from lgda_core.prediction.familiarity import Familiarity, gather_signals
from lgda_core.prediction.folder import TRAINING_ROWS, save_model
from lgda_core.prediction.profile import TextProfile
from lgda_core.prediction.word_centroids import WordCentroids
from lgda_core.selection.acceptance import (
    fit_acceptance,
    fit_acceptance_by_label,
    fit_ancestor_acceptance,
)
from lgda_core.training.data import TrainingData
from lgda_core.training.split import Split

_FOLDS_OF_GUESSES = 5


class ModelWriter:
    def __init__(
        self,
        data: TrainingData,
        members: Mapping[str, TrainedMember],
        descriptions: Path,
        guesses: Labelling | None = None,
    ) -> None:
        """Where no row has a label, `guesses` are the model's for the unlabelled texts."""
        self._data, self._members, self._descriptions = data, members, descriptions
        self._held_out = data.train if data.fold_count else data.validation
        if guesses is not None:
            folds = choose_folds(np.arange(len(guesses)), guesses, _FOLDS_OF_GUESSES)
            self._words, self._closeness = self._fit_with_folds(data.validation, guesses, folds)
        elif data.fold_count:
            rows = data.train
            self._words, self._closeness = self._fit_with_folds(rows, rows.labels, data.folds)
        else:
            self._words = self._fit_words(data.train.coded_tokens(), data.train.labels)
            batches = [self._measure(self._words, each) for each in data.validation.tokens()]
            self._closeness = np.concatenate(batches)

    def write(
        self,
        folder: Path,
        blend: Blend,
        decision: Decision,
        answers: Answers,
        is_right: np.ndarray | None = None,
    ) -> Answers:
        """`answers` are for the held-out rows. They are given back with their familiarity."""
        data, labels = self._data, list(self._data.label_counts)
        saved = (load_file(self._members[name].validation_logits) for name in blend.weights)
        meaning = next((each["closeness"] for each in saved if "closeness" in each), None)
        signals = gather_signals(answers.probabilities, self._closeness, meaning)
        familiarity = Familiarity.fit(signals)
        answers = replace(answers, familiarity=familiarity.score(signals))
        # The vocabulary came from the same rows, unless they are a split of their own.
        is_seen = bool(data.fold_count) or not data.dataset.is_labelled
        fewest_uses = data.settings.embed.min_count + 1 if is_seen else 0
        card = ModelCard(
            task=data.task,
            label_counts=data.label_counts,
            training_rows=len(data.train.labels),
            text_columns=data.text_columns,
            model=data.settings.model,
            tokenize=data.settings.tokenize,
            tokenizer_identity=data.tokenizer.identity,
            blend=blend,
            decision=decision,
            acceptance=None,
            profile=TextProfile.of(
                self._held_out.tokens(), data.vocabulary, answers, len(labels), fewest_uses
            ),
            familiarity=familiarity,
            redact=data.redacted_kinds,
            redaction_rules=redaction.RULES,
            scheme=data.scheme,
        )
        if is_right is not None:
            # No unfamiliar row is ever accepted, so none is evidence for a threshold.
            familiar = answers.take(~answers.is_unfamiliar)
            right = is_right[~answers.is_unfamiliar]
            by_label = fit_acceptance_by_label(familiar, right, labels)
            overall = fit_acceptance(familiar.confidence, right)
            card = replace(card, acceptance=overall, acceptance_by_label=by_label)
            if data.task == "single" and data.scheme.parents:
                truth = compress(self._held_out.labels, ~answers.is_unfamiliar)
                true_paths = [data.scheme.lineage(label) for (label,) in truth]
                paths = list(paths_of(familiar, labels, data.scheme))
                backoff = fit_ancestor_acceptance(
                    paths, true_paths, familiar.confidence, right, overall
                )
                card = replace(card, ancestor_acceptance=backoff)
        with tempfile.TemporaryDirectory() as temporary:
            rows = Path(temporary, TRAINING_ROWS)
            save_file(vars(self._words) | {"digests": self._seen_digests()}, rows)
            save_model(
                folder, card, self._members, [data.words.vocabulary, self._descriptions, rows]
            )
        return answers

    def _fit_with_folds(
        self, rows: Split, labelling: Labelling, folds: np.ndarray
    ) -> tuple[WordCentroids, np.ndarray]:
        tokens, closeness = pa.concat_arrays(list(rows.tokens())), np.zeros(len(folds))
        for fold in np.unique(folds):
            rest = np.flatnonzero(folds != fold)
            words = self._fit_words([tokens.take(rest)], [labelling[row] for row in rest.tolist()])
            closeness[folds == fold] = self._measure(words, tokens.filter(folds == fold))
        return self._fit_words([tokens], labelling), closeness

    def _fit_words(self, batches: Iterable[pa.Array], labelling: Labelling) -> WordCentroids:
        data = self._data
        return WordCentroids.fit(batches, labelling, list(data.label_counts), data.vocabulary)

    def _measure(self, words: WordCentroids, tokens: pa.Array) -> np.ndarray:
        read = pc.list_slice(tokens, 0, self._data.settings.model.max_tokens)
        return words.closeness(read, self._data.vocabulary)

    def _seen_digests(self) -> torch.Tensor:
        data = self._data
        rows = data.train.rows
        if data.dataset.is_labelled:
            rows = np.union1d(rows, self._held_out.rows)
        digests = read_column(data.splits.text_digests, "digest").to_numpy()
        return torch.from_numpy(np.unique(digests[rows]).astype(np.int64))
