"""Embed texts, and keep a frozen encoder's embeddings by text, so that only new rows cost time."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file, save
from torch import Tensor

from lgda_core.models.encoded_texts import EncodedTexts
from lgda_core.models.layers.pretrained import Subwords
from lgda_core.models.members.sentence_encoder import SentenceClassifier
from lgda_core.progress import Progress, no_progress


class Embedder:
    def __init__(
        self, model: SentenceClassifier, subwords: Subwords, device: torch.device, *, bfloat16: bool
    ) -> None:
        self.model = model.to(device).eval()
        self.device = device
        self._subwords = subwords
        self._bfloat16 = bfloat16

    def encode(self, texts: Sequence[str]) -> EncodedTexts:
        return EncodedTexts.from_lists(self._subwords.encode(texts), self.device)

    def autocast(self) -> torch.autocast:
        """Calls within one such block share their weights' casts."""
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self._bfloat16)

    def embed(self, texts: Sequence[str], progress: Progress = no_progress) -> Tensor:
        """Give (texts, dim) on the CPU."""
        with self.autocast():
            return self.model.embed_texts(self.encode(texts), progress).cpu()


class EmbeddingCache:
    """A file of embeddings, each under a digest of the encoder and the text."""

    def __init__(self, encoder_digest: str, earlier: Sequence[Path]) -> None:
        self._encoder_digest = encoder_digest
        self._known: dict[int, np.ndarray] = {}
        for file in filter(Path.exists, earlier):
            stored = load_file(file)
            self._known.update(zip(stored["keys"].tolist(), stored["vectors"], strict=True))
        self.reused = 0

    def embed(
        self, texts: Sequence[str], embedder: Embedder, out: Path, progress: Progress
    ) -> Tensor:
        """Embed only the texts that are new, and write the embeddings of them all to `out`."""
        keys = list(map(self._key, texts))
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in self._known}
        self.reused = len(set(keys)) - len(new)
        vectors = embedder.embed(list(new.values()), progress).half().numpy()
        self._known.update(zip(new, vectors, strict=True))
        in_order = np.stack([self._known[key] for key in keys])
        out.write_bytes(save({"keys": np.array(keys, dtype=np.int64), "vectors": in_order}))
        return torch.from_numpy(in_order).float()

    def _key(self, text: str) -> int:
        digest = hashlib.sha256(f"{self._encoder_digest}{text}".encode()).digest()
        return int.from_bytes(digest[:8], signed=True)
