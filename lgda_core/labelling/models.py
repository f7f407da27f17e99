"""The models that learn during labelling. They are fitted as a run fits them on few rows."""

import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch

from lgda_core.calibration.holdout import Holdout
from lgda_core.console import say
from lgda_core.dataset.labels.label_list import Entry
from lgda_core.dataset.language import are_english
from lgda_core.descriptions.names import label_text
from lgda_core.errors import InputError, RunError
from lgda_core.labels import Labelling, one_hot
from lgda_core.models.encoded_texts import EncodedTexts
from lgda_core.prediction.blend import to_probabilities
from lgda_core.settings.schema import EncoderSettings, Task
from lgda_core.stage_reports import MemberReport
from lgda_core.text.ngrams import FOR_FEW_ROWS, ngram_ids
from lgda_core.text.treebank import TreebankTokenizer
from lgda_core.training.encoder.head import NamePrior, fit_head
from lgda_core.training.encoder.opened import OpenedEncoder
from lgda_core.training.sparse.linear import fit_linear
from lgda_core.vectors.encoders import MINILM, MULTILINGUAL, locate_encoder

_CPU = torch.device("cpu")
_MARGIN_SCALE = 4.0  # From an SVM's margins to rough logits.

Features = list[Any]  # One entry for each text.
Predict = Callable[[Features], np.ndarray]  # Gives probabilities (texts, labels).


class Model(Protocol):
    note: str
    most_candidates: int  # The texts that it can score between two answers.

    def embed(self, texts: list[str]) -> Features: ...

    def fit(
        self, rows: Features, labelling: Labelling, labels: Mapping[str, Entry], pool: Features
    ) -> Predict:
        """`pool` holds unlabelled texts."""

    def vectors(self, features: Features, probabilities: np.ndarray) -> np.ndarray:
        """Place the texts, so that those picked together can be unlike each other."""


def open_model(encoder: str, sample: list[str], task: Task) -> Model:
    """`encoder` is a name, a folder, `none`, or "" for the quickest one of the texts' language."""
    torch.set_num_threads(1)  # The other core is for the page.
    if encoder != "none":
        name = encoder or (MINILM if are_english(sample) else MULTILINGUAL).name
        try:
            return _EncoderModel(locate_encoder(name), task)
        except (InputError, RunError) as error:
            say(f"{error} The linear model makes the suggestions instead.")
    return _LinearModel(task)


class _EncoderModel:
    note, most_candidates = "A sentence encoder learns from each answer.", 20_000

    def __init__(self, folder: Path, task: Task) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            self._encoder = OpenedEncoder(folder, EncoderSettings(), _CPU, Path(scratch))
        self._task = task

    def embed(self, texts: list[str]) -> Features:
        return list(self._encoder.frozen_vectors(texts).numpy())

    def fit(
        self, rows: Features, labelling: Labelling, labels: Mapping[str, Entry], pool: Features
    ) -> Predict:
        sentences = [f"a text about {words}" for words in _in_words(labels)]
        names, others = self._encoder.frozen_vectors(sentences), _stack(pool)
        known = _stack(rows) if rows else others[:0]
        prior = NamePrior.of(names, known, others, self._task)
        truth = torch.from_numpy(one_hot(labelling, list(labels))).float()
        head = fit_head(known, truth, prior, torch.ones(len(rows))) if rows else prior.head(others)
        return lambda features: to_probabilities(head(_stack(features)).numpy(), self._task)

    def vectors(self, features: Features, probabilities: np.ndarray) -> np.ndarray:
        return np.array(features)


class _LinearModel:
    note, most_candidates = "A linear model learns from each answer.", 2_000

    def __init__(self, task: Task) -> None:
        self._task, self._tokenizer = task, TreebankTokenizer()

    def embed(self, texts: list[str]) -> Features:
        return [np.array(ngram_ids(tokens), np.int32) for tokens in self._tokenizer.tokenize(texts)]

    def fit(
        self, rows: Features, labelling: Labelling, labels: Mapping[str, Entry], pool: Features
    ) -> Predict:
        # Each label's name and description is one more row.
        rows = rows + self.embed(_in_words(labels))
        labelling = [*labelling, *([label] for label in labels)]
        texts, holdout = _encode(rows), Holdout.of(labelling, labelling, self._task, "macro_f1")
        chosen = MemberReport(c=1.0, ordered=False)
        model, _ = fit_linear(
            texts, labelling, texts, holdout, chosen=chosen, ngram_kind=FOR_FEW_ROWS
        )
        column_of = {label: column for column, label in enumerate(holdout.labels)}
        columns = [column_of[label] for label in labels]

        def predict(features: Features) -> np.ndarray:
            margins = model.score_texts(_encode(features))[:, columns]
            return to_probabilities(_MARGIN_SCALE * margins, self._task)

        return predict

    def vectors(self, features: Features, probabilities: np.ndarray) -> np.ndarray:
        return probabilities


def _in_words(labels: Mapping[str, Entry]) -> list[str]:
    return [label_text(entry.name or label, entry.description) for label, entry in labels.items()]


def _stack(features: Features) -> torch.Tensor:
    return torch.from_numpy(np.array(features))


def _encode(features: Features) -> EncodedTexts:
    return EncodedTexts.from_lists([ids.tolist() for ids in features], _CPU)
