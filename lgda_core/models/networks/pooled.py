"""The network of both papers and of most baselines: embed, encode, pool, classify."""

from collections.abc import Sequence

from torch import Tensor, nn

from lgda_core.models.layers.embedding import Embedding
from lgda_core.models.networks.base import Network
from lgda_core.settings.schema import Task
from lgda_core.text.vocabulary import PADDING


class PooledNetwork(Network):
    def __init__(
        self,
        *,
        embedding: Embedding,
        encoders: Sequence[nn.Module],
        attentions: Sequence[nn.Module],
        fusion: nn.Module | None,
        head: nn.Module,
        dim: int,
        task: Task,
    ) -> None:
        super().__init__(task=task, num_labels=len(embedding.description_ids))
        self.embedding = embedding
        self.encoders = nn.ModuleList(encoders)
        self.attentions = nn.ModuleList(attentions)
        self.fusion = fusion
        self.head = head
        self.dim = dim
        layers = (embedding, *encoders)
        self._transformer_layers = sum(getattr(each, "transformer_layers", 0) for each in layers)

    def bytes_per_text(self, tokens: int) -> int:
        states = 32 * tokens * self.dim
        if self._transformer_layers:
            # A head is about 32 wide, and weighs every pair of tokens.
            states = self._transformer_layers * (states // 2 + tokens**2 * self.dim // 16)
        attention_weights = 6 * tokens * self.num_labels * len(self.encoders)
        summaries = 8 * self.num_labels * self.dim * len(self.encoders)
        return 4 * (states + attention_weights + summaries)

    def classify(self, embedded: Tensor, label_vectors: Tensor, ids: Tensor) -> Tensor:
        mask = ids != PADDING
        summaries = [
            attention(encoder(embedded, mask), mask, label_vectors)
            for encoder, attention in zip(self.encoders, self.attentions, strict=True)
        ]
        return self.head(self.fusion(*summaries) if self.fusion else summaries[0])
