"""A sentence encoder under a linear layer."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lgda_core.models.encoded_texts import EncodedTexts
from lgda_core.models.layers import pretrained
from lgda_core.models.members.base import Scores, TokenizedText, Weights
from lgda_core.models.members.pretrained import PretrainedMember
from lgda_core.models.scoring import Scorer
from lgda_core.progress import Progress, no_progress
from lgda_core.text.vocabulary import PADDING

FILES = pretrained.EncoderFiles("sentence-config.json", "sentence-tokenizer.json")
_SUBWORDS_IN_BATCH = {"cpu": 2_048, "cuda": 65_536}


class SentenceClassifier(Scorer):
    examples: Tensor  # The embeddings of training texts, by which familiarity is judged.

    def __init__(self, *, transformer: nn.Module, num_labels: int) -> None:
        super().__init__()
        self.embedding = pretrained.PretrainedEmbedding(transformer=transformer, descriptions=[[]])
        self.head = nn.Linear(self.embedding.output_dim, num_labels)
        self.register_buffer("examples", torch.empty(0, self.embedding.output_dim))
        self.num_labels = num_labels

    def bytes_per_text(self, tokens: int) -> int:
        return tokens * self.embedding.output_dim * 128

    def forward(self, ids: Tensor) -> Tensor:
        return self.head(self.embed(ids))

    def embed(self, ids: Tensor, scales: Tensor | None = None) -> Tensor:
        """Give each text's mean state, at unit length. `scales` is for explanations."""
        states, _ = self.embedding(ids, scales)
        total = (states.float() * (ids != PADDING).unsqueeze(-1)).sum(dim=1)
        return functional.normalize(total, dim=1)

    @torch.no_grad()
    def embed_texts(self, texts: EncodedTexts, progress: Progress = no_progress) -> Tensor:
        vectors, done = torch.empty(len(texts), self.head.in_features, device=texts.device), 0
        for rows, ids in texts.batches(_SUBWORDS_IN_BATCH[texts.device.type]):
            vectors[rows] = self.embed(ids)
            progress(done := done + len(rows), len(texts), "embedding")
        return vectors


def nearest_cosines(vectors: Tensor, examples: Tensor, rank: int = 1) -> np.ndarray:
    """Give each vector's cosine with the nearest example, or with a `rank` of 2 the next."""
    nearest = [(batch @ examples.T).topk(rank).values[:, -1] for batch in vectors.split(500)]
    return torch.cat(nearest).cpu().numpy()


class SentenceEncoderMember(PretrainedMember):
    scorer: SentenceClassifier  # type: ignore[assignment]
    files = FILES
    input_name = "sentence_pieces"
    occlusion_suits = 50

    def build(self, weights: Weights) -> SentenceClassifier:  # type: ignore[override]
        self.subwords = pretrained.Subwords(self.saved.folder / self.files.tokenizer)
        transformer = pretrained.rebuild(self.saved.folder / self.files.config)
        classifier = SentenceClassifier(
            transformer=transformer, num_labels=len(weights["head.bias"])
        )
        classifier.examples = weights["examples"].float()
        classifier.load_state_dict(weights)
        return classifier

    @torch.inference_mode()
    def score(self, texts: Sequence[str], tokens: Sequence[Sequence[str]]) -> Scores:
        encoded = EncodedTexts.from_lists(self.encode(texts, tokens), self.device)
        vectors = self.scorer.embed_texts(encoded)
        logits = self.scorer.head(vectors).cpu().numpy()
        return Scores(logits, vectors.cpu().numpy(), nearest_cosines(vectors, self.scorer.examples))

    def scaled_logits(self, ids: Tensor, scales: Tensor) -> Tensor:
        return self.scorer.head(self.scorer.embed(ids, scales))

    def attention(self, text: TokenizedText, labels: list[int]) -> dict[str, np.ndarray]:
        return {}


MEMBER = SentenceEncoderMember
