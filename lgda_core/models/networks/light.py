"""The network of `model.light`, whose encoder is one BiGRU layer on the word vectors.

That layer's input terms depend on the word alone, and are two thirds of its arithmetic. So on a CPU
they are computed once for each distinct word of a batch, which has several times as many tokens.
"""

from typing import cast

import torch
from torch import Tensor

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
            return super().forward(ids)
        words, places = self.embedding.drop_words(ids).unique(return_inverse=True)
        vectors, label_vectors = self.embedding.look_up(words)
        mask = ids != PADDING
        states = cast(Bidirectional, self.encoders[0]).run_hand_written(vectors, mask, places)
        return self.head(self.attentions[0](states, mask, label_vectors))

    def batch_loss(self, batch: Batch) -> Tensor:
        return loss_of(self(batch.ids), batch.targets, self.task)
