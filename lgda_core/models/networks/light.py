"""The network of `model.light`, whose encoder is one BiGRU layer on the word vectors.

That layer's input terms depend on the word alone, and are two thirds of its arithmetic. So on a CPU
they are computed once for each distinct word of a batch, which has several times as many tokens.
Dropout then has one mask for each word, and so it has on every other device too.
"""

from typing import cast

import torch
from torch import Tensor
from torch.nn import functional

from lgda_core.models.layers.embedding import Embedding
from lgda_core.models.layers.recurrent import Bidirectional
from lgda_core.models.networks.base import Batch, loss_of
from lgda_core.models.networks.pooled import PooledNetwork
from lgda_core.text.vocabulary import PADDING


class LightNetwork(PooledNetwork):
    embedding: Embedding

    def forward(self, ids: Tensor) -> Tensor:
        # CUDA graphs and ONNX need shapes that do not depend on the words.
        if not ids.is_cpu or torch.jit.is_tracing() or len(ids) == 1:
            return self.forward_by_tokens(ids)
        words, places = self.embedding.drop_words(ids).unique(return_inverse=True)
        vectors, label_vectors = self.embedding.look_up(words)
        mask = ids != PADDING
        states = cast(Bidirectional, self.encoders[0]).run_hand_written(vectors, mask, places)
        return self.head(self.attentions[0](states, mask, label_vectors))

    def forward_by_tokens(self, ids: Tensor) -> Tensor:
        if not self.training:
            return super().forward(ids)
        ids_read = self.embedding.drop_words(ids)
        every_word = torch.arange(len(self.embedding.weight), device=ids.device)
        vectors, label_vectors = self.embedding.look_up(every_word)
        return self.classify(functional.embedding(ids_read, vectors), label_vectors, ids)

    def batch_loss(self, batch: Batch) -> Tensor:
        return loss_of(self(batch.ids), batch.targets, self.task)
