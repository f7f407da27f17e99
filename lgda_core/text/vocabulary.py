"""The words that a model knows, and their ids."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import repeat
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from lgda_core.parquet import coded_batches, read_column
from lgda_core.text.characters import lacks_spaces
from lgda_core.text.treebank import TreebankTokenizer

PADDING = 0
UNKNOWN = 1
FIRST_WORD = 2
_COMMON_WORDS, _LEAST_UNSPACED = 1000, 0.01

_split = TreebankTokenizer().split_word


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self.ids = {word: index for index, word in enumerate(words, start=FIRST_WORD)}
        self._word_array = pa.array(self.words, pa.string())

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(read_column(path, "word").to_pylist())

    def save(self, path: Path) -> None:
        pq.write_table(pa.table({"word": self._word_array}), path)

    def __len__(self) -> int:
        """The number of ids, padding and the unknown word included."""
        return FIRST_WORD + len(self.words)

    @cached_property
    def has_single_characters(self) -> bool:
        """Whether common tokens are characters of a script without spaces, and not its words."""
        unspaced = list(filter(lacks_spaces, self.words[:_COMMON_WORDS]))
        if len(unspaced) < _LEAST_UNSPACED * len(self.words[:_COMMON_WORDS]):
            return False  # Such as a stray character from a wrong encoding.
        # Not all: NFKC spells a few characters as two.
        return sum(sum(map(str.isalpha, word)) <= 1 for word in unspaced) > 0.9 * len(unspaced)

    def known_ids(self, words: Iterable[str]) -> list[int]:
        """Give the ids of a description's words and phrases, without the unknown tokens."""
        tokens = (
            token for term in words for word in term.split() for token in self._tokens_of(word)
        )
        return [self.ids[token] for token in tokens if token in self.ids]

    def _tokens_of(self, word: str) -> list[str]:
        """Take apart what was joined for people to read: "didn't", or an unspaced word."""
        is_joined = "'" in word or (lacks_spaces(word) and self.has_single_characters)
        return _split(word) if is_joined and word not in self.ids else [word]

    def encode(self, tokens: Iterable[str]) -> list[int]:
        return list(map(self.ids.get, tokens, repeat(UNKNOWN)))

    def encode_column(self, texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """Encode many lists of tokens at once: their ids concatenated, and each one's length."""
        tokens = texts.flatten().dictionary_encode()
        positions = pc.index_in(tokens.dictionary, value_set=self._word_array)
        ids = positions.fill_null(UNKNOWN - FIRST_WORD).to_numpy() + FIRST_WORD
        return ids[tokens.indices.to_numpy()], pc.list_value_length(texts).to_numpy()


def count_words(tokens: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for batch in coded_batches(tokens):
        coded = batch.flatten()
        occurrences = np.bincount(coded.indices.to_numpy(), minlength=len(coded.dictionary))
        counts.update(dict(zip(coded.dictionary.to_pylist(), occurrences.tolist(), strict=True)))
    return counts


def commonest_words(counts: Counter[str], limit: int, min_count: int) -> dict[str, int]:
    frequent = [word for word, count in counts.items() if count >= min_count]
    frequent.sort(key=lambda word: (-counts[word], word))
    return {word: counts[word] for word in frequent[:limit]}
