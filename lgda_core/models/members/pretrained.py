"""A fine-tuned transformer under the papers' attention. It reads its own subwords."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np
from torch import Tensor

from lgda_core.models.layers import pretrained
from lgda_core.models.members.base import TokenizedText, Weights
from lgda_core.models.members.network import NetworkMember
from lgda_core.models.names import network_settings
from lgda_core.models.networks.base import Network
from lgda_core.models.networks.build import build_on_pretrained


class PretrainedMember(NetworkMember):
    files: ClassVar[pretrained.EncoderFiles] = pretrained.FILES
    input_name = "pieces"
    has_gradients = True

    def build(self, weights: Weights) -> Network:
        saved = self.saved
        self.subwords = pretrained.Subwords(saved.folder / self.files.tokenizer)
        network = build_on_pretrained(
            network_settings(saved.settings, saved.task),
            pretrained.rebuild(saved.folder / self.files.config),
            self.subwords.describe(saved.descriptions),
            saved.label_shares,
        )
        network.load_state_dict(weights)
        return network

    def encode(self, texts: Sequence[str], tokens: Sequence[Sequence[str]]) -> list[list[int]]:
        return self.subwords.encode(texts)

    def scaled_logits(self, ids: Tensor, scales: Tensor) -> Tensor:
        states, label_vectors = self.scorer.embedding(ids, scales)
        return self.scorer.classify(states, label_vectors, ids)

    def by_token(self, weights: np.ndarray, text: TokenizedText) -> np.ndarray:
        """Share each subword's weight among the tokens that it overlaps."""
        subwords, spans = np.array(self.subwords.spans(text.text)), np.array(text.spans)
        starts = np.maximum(subwords[:, :1], spans[:, 0])
        overlap = (np.minimum(subwords[:, 1:], spans[:, 1]) - starts).clip(min=0)
        return weights @ (overlap / np.maximum(overlap.sum(axis=1, keepdims=True), 1))

    def export_files(self, folder: Path) -> None:
        self.subwords.save(folder / self.files.tokenizer)


MEMBER = PretrainedMember
