"""What every member's torch module offers, and how one is run over many texts."""

import numpy as np
import torch
from torch import nn

from lgda_core.models.encoded_texts import EncodedTexts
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

    @torch.inference_mode()
    def score_texts(self, texts: EncodedTexts) -> np.ndarray:
        """Give the logits (texts, labels) in float32, batching texts of similar length."""
        order = np.argsort(-texts.lengths, kind="stable")
        rows = torch.from_numpy(order).to(texts.device)
        logits = torch.empty(len(texts), self.num_labels, device=texts.device)
        budget, done = _BYTES_IN_BATCH[texts.device.type], 0
        while done < len(order):
            width = int(texts.lengths[order[done]])
            batch = rows[done : done + max(1, budget // self.bytes_per_text(width))]
            try:
                logits[batch] = self(texts.pad(batch, width))
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise
                budget //= 2
            else:
                done += len(batch)
        return logits.cpu().numpy()
