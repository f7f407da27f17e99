"""What every member's torch module offers, and how one is run over many texts."""

import numpy as np
import torch
from torch import Tensor, nn

from lgda_core.label_matrix import MOST_LABELS_IN_FULL, Columns, pick, row_batches, shortlist
from lgda_core.models.encoded_texts import EncodedTexts, batches_by_length
from lgda_core.models.layers.recurrent import Bidirectional

# As counted by `bytes_per_text`. Scoring keeps no gradients, and takes about a third of that.
_BYTES_IN_BATCH = {"cpu": 2**27, "cuda": 2**29}
# The layers whose weights all meet each token, with a weight's cost. Recurrence runs at half speed.
_COST_OF_WEIGHT = {nn.Linear: 1, nn.Conv1d: 1, nn.GRU: 2, nn.LSTM: 2, Bidirectional: 2}
_TYPICAL_TOKENS = 400


class Scorer(nn.Module):
    """`forward` maps ids (batch, tokens), padded at the end with 0, to logits (batch, labels)."""

    num_labels: int
    # Whether `forward` is free of loops whose length depends on the text, which ONNX cannot trace.
    can_export = True

    def bytes_per_text(self, tokens: int) -> int:
        """Roughly the memory that one text takes in a training step, which bounds batches."""
        raise NotImplementedError

    def operations_per_token(self) -> int:
        """Roughly the work of scoring one token. Filling a byte of memory counts as two."""
        weights = sum(
            _COST_OF_WEIGHT.get(type(layer), 0) * each.numel()
            for layer in self.modules()
            for each in layer.parameters(recurse=False)
        )
        return weights + 2 * self.bytes_per_text(_TYPICAL_TOKENS) // _TYPICAL_TOKENS

    def score_shortlists(self, texts: EncodedTexts) -> tuple[np.ndarray, Columns]:
        """Give the logits of all the labels or, if they are very many, of each text's shortlist."""
        if self.num_labels <= MOST_LABELS_IN_FULL:
            return self.score_texts(texts), None
        rows, logits, columns = np.arange(len(texts)), [], []
        for batch in row_batches(len(rows), self.num_labels):
            every = self.score_texts(texts.take(rows[batch]))
            columns.append(shortlist(every))
            logits.append(pick(every, columns[-1]))
        return np.concatenate(logits), np.concatenate(columns)

    @torch.inference_mode()
    def score_texts(self, texts: EncodedTexts) -> np.ndarray:
        """Give the logits (texts, labels) in float32, batching texts of similar length."""
        logits = torch.empty(len(texts), self.num_labels)
        budget = _BYTES_IN_BATCH[texts.device.type]
        for rows in batches_by_length(
            texts.lengths, lambda left: budget // self.bytes_per_text(int(left[0]))
        ):
            logits[rows] = self._score_or_split(texts.gather(rows)).float().cpu()
        return logits.numpy()

    def _score_or_split(self, ids: Tensor) -> Tensor:
        try:
            return self(ids)
        except torch.OutOfMemoryError:
            if len(ids) == 1:
                raise
        return torch.cat([self._score_or_split(half) for half in ids.chunk(2)])
