"""Find texts that are nearly the same, at a cost that grows with the rows and not their square.

Two texts are near-copies if they share most of their word pairs, or differ only in their numbers.
MinHash estimates the share. Its bands put similar texts in one bucket, and each text is compared
only with the first of each of its buckets.
"""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pyarrow.compute as pc

from lgda_core.parquet import coded_batches

# The estimate's standard error is 0.04, so texts that share 70% of their pairs are hardly missed.
_LEAST_SIMILARITY = 0.6
_BANDS, _HASHES_IN_BAND = 32, 4  # Four hashes of 16 bits are read as one of 64.
# Shorter texts, such as "Great product, thank you", resemble each other by chance.
_FEWEST_PAIRS = 10
# A family this large could not go to one split. What its texts share is a template or a footer.
_TEMPLATE_SHARE, _FEWEST_IN_TEMPLATE, _TEMPLATE_SAMPLE = 0.1, 10, 200
_MIXER = np.uint32(0x9E3779B1)


class Matches(NamedTuple):
    """For each row, the row that it nearly copies, or else itself."""

    original: np.ndarray
    similarity: np.ndarray  # 0 for a row that copies none.


@dataclass(frozen=True)
class Signatures:
    """One entry for each row. In the last two, 0 stands for a text that is too short."""

    digests: np.ndarray
    without_numbers: np.ndarray
    minhashes: np.ndarray  # (rows, hashes)
    has_template: bool = False

    @classmethod
    def of(cls, tokens: Path, digests: np.ndarray) -> Self:
        """`digests` are equal for exact copies."""
        signatures = cls(digests, *_sign(tokens, np.empty(0, dtype=np.uint32)))
        distinct = np.sort(np.unique(digests, return_index=True)[1])
        family = first_of_family(signatures)[distinct]
        largest_allowed = max(_FEWEST_IN_TEMPLATE, _TEMPLATE_SHARE * len(distinct))
        too_large = np.flatnonzero(np.bincount(family) > largest_allowed)
        if not len(too_large):
            return signatures
        shared = [_shared_pairs(tokens, distinct[family == first]) for first in too_large]
        return cls(digests, *_sign(tokens, np.concatenate(shared)), has_template=True)

    def match(self, order: np.ndarray, sides: np.ndarray) -> Matches:
        """Match each row of `order` with the first row in it that is alike and on another side."""
        first_alike, similarity = np.arange(len(order)), np.zeros(len(order))
        bands = self.minhashes.view(np.uint64).T
        for number, keys in enumerate([self.digests, self.without_numbers, *bands]):
            _, firsts, buckets = np.unique(keys[order], return_index=True, return_inverse=True)
            first = firsts[buckets]
            is_candidate = (keys[order] != 0) & (sides[order] != sides[order[first]])
            places = np.flatnonzero(is_candidate & (first < first_alike))
            shares = np.ones(len(places))
            if (
                number >= 2
            ):  # Rows that share a band may still differ. The first two keys are exact.
                ours, theirs = self.minhashes[order[places]], self.minhashes[order[first[places]]]
                shares = (ours == theirs).mean(axis=1)
            is_alike = shares >= _LEAST_SIMILARITY
            alike = places[is_alike]
            first_alike[alike], similarity[alike] = first[alike], shares[is_alike]
        matches = Matches(np.arange(len(sides)), np.zeros(len(sides)))
        matches.original[order], matches.similarity[order] = order[first_alike], similarity
        return matches


def first_of_family(signatures: Signatures) -> np.ndarray:
    """Follow each row's near-copies back to the earliest. Later rows never change the answer."""
    rows = np.arange(len(signatures.digests))
    first = signatures.match(rows, rows).original
    while not np.array_equal(first[first], first):
        first = first[first]
    return first


class _WordPairs(NamedTuple):
    """A batch's word pairs, text after text. A text's first word is a pair of its own."""

    rows: np.ndarray  # Counted from the batch's start.
    hashes: np.ndarray
    hashes_without_numbers: np.ndarray
    text_count: int


def _word_pairs(tokens: Path) -> Iterator[_WordPairs]:
    for batch in coded_batches(tokens):
        words, lengths = batch.flatten(), pc.list_value_length(batch).to_numpy()
        rows = np.repeat(np.arange(len(batch), dtype=np.int32), lengths)
        is_start = np.diff(rows, prepend=-1) > 0
        # A checksum, as a library's own hash may change with its version and move the splits.
        checksums = [zlib.crc32(word.encode()) for word in words.dictionary.to_pylist()]
        is_number = pc.match_substring_regex(words.dictionary, r"\d").to_numpy(False)
        exact = np.array(checksums, dtype=np.uint32)
        hashes = []
        for by_word in (exact, np.where(is_number, np.uint32(1), exact)):
            own = by_word[words.indices.to_numpy()]
            hashes.append(own + np.roll(own, 1) * ~is_start * _MIXER)
        yield _WordPairs(rows, hashes[0], hashes[1], len(batch))


def _sign(tokens: Path, ignored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    multipliers = [zlib.crc32(bytes([number])) | 1 for number in range(_BANDS * _HASHES_IN_BAND)]
    without_numbers, minhashes = [], []
    for pairs in _word_pairs(tokens):
        is_kept = ~np.isin(pairs.hashes, ignored)
        rows, hashes = pairs.rows[is_kept], pairs.hashes[is_kept]
        masked, count = pairs.hashes_without_numbers[is_kept], pairs.text_count
        # A sum of squares, as a plain sum would be equal for the same words in any order.
        sums = np.zeros(count, dtype=np.uint64)
        np.add.at(sums, rows, masked.astype(np.uint64) ** 2)
        has_words = np.bincount(rows[masked == hashes], minlength=count) >= 2
        without_numbers.append(sums * has_words)

        lengths = np.bincount(rows, minlength=count)
        starts = np.flatnonzero(np.diff(rows, prepend=-1))
        least = np.zeros((count, len(multipliers)), dtype=np.uint16)
        for column, multiplier in zip(least.T, multipliers, strict=True):
            column[lengths > 0] = np.minimum.reduceat(hashes * np.uint32(multiplier), starts)
        least[lengths < _FEWEST_PAIRS] = 0
        minhashes.append(least)
    return np.concatenate(without_numbers), np.concatenate(minhashes)


def _shared_pairs(tokens: Path, rows: np.ndarray) -> np.ndarray:
    """Give the word pairs that over half of these texts have, judged by the first of them."""
    sample, found, done = rows[:_TEMPLATE_SAMPLE], [], 0
    for pairs in _word_pairs(tokens):
        for row in sample[(sample >= done) & (sample < done + pairs.text_count)]:
            found.append(np.unique(pairs.hashes[pairs.rows == row - done]))
        done += pairs.text_count
    hashes, counts = np.unique(np.concatenate(found), return_counts=True)
    return hashes[counts > len(sample) / 2]
