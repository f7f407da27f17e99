"""A pretrained encoder under the papers' attention. It reads its own subwords."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from lgda_core.models.encoded_texts import EncodedTexts
from lgda_core.models.encoder import readers
from lgda_core.models.encoder.embedding import ONNX_DOMAIN, ONNX_NAME, PretrainedEmbedding
from lgda_core.models.encoder.network import EncoderNetwork, build_encoder_network, nearest_cosines
from lgda_core.models.encoder.published import rebuild
from lgda_core.models.encoder.record import EncoderFiles, EncoderRecord
from lgda_core.models.members.base import Scores, TokenizedText, Weights
from lgda_core.models.members.network import NetworkMember
from lgda_core.models.names import network_settings
from lgda_core.text.subwords import Subwords
from lgda_core.text.vocabulary import FIRST_WORD

_EIGHT_BIT_SPEED = 1.8  # As a multiple of float32's, on a processor without VNNI.


class EncoderMember(NetworkMember):
    scorer: EncoderNetwork
    files: ClassVar[EncoderFiles]
    has_gradients = True

    def build(self, weights: Weights) -> EncoderNetwork:
        saved, config = self.saved, self.saved.folder / self.files.config
        self.record = record = EncoderRecord.read(config)
        tokenizer = saved.folder / self.files.tokenizer
        self.subwords = Subwords(tokenizer, most_chunks=record.most_chunks, first_id=FIRST_WORD)
        embedding = PretrainedEmbedding(
            transformer=rebuild(config),
            descriptions=self.subwords.describe(saved.descriptions),
            width=self.subwords.width,
        )
        settings = network_settings(saved.settings, saved.task)
        network = build_encoder_network(settings, embedding, record, saved.label_shares)
        _load(network, weights if record.digest else _from_format_4(weights, network))
        if record.eight_bit and self.device.type == "cpu":
            lower = readers.lower_layers(embedding, record)
            embedding.reader = readers.all_layers(embedding, record, lower)
        return network

    def encode(self, texts: Sequence[str], tokens: Sequence[Sequence[str]]) -> list[list[int]]:
        return self.subwords.encode(texts)

    def seconds_per_id(self) -> float:
        return super().seconds_per_id() / (_EIGHT_BIT_SPEED if self.scorer.embedding.reader else 1)

    def score(self, texts: Sequence[str], tokens: Sequence[Sequence[str]]) -> Scores:
        if not len(self.scorer.examples):
            return super().score(texts, tokens)
        encoded = EncodedTexts.from_lists(self.encode(texts, tokens), self.device)
        logits, vectors = self.scorer.score_with_vectors(encoded)
        on_device = torch.from_numpy(vectors).to(self.device)
        return Scores(logits, vectors, nearest_cosines(on_device, self.scorer.examples))

    def scaled_logits(self, ids: Tensor, scales: Tensor) -> Tensor:
        embedding = self.scorer.embedding
        return self.scorer.classify(embedding.scaled(ids, scales), embedding.label_vectors(), ids)

    def attention(self, text: TokenizedText, labels: list[int]) -> dict[str, np.ndarray]:
        return super().attention(text, labels) if self.scorer.attentions else {}

    def by_token(self, weights: np.ndarray, text: TokenizedText) -> np.ndarray:
        """Share each subword's weight among the tokens that it overlaps."""
        subwords, spans = np.array(self.subwords.spans(text.text)), np.array(text.spans)
        starts = np.maximum(subwords[:, :1], spans[:, 0])
        overlap = (np.minimum(subwords[:, 1:], spans[:, 1]) - starts).clip(min=0)
        return weights @ (overlap / np.maximum(overlap.sum(axis=1, keepdims=True), 1))

    def export_files(self, folder: Path) -> None:
        for name in self.files:
            shutil.copyfile(self.saved.folder / name, folder / name)

    def onnx_functions(self) -> list[Any]:
        if not self.scorer.embedding.reader:
            return []
        from lgda_core.models.encoder.eight_bit import as_onnx_function

        return [as_onnx_function(self.scorer.embedding.transformer, ONNX_DOMAIN, ONNX_NAME)]


def _load(network: EncoderNetwork, weights: Weights) -> None:
    """The weights tell which of the two heads it has."""
    if "head.hidden.weight" not in weights:
        network.drop_attention()
    if (linear := weights.get("linear.weight")) is not None:
        network.linear = nn.Linear(linear.shape[1], len(linear))
    network.examples = weights["examples"].float()
    network.load_state_dict(weights)


def _from_format_4(weights: Weights, network: EncoderNetwork) -> Weights:
    """Those had either head alone, and neither centred nor scaled the states."""
    renamed = {"head.weight": "linear.weight", "head.bias": "linear.bias"}
    neutral = ["examples", "pooling.centre"]
    if "head.hidden.weight" in weights:
        neutral += ["encoders.0.centre", "encoders.0.spread"]
    added = {name: network.get_buffer(name) for name in neutral}
    return added | {renamed.get(name, name): each for name, each in weights.items()}
