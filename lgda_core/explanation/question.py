"""What every method of explaining is asked: one text, and the labels to explain."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import torch
from torch import Tensor

from lgda_core.prediction.blend import to_probabilities
from lgda_core.settings.schema import MAX_TOKENS_READ
from lgda_core.text.vocabulary import UNKNOWN

if TYPE_CHECKING:
    from lgda_core.prediction.classifier import Classifier


@dataclass(frozen=True)
class Question:
    model: "Classifier"
    text: str
    # Those that the model reads, with their places in the text.
    tokens: list[str]
    spans: list[tuple[int, int]]
    logits: np.ndarray

    @classmethod
    def about(cls, model: "Classifier", text: str) -> Self:
        tokens = model.tokenizer.tokenize([text])[0][:MAX_TOKENS_READ]
        spans = model.tokenizer.spans(text)[:MAX_TOKENS_READ]
        return cls(model, text, tokens, spans, model.logits([text], [tokens])[0])

    @property
    def probabilities(self) -> np.ndarray:
        return to_probabilities(self.logits[None], self.model.task)[0]

    def directions(self, labels: list[int]) -> np.ndarray:
        """How each of these labels' log-odds moves with the logits, as (these, all labels)."""
        directions = np.zeros((len(labels), len(self.logits)))
        for direction, label in zip(directions, labels, strict=True):
            if self.model.task == "single":
                rivals = np.where(np.arange(len(self.logits)) == label, -np.inf, self.logits)
                direction -= to_probabilities(rivals[None], "single")[0]
            direction[label] = 1
        return directions

    def ids_for(self, part: str) -> Tensor:
        """As the part reads the text, (1, positions)."""
        if part == "pretrained":
            assert self.model.pieces
            (ids,) = self.model.pieces.encode([self.text])
        else:
            ids = self.model.vocabulary.encode(self.tokens)
        return torch.tensor([ids or [UNKNOWN]], device=self.model.device)

    def by_token(self, part: str, weights: np.ndarray) -> np.ndarray:
        """From (rows, the part's positions) to (rows, tokens)."""
        if part != "pretrained":
            return weights
        assert self.model.pieces
        pieces, spans = np.array(self.model.pieces.spans(self.text)), np.array(self.spans)
        starts = np.maximum(pieces[:, :1], spans[:, 0])
        overlap = (np.minimum(pieces[:, 1:], spans[:, 1]) - starts).clip(min=0)
        return weights @ (overlap / np.maximum(overlap.sum(axis=1, keepdims=True), 1))
