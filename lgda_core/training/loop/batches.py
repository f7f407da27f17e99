"""Batches of texts of similar length, which need little padding, and their targets."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from lgda_core.labels import Labelling
from lgda_core.models.encoded_texts import EncodedTexts, batches_by_length

# Rows are sorted within pools of this many batches: enough to match lengths closely, and few
# enough that a text meets other neighbours in each epoch.
_BATCHES_IN_POOL = 50


def plan_epoch(lengths: np.ndarray, batch_size: int, seed: int, epoch: int) -> list[np.ndarray]:
    """Give every row once. The plan follows from its arguments, so a resumed run repeats it."""
    generator = np.random.default_rng([seed, epoch])
    shuffled = generator.permutation(len(lengths))
    pool_size, batches = batch_size * _BATCHES_IN_POOL, []
    for pool in np.split(shuffled, range(pool_size, len(shuffled), pool_size)):
        in_pool = batches_by_length(lengths[pool], lambda _: batch_size, shortest_first=True)
        batches += [pool[batch] for batch in in_pool]
    return [batches[index] for index in generator.permutation(len(batches))]


class Targets:
    """Each row's labels as a few ids: a dense matrix would not fit with many labels."""

    def __init__(
        self,
        labelling: Labelling,
        labels: Sequence[str],
        device: torch.device,
        summaries: EncodedTexts | None = None,
    ) -> None:
        self._summaries = summaries
        id_of = {label: index for index, label in enumerate(labels)}
        self._no_label = len(labels)
        widest = max(1, *map(len, labelling))
        ids = np.full((len(labelling), widest), self._no_label, dtype=np.int16)
        for row, row_labels in enumerate(labelling):
            ids[row, : len(row_labels)] = [id_of[label] for label in row_labels]
        self.ids = torch.from_numpy(ids).to(device)

    def one_hot(self, rows: Tensor) -> Tensor:
        """Give (rows, labels), with 1 at each of a row's labels."""
        matrix = torch.zeros(len(rows), self._no_label + 1, device=rows.device)
        return matrix.scatter_(1, self.ids[rows].long(), 1.0)[:, :-1]

    def summaries_of(self, rows: Tensor) -> Tensor | None:
        return None if self._summaries is None else self._summaries.gather(rows.cpu().numpy())
