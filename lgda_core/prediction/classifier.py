"""A trained model, from raw text to labels."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from lgda_core.errors import InputError
from lgda_core.formats.strings import clean_string, without_lone_surrogates
from lgda_core.prediction import frames
from lgda_core.prediction.answers import Answers
from lgda_core.prediction.ensemble import Ensemble
from lgda_core.prediction.explaining.evidence import ScoredText
from lgda_core.prediction.explaining.evidence_columns import add_evidence
from lgda_core.prediction.explaining.explain import explain
from lgda_core.prediction.explaining.shading import Explanation
from lgda_core.prediction.routing import Routing

_TEXTS_AT_ONCE = 2_000

# A pandas or polars frame will do too. Its text columns are then read.
Texts = Iterable[str | None]


class Predictor(Ensemble):
    """What `lgda.load` gives. docs/api.md lists what is public."""

    def predict(self, texts: Texts) -> list[str] | list[list[str]]:
        """Give each text's label or, from a multi-label model, its list of labels."""
        return self.answer_texts(texts).predictions(self.labels, self.task)

    def predict_proba(self, texts: Texts) -> np.ndarray:
        """Give the probabilities (texts, labels), with columns in the order of `labels`."""
        batches = [np.empty((0, len(self.labels)))]
        for batch in self._batches(texts):
            batches.append(self.score(*self.read(batch)))
        return np.concatenate(batches)

    def accept(self, texts: Texts, precision: float, *, per_label: bool = False) -> list[bool]:
        """Tell for each text whether its prediction meets the target precision."""
        return self.route(texts, Routing(precision, per_label))["accepted"].to_pylist()

    def explain(
        self, text: str | None, *, label: str | None = None, method: str = "auto"
    ) -> Explanation:
        """Give the words for and against the prediction, or this label, with their offsets."""
        wanted = None if label is None else str(label)
        return explain(ScoredText.of(self, without_lone_surrogates(_as_text(text))), wanted, method)

    def predict_frame(
        self,
        frame: Any,
        *,
        text: str | Sequence[str] | None = None,
        precision: float | None = None,
        per_label: bool = False,
        top: int | None = None,
        unfamiliar: bool = False,
        explain: bool = False,
        probabilities: bool = False,
    ) -> Any:
        """Give a copy of a pandas or polars frame, with the columns that `lgda predict` adds."""
        texts = frames.texts_of(frame, self.card.text_columns, text)
        table = self.route(texts, Routing(precision, per_label, top, unfamiliar, probabilities))
        return frames.with_columns(frame, self.add_evidence(table, texts) if explain else table)

    def route(self, texts: Texts, routing: Routing) -> pa.Table:
        """Give the columns that `lgda predict` adds to its input."""
        routing.check(self.card)
        listed = [text for batch in self._batches(texts) for text in batch]
        return routing.tabulate(self.card, self.answer_texts(listed), listed)

    def add_evidence(self, table: pa.Table, texts: Sequence[str]) -> pa.Table:
        """Add the columns of `lgda predict --explain`."""
        return add_evidence(table, map(self.explain, texts))

    def answer_texts(self, texts: Texts, *, with_vectors: bool = False) -> Answers:
        answers = [
            self.answer(*self.read(batch), with_vectors=with_vectors)
            for batch in self._batches(texts)
        ]
        if not answers:  # Arrays of no rows still need their shapes.
            return self.answer_texts([""], with_vectors=with_vectors).take(slice(0))
        return Answers.join(answers)

    def _batches(self, texts: Texts) -> Iterable[list[str]]:
        if isinstance(texts, str):
            raise InputError("Pass a list of texts, such as [text], and not one string.")
        if isinstance(texts, Mapping):
            raise InputError("Pass a list of texts or a data frame, and not a dictionary.")
        if frames.is_frame(texts):
            texts = frames.texts_of(texts, self.card.text_columns)
        remaining = map(_as_text, texts)
        # Clean the texts as those of a file are, except for older models, whose answers must stay.
        if int(self.tokenizer.identity["rules"]) > 2:
            remaining = map(clean_string, remaining)
        while batch := list(islice(remaining, _TEXTS_AT_ONCE)):
            yield batch


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if frames.is_missing(value):
        return ""
    raise InputError(f"A text must be a string, and not a value of type {type(value).__name__}.")
