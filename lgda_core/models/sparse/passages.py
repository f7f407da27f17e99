"""A linear model for documents whose label depends on one short passage, wherever it stands."""

import torch
from torch import Tensor
from torch.nn import functional

from lgda_core.models.scoring import Scorer
from lgda_core.models.sparse.linear import Linear
from lgda_core.models.weights import Tables
from lgda_core.text.vocabulary import PADDING

# Passages overlap by half. Stored models depend on these numbers.
PASSAGE_TOKENS, STRIDE = 48, 24


def cut_passages(ids: Tensor) -> Tensor:
    """Map word ids (batch, tokens) to (batch, passages, PASSAGE_TOKENS)."""
    starts = torch.arange(0, ids.shape[1], STRIDE, device=ids.device)
    places = starts.unsqueeze(1) + torch.arange(PASSAGE_TOKENS, device=ids.device)
    passages = functional.pad(ids.long(), (0, PASSAGE_TOKENS), value=PADDING)[:, places]
    # A text's last few words are no passage of their own: one word could then outscore the rest.
    is_kept = (passages[:, :, STRIDE] != PADDING) | (starts == 0)
    return passages * is_kept.unsqueeze(2)


def distinct_words(passages: Tensor) -> Tensor:
    """Sort each passage's ids, and replace the repeats with padding."""
    words = passages.sort(dim=2).values
    return words * (words != functional.pad(words, (1, 0))[:, :, :-1])


class PassageFinder(Tables):
    """A linear score of how likely a passage is to decide the label. Both tables go by word id."""

    idf: Tensor
    weight: Tensor

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """Give the ids of each text's best passage, and the token at which it starts."""
        passages = cut_passages(ids)
        words = distinct_words(passages)
        values = functional.normalize(self.idf[words], dim=2)
        scores = (values * self.weight[words]).sum(dim=2)
        best = scores.masked_fill(passages[:, :, 0] == PADDING, -torch.inf).argmax(dim=1)
        return passages[torch.arange(ids.shape[0], device=ids.device), best], best * STRIDE


class PassageLinear(Scorer):
    def __init__(self, *, finder: PassageFinder, reader: Linear) -> None:
        super().__init__()
        self.finder, self.reader = finder, reader
        self.num_labels = reader.num_labels

    def bytes_per_text(self, tokens: int) -> int:
        return 400 * tokens + self.reader.bytes_per_text(PASSAGE_TOKENS)

    def forward(self, ids: Tensor) -> Tensor:
        passages, _ = self.finder(ids)
        return self.reader(passages)
