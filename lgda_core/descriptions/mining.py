"""Rank the words that mark each label in the training texts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
from scipy import sparse

from lgda_core.descriptions.keywords import ScoredWords, mine_keywords, sample_texts
from lgda_core.descriptions.segmenting import as_words
from lgda_core.descriptions.terms import is_one_letter
from lgda_core.label_matrix import LabelMatrix
from lgda_core.labels import Labelling
from lgda_core.text.characters import lacks_spaces
from lgda_core.text.vocabulary import FIRST_WORD, Vocabulary, commonest_words

_WORD_LISTS = pa.list_(pa.string())


def mine_words(
    batches: Iterable[pa.Array],
    labelling: Labelling,
    labels: Sequence[str],
    vocabulary: Vocabulary,
    method: str,
    k: int,
) -> list[ScoredWords]:
    """Give up to k words or phrases for each label, from batches of the texts' tokens."""
    truth = LabelMatrix.of(labelling, labels)
    if method == "log-odds":
        sample, truth = sample_texts(batches, truth)
        batches = [sample]
    if vocabulary.has_single_characters:
        batches, vocabulary = _segmented(batches, vocabulary)
    if method == "log-odds":
        return mine_keywords(pa.concat_arrays(batches), truth, vocabulary, k)
    return _mine_by_tfidf(batches, truth, vocabulary, k, with_ilf=method == "ilf")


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
    return lacks_spaces(word) and is_one_letter(word)


def _mine_by_tfidf(
    batches: Iterable[pa.Array], truth: LabelMatrix, vocabulary: Vocabulary, k: int, with_ilf: bool
) -> list[ScoredWords]:
    """LGDA's score, ILF, is TF-IDF divided by the number of labels under which the word occurs."""
    by_label, texts_with_word = _count_words(batches, truth, vocabulary)
    labels_with_word = by_label.count_nonzero(axis=0)
    descriptions = []
    for start, end in pairwise(by_label.indptr):
        words = by_label.indices[start:end]
        scores = by_label.data[start:end] * np.log(len(truth) / texts_with_word[words])
        if with_ilf:
            scores /= labels_with_word[words]
        best = np.lexsort((words, -scores))[:k]  # Ties go to the commoner word.
        descriptions.append([(vocabulary.words[words[at]], float(scores[at])) for at in best])
    return descriptions


def _count_words(
    batches: Iterable[pa.Array], truth: LabelMatrix, vocabulary: Vocabulary
) -> tuple[sparse.csr_array, np.ndarray]:
    """Give each word's occurrences under each label, and the number of texts that have it."""
    words = len(vocabulary.words)
    by_label, texts_with_word, done = sparse.csr_array((truth.shape[1], words)), np.zeros(words), 0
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
        texts_with_word += in_text.count_nonzero(axis=0)
        done += len(batch)
    return by_label, texts_with_word
