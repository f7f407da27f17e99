"""A warm start: an earlier model's network takes the place of new vectors."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save

from lgda_core.artifacts import Splits, Words
from lgda_core.models.weights import under
from lgda_core.prediction.folder import VOCABULARY, WEIGHTS, read_card
from lgda_core.settings.schema import EmbedSettings, Settings
from lgda_core.stage_reports import EmbedReport
from lgda_core.text.vocabulary import PADDING, UNKNOWN, Vocabulary
from lgda_core.vectors.embed import list_words


@dataclass(frozen=True)
class WarmStart:
    model: Path
    rows_to_learn: np.ndarray  # Places among the training rows.


def why_no_warm_start(model: Path, settings: Settings, labels: Collection[str]) -> str | None:
    """Return why this model's network cannot be warm-started, or None if it can."""
    card = read_card(model)
    if not (weights := _network_weights(model)):
        return "it has no network on word vectors"
    if set(card.label_counts) != set(labels):
        return "its labels are others"
    width = weights["embedding.weight"].shape[1]
    fits = settings.embed.is_published or width == settings.embed.dim
    # Where a model cuts a text has no bearing on its weights.
    network = replace(card.model, max_tokens=settings.model.max_tokens)
    if not fits or (network, card.tokenize) != (settings.model, settings.tokenize):
        return "its network has other settings"
    return None


def inherit_words(
    splits: Splits, settings: EmbedSettings, start: WarmStart, out: Words
) -> EmbedReport:
    """A new word starts as the unknown word, which is how the earlier model read it."""
    report = list_words(splits, settings, out)
    words = Vocabulary.load(out.vocabulary).words
    ids = [PADDING, UNKNOWN, *Vocabulary.load(start.model / VOCABULARY).encode(words)]
    weights = _network_weights(start.model)
    weights["embedding.weight"] = vectors = weights["embedding.weight"][ids]
    out.vectors.write_bytes(save({"vectors": vectors}))
    out.warm_start.write_bytes(save(weights))
    np.save(out.rows_to_learn, start.rows_to_learn)
    return report


def _network_weights(model: Path) -> dict[str, torch.Tensor]:
    return under("network/", load_file(model / WEIGHTS))
