"""lgda as a scikit-learn estimator over raw texts. It needs no workspace, and starts no server."""

import tempfile
import warnings
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from lgda.options import flow_arguments
from lgda_core.artifacts import Dataset
from lgda_core.dataset.in_memory import read_rows
from lgda_core.dataset.labels.cells import as_tags, read_cell
from lgda_core.errors import InputError, suggestion
from lgda_core.formats.rows import column_names, is_blank
from lgda_core.labels import Labelling
from lgda_core.pipeline.keys import stage_key
from lgda_core.pipeline.pipeline import Pipeline, Request
from lgda_core.pipeline.runner import DirectRunner, Step
from lgda_core.plan.resolve import check_choices
from lgda_core.prediction import classifier, frames
from lgda_core.settings.schema import Task


class Classifier(ClassifierMixin, BaseEstimator):
    """Trains as `lgda run` does. `X` is a sequence of texts, or a table of text columns.

    `y` is a label for each text, a list of tags for each, or a 0/1 matrix of tags. Predictions
    come in the same form. `settings` takes names as --set does, and `label_descriptions` gives
    words for some or all labels, as a label list does. `redact` is as --redact, and so all
    by default.
    """

    # Of a matrix of tags: its columns' names, if it has any, and its value for an absent tag.
    _tag_names: Sequence[str] = ()
    _absent = 0

    def __init__(
        self,
        model: str = "auto",
        *,
        recipe: str = "default",
        optimize: str | None = None,
        seed: int | None = None,
        device: str = "auto",
        settings: Mapping[str, Any] | None = None,
        label_descriptions: Mapping[Any, str] | None = None,
        redact: str | Sequence[str] | None = None,
    ) -> None:
        self.model = model
        self.recipe = recipe
        self.optimize = optimize
        self.seed = seed
        self.device = device
        self.settings = settings
        self.label_descriptions = label_descriptions
        self.redact = redact

    def fit(self, X: Any, y: Any) -> Self:
        options = self.get_params()
        described = options.pop("label_descriptions") or {}
        given = flow_arguments(options)
        reading = check_choices(given["recipe"], given["settings"]).read
        if unused := [name for name in given["settings"] if _is_about_files(name)]:
            raise InputError(
                f"{unused[0]} is about files, which Classifier does not read. Use lgda.run."
            )
        task, labelling = self._read_targets(y)
        if len(self.classes_) < 2:
            raise ValueError(f"y needs two classes or more, and has {len(self.classes_)} class.")
        table = _as_table(X)
        check_consistent_length(table, labelling)
        validate_data(self, X, skip_check_array=True)  # Sets `feature_names_in_`.
        rows, listed = table.to_dict("records"), self._describe(described)
        read = partial(read_rows, rows, labelling, listed, replace(reading, task=task))
        step = Step(Dataset, stage_key("read", {}, {}), lambda draft: read(draft.out))
        request = Request(recipe=given["recipe"], choices=given["settings"], device=self.device)
        with tempfile.TemporaryDirectory() as folder, closing(DirectRunner(Path(folder))) as runner:
            pipeline = Pipeline(request, runner, step)
            for line in pipeline.read().report["warnings"]:
                warnings.warn(line, stacklevel=2)
            trained = pipeline.train()
            self._files = {path.name: path.read_bytes() for path in trained.model.iterdir()}
        self._load()
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Give the probabilities (texts, classes), with columns in the order of `classes_`."""
        check_is_fitted(self)
        return self.model_.predict_proba(self._texts(X))[:, self._columns()]

    def predict(self, X: Any) -> Any:
        chosen = self._choose(X)
        if self._target == "labels":
            return self.classes_[chosen.argmax(axis=1)]
        if self._target == "tags":
            return [self.classes_[row].tolist() for row in chosen]
        matrix = np.where(chosen, 1, self._absent).astype(self._matrix_type)
        return sparse.csr_matrix(matrix) if self._target == "sparse matrix" else matrix

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the accuracy. A text with tags is right if all of them are."""
        check_is_fitted(self)
        y = _plain_rows(y)
        if self._target != "tags":
            return super().score(X, y, sample_weight)
        is_right = [set(true) == set(given) for true, given in zip(y, self.predict(X), strict=True)]
        return accuracy_score(is_right, [True] * len(is_right), sample_weight=sample_weight)

    def save(self, folder: str | Path) -> Path:
        """Write an ordinary model folder, for `lgda.load` and every command."""
        check_is_fitted(self)
        folder = Path(folder).expanduser()
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder} exists and is not an empty folder. Choose another.")
        folder.mkdir(parents=True, exist_ok=True)
        for name, contents in self._files.items():
            (folder / name).write_bytes(contents)
        return folder

    def _read_targets(self, y: Any) -> tuple[Task, Labelling]:
        if y is None:
            raise ValueError("Classifier requires y to be passed, but the target y is None.")
        self._tag_names, self._absent = (), 0
        y = _plain_rows(y)
        if _holds_tag_lists(y):
            tags = [[tag for tag in row if not _is_missing(tag)] for row in y]
            self._target, self.classes_ = "tags", MultiLabelBinarizer().fit(tags).classes_
            return "multi", [sorted(set(map(str, row))) for row in tags]
        if len(shape := np.shape(y)) == 2 and shape[1] > 1:
            return "multi", self._read_matrix(y)
        cells = column_or_1d(np.asarray(y, dtype=object), warn=True)
        is_labelled = np.array([not _is_missing(cell) for cell in cells], dtype=bool)
        # Without its missing cells, a list of numbers or truth values gets their type again.
        labels = np.ravel(y) if is_labelled.all() else np.array(cells[is_labelled].tolist())
        check_classification_targets(labels)
        self._target, self.classes_ = "labels", np.unique(labels)
        names = map(str, labels)
        return "single", [[next(names)] if has_label else [] for has_label in is_labelled]

    def _read_matrix(self, y: Any) -> Labelling:
        self._target = "sparse matrix" if sparse.issparse(y) else "matrix"
        matrix = y.toarray() if sparse.issparse(y) else np.asarray(y)
        values = set(matrix.ravel().tolist())
        if not (values <= {0, 1} or values == {-1, 1}):
            raise ValueError("A matrix of tags must hold only 0 and 1, with no missing value.")
        self.classes_, self._matrix_type = np.arange(matrix.shape[1]), matrix.dtype
        self._absent = -1 if -1 in values else 0
        self._tag_names = column_names(y.columns) if frames.is_frame(y) else ()
        names = self._names()
        return [[names[column] for column in np.flatnonzero(row == 1)] for row in matrix]

    def _choose(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        answers = self.model_.answer_texts(self._texts(X))
        return answers.given(len(self.model_.labels)).dense()[:, self._columns()]

    def _texts(self, X: Any) -> Any:
        """A frame's columns are chosen by name, as a file's are. All of an array's are joined."""
        if frames.is_frame(X) and _has_names(X):
            return X
        table = _as_table(X)
        if table.shape[1] not in (1, getattr(self, "n_features_in_", table.shape[1])):
            raise ValueError(
                f"X has {table.shape[1]} columns, and had {self.n_features_in_} in fit."
            )
        return frames.texts_of(table, (), list(table.columns))

    def _names(self) -> list[str]:
        """The classes, as the model folder spells them."""
        return list(self._tag_names or map(str, self.classes_))

    def _describe(self, described: Mapping[Any, str]) -> dict[str, str]:
        names = self._names()
        name_of = dict(zip([*self.classes_, *names], names * 2, strict=True))
        if unknown := [key for key in described if key not in name_of]:
            raise InputError(
                f"label_descriptions has the key {unknown[0]!r}, which is no class of y. "
                + suggestion(str(unknown[0]), names)
            )
        return dict.fromkeys(names, "") | {name_of[key]: words for key, words in described.items()}

    def _columns(self) -> list[int]:
        return list(map(self.model_.labels.index, self._names()))

    def _load(self) -> None:
        with tempfile.TemporaryDirectory() as temporary:
            self.model_ = classifier.Predictor(self.save(temporary), self.device)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_files")

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the model folder's files, and none of torch's objects."""
        return {name: value for name, value in super().__getstate__().items() if name != "model_"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_files" in state:
            self._load()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.one_d_array = True, True
        tags.input_tags.two_d_array = False
        tags.classifier_tags.multi_label = True
        return tags


def _is_about_files(setting: str) -> bool:
    return setting.startswith(("read.", "describe.file")) and setting != "read.redact"


def _is_missing(label: Any) -> bool:
    return frames.is_missing(label) or is_blank(label)


def _as_list(row: Any) -> list[Any]:
    return list(row) if np.iterable(row) and not isinstance(row, str) else [row]


def _plain_rows(y: Any) -> Any:
    """Make rows of tags lists. Objects such as {"spam": 1, "late": 0} are read as a file's are."""
    if len(getattr(y, "shape", ())) > 1:
        return y
    if not any(isinstance(row, Mapping) for row in y):
        has_lists = any(np.iterable(row) and not isinstance(row, str) for row in y)
        return list(map(_as_list, y)) if has_lists else y
    picked = [() if _is_missing(row) else as_tags(read_cell(row)) for row in y]
    return picked if max(map(len, picked)) > 1 else [row[0] if row else None for row in picked]


def _holds_tag_lists(y: Any) -> bool:
    """Rows of one length that hold only 0 and 1, or -1 and 1, are a matrix."""
    if not isinstance(y, list) or not any(isinstance(row, list | tuple) for row in y):
        return False
    values = {tag for row in y for tag in row}
    return not (values <= {0, 1} or values == {-1, 1}) or len({len(row) for row in y}) > 1


def _has_names(frame: Any) -> bool:
    return all(isinstance(name, str) for name in frame.columns)


def _as_table(X: Any) -> pandas.DataFrame:
    if isinstance(X, str | Mapping) or sparse.issparse(X):
        raise ValueError("X must be a sequence of raw texts, not a string, dictionary or matrix.")
    table = pandas.DataFrame(np.asarray(X, dtype=object), dtype=object)
    for cell in table.to_numpy().flat:
        if not isinstance(cell, str) and not frames.is_missing(cell):
            raise ValueError(f"X must hold raw texts, not values of type {type(cell).__name__}.")
    names = ["text"] * table.shape[1]
    names = X.columns if frames.is_frame(X) and _has_names(X) else names
    return table.where(table.notna(), "").set_axis(column_names(names), axis=1)
