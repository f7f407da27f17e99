"""A loaded model folder: its members' logits, blended, and its decision rule."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from safetensors.torch import load_file

from lgda_core.descriptions.table import read_description_words
from lgda_core.label_matrix import row_batches, spread
from lgda_core.models.hardware import choose_device
from lgda_core.personal_data.redaction import redact
from lgda_core.prediction.answers import Answers
from lgda_core.prediction.familiarity import gather_signals
from lgda_core.prediction.folder import (
    DESCRIPTIONS,
    TRAINING_ROWS,
    VOCABULARY,
    load_members,
    read_card,
)
from lgda_core.prediction.word_centroids import WordCentroids
from lgda_core.text.tokenizer import reopen_tokenizer
from lgda_core.text.vocabulary import Vocabulary

logger = logging.getLogger(__name__)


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
        self._has_warned_of_cut = False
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
        tokens = self.tokenizer.tokenize(redacted)
        self.warn_of_cut(max(map(len, tokens), default=0))
        return redacted, tokens

    def warn_of_cut(self, longest: int) -> None:
        """Say once that this model does not read a text of so many tokens to its end."""
        most = self.card.model.max_tokens
        if longest > most and not self._has_warned_of_cut:
            self._has_warned_of_cut = True
            logger.warning(
                f"Warning: This model reads only the first {most:,} tokens of a text, and some "
                "texts are longer. To have them read whole, train a new model with the default "
                "settings."
            )

    def logits(self, texts: Sequence[str], tokens: Sequence[Sequence[str]]) -> np.ndarray:
        by_member = {name: member.logits(texts, tokens) for name, member in self.members.items()}
        return self.card.blend.logits(by_member)

    def score(self, texts: Sequence[str], tokens: Sequence[Sequence[str]]) -> np.ndarray:
        """Give every label's probability for texts that are already tokenised."""
        return spread(*self.card.probabilities(self.logits(texts, tokens)), len(self.labels))

    def answer(
        self, texts: Sequence[str], tokens: Sequence[Sequence[str]], *, with_vectors: bool = False
    ) -> Answers:
        """Give the decisions for texts that are already tokenised, with their familiarity."""
        batches = row_batches(len(texts), len(self.labels))
        return Answers.join([self._answer(texts[it], tokens[it], with_vectors) for it in batches])

    def _answer(
        self, texts: Sequence[str], tokens: Sequence[Sequence[str]], with_vectors: bool
    ) -> Answers:
        scores = {name: member.score(texts, tokens) for name, member in self.members.items()}
        logits = {name: each.logits for name, each in scores.items()}
        answers = Answers.of(
            self.card.decision, *self.card.probabilities(self.card.blend.logits(logits))
        )
        if not self.card.familiarity:
            return answers
        encoded = next((each for each in scores.values() if each.vectors is not None), None)
        column = pa.array(
            [text[: self.card.model.max_tokens] for text in tokens], pa.list_(pa.string())
        )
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
