"""The methods that weigh a text's tokens for and against a label. Each gives (labels, tokens)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch

from lgda_core.label_matrix import spread
from lgda_core.models.members.base import TokenizedText
from lgda_core.personal_data.redaction import original_spans
from lgda_core.prediction.answers import Answers
from lgda_core.prediction.blend import to_probabilities
from lgda_core.prediction.ensemble import Ensemble

# Occlusion deletes a longer text in runs of tokens, which share their weight.
_MOST_DELETIONS, _FEWEST_DELETIONS, _TOKENS_IN_DELETIONS = 200, 10, 800_000
# A member that reads texts as typed may go past the last token, but not past this.
_FEWEST_CHARACTERS = 50_000


@dataclass(frozen=True)
class ScoredText(TokenizedText):
    model: Ensemble
    logits: np.ndarray
    given: str  # Before redaction. `text` is what the model read.

    @classmethod
    def of(cls, model: Ensemble, given: str) -> Self:
        (text,), (tokens,) = model.read([given])
        most = model.card.model.max_tokens
        tokens, spans = tokens[:most], model.tokenizer.spans(text)[:most]
        return cls(text, tokens, spans, model, model.logits([text], [tokens])[0], given)

    @cached_property
    def given_spans(self) -> list[tuple[int, int]]:
        if self.text == self.given:
            return self.spans
        card = self.model.card
        return original_spans(self.given, card.redact, self.spans, card.redaction_rules)

    @cached_property
    def answer(self) -> Answers:
        card = self.model.card
        return Answers.of(card.decision, *card.probabilities(self.logits[None]))

    @property
    def probabilities(self) -> np.ndarray:
        return spread(self.answer.probabilities, self.answer.columns, len(self.logits))[0]

    def directions(self, labels: list[int]) -> np.ndarray:
        """Differentiate these labels' log-odds with respect to the logits: (these, all labels)."""
        directions = np.zeros((len(labels), len(self.logits)))
        for direction, label in zip(directions, labels, strict=True):
            if self.model.task == "single":
                others = np.where(np.arange(len(self.logits)) == label, -np.inf, self.logits)
                direction -= to_probabilities(others[None], "single")[0]
            direction[label] = 1
        return directions


def weigh_by_gradients(text: ScoredText, labels: list[int], steps: int) -> np.ndarray:
    """The blend is a weighted sum of the members' logits, and so is its evidence."""
    model = text.model
    directions = torch.tensor(text.directions(labels), dtype=torch.float32, device=model.device)
    total = np.zeros((len(labels), len(text.tokens)))
    for name, member in model.members.items():
        total += model.card.blend.weights[name] * member.evidence(text, directions, steps)
    return total


def count_deletions(tokens: int) -> int:
    return min(
        tokens, _MOST_DELETIONS, max(_FEWEST_DELETIONS, _TOKENS_IN_DELETIONS // max(tokens, 1))
    )


def weigh_by_occlusion(text: ScoredText, labels: list[int]) -> np.ndarray:
    """Delete each token in turn. This suits any model, but underrates redundant words."""
    tokens, spans = text.tokens, text.spans
    typed = text.text[: max(spans[-1][1], _FEWEST_CHARACTERS)]
    runs = np.array_split(np.arange(len(tokens)), count_deletions(len(tokens)))
    texts = [f"{typed[: spans[run[0]][0]]} {typed[spans[run[-1]][1] :]}" for run in runs]
    without = [tokens[: run[0]] + tokens[run[-1] + 1 :] for run in runs]
    falls = text.logits - text.model.logits(texts, without)
    lengths = [len(run) for run in runs]
    return np.repeat(text.directions(labels) @ falls.T / lengths, lengths, axis=1)


def weigh_by_attention(text: ScoredText, labels: list[int]) -> dict[str, np.ndarray]:
    """Give the maps of the last member that has any. They have no sign, and are poor evidence."""
    for member in reversed(text.model.members.values()):
        if text.tokens and (maps := member.attention(text, labels)):
            return maps
    return {}
