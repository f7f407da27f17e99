"""Let the validation rows decide whether the linear model reads parts of words."""

import numpy as np
import pyarrow.compute as pc
import torch
from sklearn.preprocessing import normalize

from lgda_core.label_matrix import LabelMatrix
from lgda_core.labels import Labelling, count_labels
from lgda_core.models.encoded_texts import EncodedTexts
from lgda_core.text.ngrams import WORDS, WORDS_AND_PARTS, ngram_ids
from lgda_core.text.vocabulary import UNKNOWN, Vocabulary
from lgda_core.training.sparse.many_labels import reciprocal_rank
from lgda_core.training.sparse.ngrams import fit_features, to_matrix
from lgda_core.training.split import Split
from lgda_core.vectors.label_graph import label_matrix

# Parts help with words that training never saw. A large English corpus has far fewer of them.
_UNKNOWN_SHARE = 0.08
_TRAINING_ROWS, _HELD_OUT_ROWS, _TOKENS_OF_TEXT = 5_000, 1_000, 100
# Parts take three times as long, and must raise the reciprocal rank by this share.
_LEAST_GAIN = 0.02


def parts_help(train: Split, validation: Split, vocabulary: Vocabulary) -> bool:
    """If many words are unknown, rank the labels by their centroids, with parts and without."""
    ids, _ = vocabulary.encode_column(next(validation.coded_tokens()))
    if np.count_nonzero(ids == UNKNOWN) <= _UNKNOWN_SHARE * len(ids):
        return False
    texts, labelling = _sample(train, _TRAINING_ROWS)
    held_out, true_labels = _sample(validation, _HELD_OUT_ROWS)
    labels = list(count_labels(labelling))
    truth = label_matrix(labelling, labels)
    wanted = LabelMatrix.of(true_labels, labels)

    def score(kind: int) -> float:
        ids = [ngram_ids(tokens, kind) for tokens in texts + held_out]
        encoded = EncodedTexts.from_lists(ids, torch.device("cpu"))
        tfidf = fit_features(encoded, np.arange(len(texts)), int(encoded.lengths.sum()), kind)
        matrix = to_matrix(tfidf, encoded, np.arange(len(ids)))
        centroids = normalize(truth.T @ matrix[: len(texts)])
        return reciprocal_rank(matrix[len(texts) :] @ centroids.T, wanted)

    return score(WORDS_AND_PARTS) > (1 + _LEAST_GAIN) * score(WORDS)


def _sample(split: Split, most: int) -> tuple[list[list[str]], Labelling]:
    """Take rows from all over the split, as a file may be in the order of its labels."""
    step, texts, done = 1 + len(split.rows) // most, [], 0
    for batch in split.tokens():
        texts += pc.list_slice(batch[-done % step :: step], 0, _TOKENS_OF_TEXT).to_pylist()
        done += len(batch)
    return texts, split.labels[::step]
