"""Rank the words that mark each label in the training texts."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
from scipy import sparse

from lgda_core.descriptions.segmenting import as_words
from lgda_core.label_matrix import LabelMatrix
from lgda_core.labels import Labelling
from lgda_core.text.characters import lacks_spaces
from lgda_core.text.vocabulary import FIRST_WORD, Vocabulary, commonest_words

ScoredWords = list[tuple[str, float]]
_WORD_LISTS = pa.list_(pa.string())


@dataclass(frozen=True)
class WordCounts:
    by_label: sparse.csr_array  # (labels, words): a text counts towards each of its labels
    overall: np.ndarray  # (words,)
    texts_with_word: np.ndarray  # (words,)
    labels_with_word: np.ndarray  # (words,)
    texts: int

    @cached_property
    def corpus_size(self) -> float:
        return self.overall.sum()


def mine_words(
    batches: Iterable[pa.Array],
    labelling: Labelling,
    labels: Sequence[str],
    vocabulary: Vocabulary,
    method: str,
    k: int,
) -> list[ScoredWords]:
    """Each label's k best words, given batches of the texts' tokens."""
    if vocabulary.has_single_characters:
        batches, vocabulary = _segmented(batches, vocabulary)
    return best_words(count_by_label(batches, labelling, labels, vocabulary), vocabulary, method, k)


def _segmented(
    batches: Iterable[pa.Array], characters: Vocabulary
) -> tuple[list[pa.Array], Vocabulary]:
    """Give the texts as words, and a vocabulary of those that a model can read."""
    segmented, counts = [], Counter[str]()
    for batch in batches:
        texts = [as_words(tokens, characters) for tokens in batch.cast(_WORD_LISTS).to_pylist()]
        counts.update(chain.from_iterable(texts))
        segmented.append(pa.array(texts, _WORD_LISTS))
    common = commonest_words(counts, len(counts), min_count=2)
    words = [word for word in common if characters.known_ids([word]) and not _is_particle(word)]
    return segmented, Vocabulary(words)


def _is_particle(word: str) -> bool:
    """One letter of a syllabary or an alphabet is grammar or debris, where 好 is a word."""
    is_letter = len(word) == 1 and lacks_spaces(word)
    return is_letter and not unicodedata.name(word, "").startswith("CJK")


def count_by_label(
    batches: Iterable[pa.Array], labelling: Labelling, labels: Sequence[str], vocabulary: Vocabulary
) -> WordCounts:
    words = len(vocabulary.words)
    by_label = sparse.csr_array((len(labels), words))
    overall, texts_with_word = np.zeros(words), np.zeros(words)
    done, truth = 0, LabelMatrix.of(labelling, labels)
    has_label = sparse.csr_array(
        (np.ones(len(truth.rows)), (truth.rows, truth.columns)), truth.shape
    )
    for batch in batches:
        ids, lengths = vocabulary.encode_column(batch)
        entries = np.ones(len(ids)), ids, np.r_[0, lengths.cumsum()]
        # By column the entries come out in order, so adding up a word's repeats needs no sort.
        in_text = sparse.csr_array(entries, (len(batch), len(vocabulary))).tocsc()[:, FIRST_WORD:]
        in_text.sum_duplicates()
        by_label += (in_text.T @ has_label[done : done + len(batch)]).T
        overall += in_text.sum(axis=0)
        texts_with_word += in_text.count_nonzero(axis=0)
        done += len(batch)
    return WordCounts(by_label, overall, texts_with_word, by_label.count_nonzero(axis=0), done)


def score_tfidf(counts: WordCounts, words: np.ndarray, in_label: np.ndarray) -> np.ndarray:
    return in_label * np.log(counts.texts / counts.texts_with_word[words])


def score_ilf(counts: WordCounts, words: np.ndarray, in_label: np.ndarray) -> np.ndarray:
    """LGDA's score: TF-IDF over the number of labels under which the word occurs."""
    return score_tfidf(counts, words, in_label) / counts.labels_with_word[words]


def score_log_odds(counts: WordCounts, words: np.ndarray, in_label: np.ndarray) -> np.ndarray:
    """The z-score of Monroe, Colaresi and Quinn (2008), with the whole corpus as the prior."""
    prior, corpus_size = counts.overall[words], counts.corpus_size
    inside, outside = in_label + prior, prior - in_label + prior
    inside_size = in_label.sum() + corpus_size
    outside_size = corpus_size - in_label.sum() + corpus_size
    # A corpus of one word has no odds, and that word marks nothing.
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.log(inside / (inside_size - inside)) - np.log(outside / (outside_size - outside))
    return np.nan_to_num(ratio / np.sqrt(1 / inside + 1 / outside))


METHODS: dict[str, Callable[[WordCounts, np.ndarray, np.ndarray], np.ndarray]] = {
    "ilf": score_ilf,
    "tfidf": score_tfidf,
    "log-odds": score_log_odds,
}


def best_words(
    counts: WordCounts, vocabulary: Vocabulary, method: str, k: int
) -> list[ScoredWords]:
    """Each label's k best words. Ties go to the commoner word."""
    # People read log-odds descriptions, so these omit punctuation and negative scores.
    readable = method == "log-odds"
    is_word = np.array([not _is_punctuation(word) for word in vocabulary.words], dtype=bool)
    descriptions = []
    for start, end in pairwise(counts.by_label.indptr):
        words = counts.by_label.indices[start:end]
        scores = METHODS[method](counts, words, counts.by_label.data[start:end])
        if readable:
            kept = is_word[words] & (scores > 0)
            words, scores = words[kept], scores[kept]
        best = np.lexsort((words, -scores))[:k]
        descriptions.append([(vocabulary.words[words[at]], float(scores[at])) for at in best])
    return descriptions


def _is_punctuation(word: str) -> bool:
    return all(unicodedata.category(character).startswith("P") for character in word)
