"""Find new topics: clusters of similar texts that are less familiar than chance would explain.

The texts are clustered hierarchically, and each cluster is scored by its texts' total surprise.
"""

import numpy as np
import pyarrow as pa
from scipy.cluster.hierarchy import linkage, to_tree
from scipy.spatial.distance import squareform
from scipy.stats import hypergeom
from sklearn.preprocessing import normalize

from lgda_core.descriptions.keywords import mine_keywords
from lgda_core.label_matrix import LabelMatrix
from lgda_core.monitoring.drift import require_profile
from lgda_core.monitoring.results import Topic
from lgda_core.monitoring.traffic import Sample, Traffic
from lgda_core.prediction.classifier import Predictor
from lgda_core.text.vocabulary import Vocabulary

# A text's surprise is this constant minus the percentile of its familiarity among held-out rows.
# The mean percentile of ordinary texts is 0.5, so they lower a cluster's score.
_SURPRISING_SHARE = 0.3
# A topic needs this total. It grows with the sample, since more texts form more chance clusters.
_LEAST_SURPRISE, _SURPRISE_A_TEXT = 3.0, 0.0015
# Mean cosine distances: the most within a topic, and the least that keeps two topics apart.
_WIDEST, _APART = 0.9, 0.7
# A small training set lacks many old topics by chance. So a topic is reported only if, at its
# present share of the traffic, the training set would have been expected to hold this many rows.
_ROWS_EXPECTED = 6
_LEAST_RISE, _P_VALUE = 2.0, 1e-4  # For a new word: the factor by which its share rose.
_MOST_TOPICS, _WORDS, _EXAMPLES = 20, 8, 5


def find_topics(model: Predictor, traffic: Traffic) -> list[Topic]:
    """Give the topics, the largest first."""
    sample, held_out = traffic.sample, require_profile(model).familiarities
    assert held_out
    assert sample.answers.familiarity is not None
    less_familiar = np.searchsorted(held_out, sample.answers.familiarity) / len(held_out)
    # Subtract what the familiar texts have in common, as it does not tell topics apart.
    vectors = sample.vectors()
    vectors = normalize(vectors - vectors.T @ ~sample.answers.is_unfamiliar / len(vectors))
    groups = _surprising_clusters(vectors, _SURPRISING_SHARE - less_familiar)
    learnt_from = model.card.training_rows or require_profile(model).rows
    groups = [rows for rows in groups if len(rows) / len(vectors) * learnt_from >= _ROWS_EXPECTED]
    groups.sort(key=len, reverse=True)
    described = list(zip(groups, _describe(traffic.shown, groups), strict=True))
    if sample.answers.vectors is None:
        # With no encoder, words decide both the clusters and the familiarity, so any cluster of
        # rare words would look new.
        described = [each for each in described if _has_new_word(model, sample, each[1])]
    given = sample.answers.given(len(model.labels))
    scale = (traffic.rows - traffic.blank) / len(vectors)
    return [
        Topic(
            rows=round(scale * len(rows)),
            words=words,
            examples=_central_texts(traffic.shown, vectors, rows),
            taken_for=model.labels[given.take(np.array(rows)).label_sizes.argmax()],
        )
        for rows, words in described[:_MOST_TOPICS]
    ]


def _surprising_clusters(vectors: np.ndarray, surprise: np.ndarray) -> list[list[int]]:
    least = _LEAST_SURPRISE + _SURPRISE_A_TEXT * len(vectors)
    if surprise.clip(min=0).sum() < least:
        return []
    distances = squareform(1 - vectors @ vectors.T, checks=False).clip(min=0)
    _, branches = to_tree(linkage(distances, "average"), rd=True)
    totals, best_within, is_one_topic = list(surprise), list(surprise), [True] * len(vectors)
    for branch in branches[len(vectors) :]:  # Each comes after its two halves.
        left, right = branch.left.id, branch.right.id
        joins_two = branch.dist > _APART and min(best_within[left], best_within[right]) >= least
        is_tight = branch.dist <= _WIDEST and is_one_topic[left] and is_one_topic[right]
        is_one_topic.append(is_tight and not joins_two)
        totals.append(totals[left] + totals[right])
        best_within.append(max(totals[-1], best_within[left], best_within[right]))

    groups, is_taken = [], np.zeros(len(vectors), dtype=bool)
    scores = np.where(is_one_topic, totals, -np.inf)
    for number in np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= least)]:
        if not is_taken[rows := branches[number].pre_order()].any():
            is_taken[rows] = True
            groups.append(rows)
    return groups


def _describe(sample: Sample, groups: list[list[int]]) -> list[list[str]]:
    """Mine each group's words against the rest of the traffic, as a label's description is."""
    if not groups:
        return []
    topics = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    members = LabelMatrix.at(np.concatenate(groups), topics, (len(sample.texts), len(groups)))
    vocabulary = Vocabulary(sorted({word for tokens in sample.tokens for word in tokens}))
    tokens = pa.array(sample.tokens, pa.list_(pa.string()))
    mined = mine_keywords(tokens, members, vocabulary, _WORDS, longest=1)
    return [[word for word, _ in own] for own in mined]


def _has_new_word(model: Predictor, sample: Sample, words: list[str]) -> bool:
    """Tell whether one word is clearly in more of these texts than of the training texts."""
    trained, before = model.words.count_texts(model.vocabulary.encode(words))
    rows = len(sample.texts)
    now = np.array([sum(word in tokens for tokens in sample.tokens) for word in words])
    chance = hypergeom.sf(now - 1, rows + trained, now + before, rows)
    return bool(np.any((chance < _P_VALUE) & (now / rows > _LEAST_RISE * before / trained)))


def _central_texts(sample: Sample, vectors: np.ndarray, rows: list[int]) -> list[str]:
    closeness = vectors[rows] @ vectors[rows].mean(axis=0)
    in_order = (sample.texts[rows[place]] for place in np.argsort(-closeness, kind="stable"))
    return list(dict.fromkeys(in_order))[:_EXAMPLES]
