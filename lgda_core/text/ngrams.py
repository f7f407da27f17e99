"""Words, pairs and character n-grams as hashed ids, which need no vocabulary.

Exports carry a copy of this file, so it uses only the standard library.
"""

import sys
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, pairwise, repeat
from typing import NamedTuple
from zlib import crc32

_LONGEST_WORD = 24  # The end of a longer token gives no character n-grams.


class Kind(NamedTuple):
    """Character n-grams take the ids below `buckets`, and words the next `buckets`."""

    lengths: tuple[int, ...]  # Of the character n-grams.
    tokens_spelled: int  # Later tokens give none.
    buckets: int
    pairs_from: int
    tokens_paired: int = sys.maxsize


# A model stores the number of its kind, so no row here may change.
FOR_FEW_ROWS, WORDS, WORDS_AND_PARTS, FOR_DOCUMENTS = 1, 2, 3, 4
KINDS = {
    FOR_FEW_ROWS: Kind((2, 3, 4, 5), 64, buckets=2**20, pairs_from=2**20),
    WORDS: Kind((), 0, buckets=2**29, pairs_from=2**30),
    WORDS_AND_PARTS: Kind((4,), sys.maxsize, buckets=2**29, pairs_from=2**30),
    # Every word counts. Pairs and parts mark the opening, where a title or a summary usually is.
    FOR_DOCUMENTS: Kind((4,), 200, buckets=2**29, pairs_from=2**30, tokens_paired=600),
}


def ngram_ids(tokens: Sequence[str], kind: int = FOR_FEW_ROWS) -> list[int]:
    words, pairs, parts = ngrams_by_place(tokens, kind)
    return [*words, *pairs, *chain.from_iterable(parts)]


def ngrams_by_place(
    tokens: Sequence[str], kind: int
) -> tuple[list[int], list[int], list[tuple[int, ...]]]:
    """Give the id of each word, of each pair, and of each word's character n-grams."""
    _, tokens_spelled, buckets, pairs_from, tokens_paired = KINDS[kind]
    pairs = map(" ".join, pairwise(tokens[:tokens_paired]))
    return (
        _hash(tokens, buckets, first_id=buckets),
        _hash(pairs, buckets, first_id=pairs_from),
        [_spell(token[:_LONGEST_WORD], kind) for token in tokens[:tokens_spelled]],
    )


@lru_cache(maxsize=2**15)
def _spell(word: str, kind: int) -> tuple[int, ...]:
    spelled, (lengths, _, buckets, *_) = f" {word} ", KINDS[kind]
    ngrams = (
        spelled[start : start + length]
        for length in (lengths if len(word) > 1 else ())
        for start in range(len(spelled) - length + 1)
    )
    return tuple(_hash(ngrams, buckets, first_id=0))


def _hash(ngrams: Iterable[str], buckets: int, first_id: int) -> list[int]:
    """The first two ids are left free, for padding and for an empty text."""
    encoded = map(str.encode, ngrams, repeat("utf-8"), repeat("replace"))
    first, modulus = first_id + 2, buckets - 2
    return [first + checksum % modulus for checksum in map(crc32, encoded)]
