"""Texts as token ids, end to end in one array, from which any batch is one gather."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor

from lgda_core.text.vocabulary import PADDING, UNKNOWN, Vocabulary


def batches_by_length(
    lengths: np.ndarray, count: Callable[[np.ndarray], int], *, shortest_first: bool = False
) -> Iterator[np.ndarray]:
    """Yield the indices of texts of similar length, which need little padding.

    `count` is given the sorted lengths that remain, and says how many make the next batch.
    """
    order = np.argsort(lengths if shortest_first else -lengths, kind="stable")
    in_order, start = lengths[order], 0
    while start < len(order):
        end = start + max(1, count(in_order[start:]))
        yield order[start:end]
        start = end


class EncodedTexts:
    """A text with no tokens is read as one unknown word, so that attention has a target."""

    def __init__(self, ids: Tensor, lengths: np.ndarray, device: torch.device) -> None:
        """ids must hold one spare entry at its end, where an empty last text points."""
        self.lengths = np.maximum(lengths, 1)
        self.device = device
        self._ids = ids.to(device)
        self._lengths = torch.tensor(lengths, device=device)
        self._starts = self._lengths.cumsum(dim=0) - self._lengths

    @classmethod
    def from_lists(cls, texts: Sequence[Sequence[int]], device: torch.device) -> Self:
        ids, lengths = _flatten(texts)
        return cls(torch.from_numpy(np.append(ids, np.int32(PADDING))), lengths, device)

    @classmethod
    def from_tokens(
        cls,
        batches: Iterable[pa.Array],
        vocabulary: Vocabulary,
        max_tokens: int,
        scratch: Path,
        device: torch.device,
    ) -> Self:
        encoded = (vocabulary.encode_column(pc.list_slice(each, 0, max_tokens)) for each in batches)
        return cls._through_file(encoded, scratch, device)

    @classmethod
    def from_batches(
        cls, batches: Iterable[Sequence[Sequence[int]]], scratch: Path, device: torch.device
    ) -> Self:
        return cls._through_file(map(_flatten, batches), scratch, device)

    @classmethod
    def _through_file(
        cls, batches: Iterable[tuple[np.ndarray, np.ndarray]], scratch: Path, device: torch.device
    ) -> Self:
        """Write the ids to `scratch` and map it, so that a corpus may exceed the memory."""
        lengths = []
        with scratch.open("wb") as file:
            for ids, batch_lengths in batches:
                file.write(ids.astype(np.int32).tobytes())
                lengths.append(batch_lengths)
            file.write(np.int32(PADDING).tobytes())
        mapped = np.memmap(scratch, dtype=np.int32, mode="c")
        return cls(torch.from_numpy(mapped), np.concatenate(lengths, dtype=np.int64), device)

    def __len__(self) -> int:
        return len(self.lengths)

    def take(self, rows: np.ndarray) -> Self:
        """Select rows, without copying their ids."""
        taken, numbers = copy(self), torch.from_numpy(rows).to(self.device)
        taken.lengths = self.lengths[rows]
        taken._lengths, taken._starts = self._lengths[numbers], self._starts[numbers]
        return taken

    def batches(self, tokens_at_once: int) -> Iterator[tuple[np.ndarray, Tensor]]:
        """Yield rows of similar length with their ids, of which a batch has at most so many."""
        for rows in batches_by_length(self.lengths, lambda left: tokens_at_once // left[0]):
            yield rows, self.gather(rows)

    def gather(self, rows: np.ndarray) -> Tensor:
        """Give these rows' ids, padded to the longest."""
        return self.pad(torch.from_numpy(rows).to(self.device), int(self.lengths[rows].max()))

    def pad(self, rows: Tensor, width: int) -> Tensor:
        """Gather these rows as (rows, width), on the device and without waiting for it."""
        positions = torch.arange(width, device=self.device)
        is_token = positions < self._lengths[rows, None]
        ids = self._ids[(self._starts[rows, None] + positions) * is_token]
        filler = torch.where(positions == 0, UNKNOWN, PADDING)
        return torch.where(is_token, ids, filler)


def _flatten(texts: Sequence[Sequence[int]]) -> tuple[np.ndarray, np.ndarray]:
    ids = np.fromiter(chain(*texts), dtype=np.int32)
    return ids, np.array([len(text) for text in texts], dtype=np.int64)
