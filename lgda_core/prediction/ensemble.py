"""A loaded model folder: its members' logits, blended, and its decision rule."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from safetensors.torch import load_file

from lgda_core.descriptions.table import read_description_words
from lgda_core.models.hardware import choose_device
from lgda_core.personal_data.redaction import redact
from lgda_core.prediction.answers import Answers
from lgda_core.prediction.blend import to_probabilities
from lgda_core.prediction.familiarity import WordCentroids, gather_signals
from lgda_core.prediction.folder import (
    DESCRIPTIONS,
    TRAINING_ROWS,
    VOCABULARY,
    load_members,
    read_card,
)
from lgda_core.settings.schema import MAX_TOKENS_READ
from lgda_core.text.tokenizer import reopen_tokenizer
from lgda_core.text.vocabulary import Vocabulary


class Ensemble:
    def __init__(self, folder: Path, device: str = "auto") -> None:
        self.card = read_card(folder)
        self.vocabulary = Vocabulary.load(folder / VOCABULARY)
        self.labels = list(self.card.label_counts)
        self.task = self.card.task
        self.device = choose_device(device)
        self.descriptions = read_description_words(folder / DESCRIPTIONS)
        self.members = load_members(
            folder, self.card, self.vocabulary, self.descriptions, self.device
        )
        identity = self.card.tokenizer_identity
        self.tokenizer = reopen_tokenizer(self.card.tokenize, identity, device=device)
        # The digests of the texts that it was trained or validated on, if it kept them.
        self.seen_digests: np.ndarray | None = None
        if self.card.familiarity:
            kept = load_file(folder / TRAINING_ROWS)
            self.seen_digests = kept.pop("digests").numpy()
            self.words = WordCentroids(**kept)

    def redact(self, text: str) -> str:
        """Replace the kinds of personal data that were replaced in training."""
        return redact(text, self.card.redact, rules=self.card.redaction_rules)

    def read(self, texts: Iterable[str]) -> tuple[list[str], list[list[str]]]:
        """Give the texts as the members are to see them, and their tokens."""
        redacted = list(map(self.redact, texts))
        return redacted, self.tokenizer.tokenize(redacted)

    def logits(self, texts: Sequence[str], tokens: Sequence[Sequence[str]]) -> np.ndarray:
        by_member = {name: member.logits(texts, tokens) for name, member in self.members.items()}
        return self.card.blend.logits(by_member)

    def score(self, texts: Sequence[str], tokens: Sequence[Sequence[str]]) -> np.ndarray:
        """Give the probabilities of texts that are already tokenised."""
        return to_probabilities(self.logits(texts, tokens), self.task)

    def answer(
        self, texts: Sequence[str], tokens: Sequence[Sequence[str]], *, with_vectors: bool = False
    ) -> Answers:
        """Give the decisions for texts that are already tokenised, with their familiarity."""
        scores = {name: member.score(texts, tokens) for name, member in self.members.items()}
        logits = {name: each.logits for name, each in scores.items()}
        answers = Answers.of(self.card.decision, self.card.blend.probabilities(logits, self.task))
        if not self.card.familiarity:
            return answers
        encoded = next((each for each in scores.values() if each.vectors is not None), None)
        column = pa.array([text[:MAX_TOKENS_READ] for text in tokens], pa.list_(pa.string()))
        words = self.words.closeness(column, self.vocabulary)
        signals = gather_signals(
            answers.probabilities, words, encoded.closeness if encoded else None
        )
        has_text = np.array([bool(text) for text in tokens], dtype=bool)
        return replace(
            answers,
            familiarity=self.card.familiarity.score(signals) * has_text,
            vectors=encoded.vectors if encoded and with_vectors else None,
        )

    def decide(self, probabilities: np.ndarray) -> list[str] | list[list[str]]:
        return Answers.of(self.card.decision, probabilities).predictions(self.labels, self.task)
