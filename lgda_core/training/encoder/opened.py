"""A published encoder, opened for training."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lgda_core.models.encoded_texts import EncodedTexts, batches_by_length
from lgda_core.models.encoder import modules, readers
from lgda_core.models.encoder.embedding import PretrainedEmbedding
from lgda_core.models.encoder.network import EncoderNetwork, build_encoder_network
from lgda_core.models.encoder.published import has_bert_layers, load_encoder, prepare_tokenizer
from lgda_core.models.encoder.states import KeptStates, Reader
from lgda_core.models.names import AUTO
from lgda_core.progress import Progress, no_progress
from lgda_core.settings.schema import EncoderSettings, ModelSettings
from lgda_core.text.subwords import Subwords
from lgda_core.text.vocabulary import FIRST_WORD

_SUBWORDS_AT_ONCE = {"cpu": 4_096, "cuda": 65_536}
_TEXTS_TOKENISED_AT_ONCE = 1_000
# They have nothing in common, so their mean vector is what the encoder gives to every text.
_UNRELATED_TEXTS = (
    *("The river floods every spring.", "Why does my phone keep restarting?", "Prices fell again"),
    *("She scored twice in the final", "Simmer the beans for an hour.", "what a lovely surprise"),
    *("The court dismissed the appeal.", "These boots rub at the heel", "Meet me at the station"),
    *("Cells divide by mitosis.", "I cannot stand this weather!", "The choir sang at dusk."),
    *("Install the driver first", "Our room faced the harbour.", "Who won the election?"),
    "He repaired the old tractor.",
)


class OpenedEncoder:
    """Each fold makes its network from this, and so shares its cached states."""

    def __init__(
        self, folder: Path, settings: EncoderSettings, device: torch.device, scratch: Path
    ) -> None:
        self.folder, self.device = folder, device
        self.transformer, tokenizer = load_encoder(folder, device)
        # The model folder holds half precision, and training must see the same weights.
        self.transformer.half().float().to(device).eval()
        is_fast = device.type == "cpu" and has_bert_layers(self.transformer.config)
        tuning = settings.tuning
        if tuning == "top" and not is_fast:
            tuning = "all" if settings.contrastive or device.type == "cuda" else "none"
        self.record = replace(
            modules.read_record(folder),
            most_chunks=settings.chunks,
            tuning=tuning,
            eight_bit=is_fast and tuning != "all",
        )
        self.tokenizer_file = scratch / f"{self.record.digest}.json"
        config, file = self.transformer.config, self.tokenizer_file
        prepare_tokenizer(folder, tokenizer, config, settings.subwords).save(str(file))
        self.subwords = Subwords(file, most_chunks=settings.chunks, first_id=FIRST_WORD)
        self._vectors: dict[str, np.ndarray] = {}

    def encode(self, texts: Sequence[str]) -> EncodedTexts:
        return EncodedTexts.from_lists(self._ids(texts), self.device)

    @cached_property
    def frozen_layers(self) -> Reader:
        """The layers that are never tuned, behind the cache. There are none under full tuning."""
        return self._lower if self.record.tuning == "top" else self._all_layers

    def cache_states(self, texts: Sequence[str], progress: Progress = no_progress) -> None:
        encoded, width, done = self._ids(texts), self.subwords.width, 0
        lengths, at_once = np.array(list(map(len, encoded))), _SUBWORDS_AT_ONCE[self.device.type]
        for rows in batches_by_length(lengths, lambda left: at_once // left[0]):
            parts = (np.split(encoded[row], range(width, lengths[row], width)) for row in rows)
            self.frozen_layers([chunk.astype(np.int64) for chunks in parts for chunk in chunks])
            done += int(lengths[rows].sum())
            progress(done, int(lengths.sum()), "encoding")

    def frozen_vectors(self, texts: Sequence[str]) -> Tensor:
        """Give the unit vectors of the encoder as published."""
        if new := [text for text in dict.fromkeys(texts) if text not in self._vectors]:
            _, vectors = self._plain_network.score_with_vectors(self.encode(new))
            self._vectors.update(zip(new, vectors, strict=True))
        return torch.from_numpy(np.stack([self._vectors[text] for text in texts]))

    def new_network(
        self, settings: ModelSettings, descriptions: list[list[str]], shares: Sequence[float]
    ) -> EncoderNetwork:
        """It has a transformer of its own, if that is to be tuned."""
        is_frozen = self.record.tuning == "none"
        transformer = self.transformer if is_frozen else deepcopy(self.transformer)
        network = self._build(settings, self._embedding(transformer, descriptions), shares)
        network.pooling = deepcopy(self._plain_network.pooling)
        self.refresh(network)
        return network

    def refresh(self, network: EncoderNetwork) -> None:
        """After tuning, give a network the arithmetic in which it will predict."""
        embedding = network.eval().embedding
        if self.record.tuning == "none":
            embedding.reader = self._all_layers
            return
        embedding.transformer.half().float()
        if self.record.eight_bit:
            embedding.reader = readers.all_layers(embedding, self.record, self._lower)

    @cached_property
    def _lower(self) -> KeptStates:
        return readers.lower_layers(self._embedding(self.transformer), self.record)

    @cached_property
    def _all_layers(self) -> Reader:
        embedding = self._embedding(self.transformer)
        if self.record.eight_bit:
            return readers.all_layers(embedding, self.record, self._lower)
        return readers.frozen_in_torch(embedding, self.record)

    @cached_property
    def _plain_network(self) -> EncoderNetwork:
        """It has no head, and gives only the vectors."""
        with torch.random.fork_rng(devices=[]):
            settings = ModelSettings(name=AUTO["single"])
            network = self._build(settings, self._embedding(self.transformer), [1.0]).eval()
        network.drop_attention()
        if self.record.tuning != "all":
            network.embedding.reader = self._all_layers
        assert network.pooling
        dense = [layer for layer in network.pooling.dense if isinstance(layer, nn.Linear)]
        for layer, weights in zip(dense, modules.read_dense_weights(self.folder), strict=True):
            layer.load_state_dict(weights)
        _, vectors = network.score_with_vectors(self.encode(_UNRELATED_TEXTS))
        network.pooling.centre.copy_(torch.from_numpy(vectors).mean(dim=0))
        return network

    def _ids(self, texts: Sequence[str]) -> list[Any]:
        """As arrays, which take a tenth of the memory of lists."""
        starts = range(0, len(texts), _TEXTS_TOKENISED_AT_ONCE)
        batches = (self.subwords.encode(texts[at : at + starts.step]) for at in starts)
        return [np.array(ids, dtype=np.int32) for batch in batches for ids in batch]

    def _embedding(
        self, transformer: nn.Module, descriptions: Sequence[Sequence[str]] = ((),)
    ) -> PretrainedEmbedding:
        ids, width = self.subwords.describe(descriptions), self.subwords.width
        embedding = PretrainedEmbedding(transformer=transformer, descriptions=ids, width=width)
        return embedding.to(self.device)

    def _build(
        self, settings: ModelSettings, embedding: PretrainedEmbedding, shares: Sequence[float]
    ) -> EncoderNetwork:
        return build_encoder_network(settings, embedding, self.record, shares).to(self.device)
