"""Find label leakage: phrases such as a title "Five Stars" that a site wrote from the rating.

A word that is merely predictive is no leak. A leak has a precision near 1, and the model does
much worse on the same texts without it. A leak is also independent of the words around it,
whereas a topic such as "change my pin" has collocates: words that often stand next to it.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from sklearn.preprocessing import MultiLabelBinarizer

from lgda_core.labels import Labelling
from lgda_core.models.encoded_texts import EncodedTexts
from lgda_core.models.sparse.linear import ID_LIMIT
from lgda_core.prediction.classifier import Predictor
from lgda_core.stage_reports import Leak
from lgda_core.text.vocabulary import FIRST_WORD
from lgda_core.training.sparse.ngrams import fit_tfidf, to_matrix

_MOST_PHRASES, _MOST_TESTED, _TEXTS_TRIED = 50_000, 500, 100
_FEWEST_ROWS, _LEAST_SHARE_OF_LABEL = 20, 0.03
# The highest error rate of a leak. A phrase at the start or end of the texts may err more.
_MOST_ERRORS, _MOST_ERRORS_AT_AN_END = 0.01, 0.08
_TOKENS_AT_AN_END = 4
# The highest error rate at which a phrase still counts as predictive.
_MOST_ERRORS_IF_PREDICTIVE = 0.35
# The share of the model's lead over guessing that deleting the phrase must cost.
_LEAST_RELIANCE = 0.25
# The share of its texts in which a phrase has one place, or one neighbour, if that is fixed.
_FIXED_SHARE = 0.9
# A collocate is next to the phrase in this share of the texts, and this many times its usual share.
_COLLOCATE_SHARE, _COLLOCATE_LIFT = 0.15, 3
_TEXTS_SAMPLED = 2_000
_LONG_TEXT = 30  # In tokens.


@dataclass(frozen=True)
class _Phrase:
    ids: list[int]
    label: int
    rows: np.ndarray  # Those with the phrase and the label.
    precision: float
    # 1 - precision, divided by the share of all texts that have other labels.
    error_rate: float
    # Whether it contains a commoner predictive word. Such phrases can be precise by chance.
    extends_word: bool


@dataclass(frozen=True)
class _UsualShares:
    """Each word's share of all words, and of the texts' first and last words."""

    anywhere: dict[str, float]
    first: dict[str, float]
    last: dict[str, float]


def find_leaks(texts: EncodedTexts, labelling: Labelling, model: Predictor) -> list[Leak]:
    """`model` must be the linear model whose vocabulary encoded the texts."""
    known = [[label for label in row if label in model.card.label_counts] for row in labelling]
    truth = MultiLabelBinarizer(classes=model.labels, sparse_output=True).fit_transform(known)
    label_rows = np.ravel(truth.sum(axis=0))
    explained: dict[int, set[int]] = {}
    leaks, usual = [], _usual_shares(texts, model)
    for phrase in _precise_phrases(texts, sparse.csc_array(truth)):
        covered = explained.setdefault(phrase.label, set())
        if len(covered.intersection(phrase.rows.tolist())) > len(phrase.rows) / 2:
            continue  # It is a shorter or longer form of a phrase that is already listed.
        if _is_leak(phrase, texts, model, label_rows[phrase.label] / len(texts), usual):
            covered.update(phrase.rows.tolist())
            leak = Leak(
                words=" ".join(_words(phrase.ids, model)),
                label=model.labels[phrase.label],
                rows=len(phrase.rows),
                share_of_label=len(phrase.rows) / label_rows[phrase.label],
                precision=phrase.precision,
            )
            leaks.append(leak)
    return leaks


def _precise_phrases(texts: EncodedTexts, truth: sparse.csc_array) -> Iterator[_Phrase]:
    """Yield the phrases of high precision, the commonest first and then the longest."""
    everything = np.arange(len(texts))
    tfidf = fit_tfidf(texts, everything, _MOST_PHRASES)
    has_phrase = sparse.csc_array(to_matrix(tfidf, texts, everything) > 0, dtype=np.float32)
    hits = sparse.coo_array(has_phrase.T @ truth)
    phrases, labels = hits.coords
    label_rows, keys = truth.sum(axis=0)[labels], tfidf.keys.numpy()[phrases]
    precision = hits.data / has_phrase.sum(axis=0)[phrases]
    # Smoothed, so that a phrase needs more rows if its label is the usual one anyway.
    smoothed = 1 - hits.data / (has_phrase.sum(axis=0)[phrases] + 0.2)
    error_rate = smoothed / np.maximum(1 - label_rows / len(texts), 1e-9)
    is_common = hits.data >= np.maximum(_FEWEST_ROWS, _LEAST_SHARE_OF_LABEL * label_rows)
    found = np.flatnonzero(is_common & (error_rate <= _MOST_ERRORS_AT_AN_END))
    is_predictive = is_common & (error_rate <= _MOST_ERRORS_IF_PREDICTIVE)
    predictive_rows = {
        (keys[at], labels[at]): hits.data[at] for at in np.flatnonzero(is_predictive)
    }
    for at in found[np.lexsort((-keys[found], -hits.data[found]))][:_MOST_TESTED]:
        rows = np.intersect1d(has_phrase[:, [phrases[at]]].indices, truth[:, [labels[at]]].indices)
        ids, label = _ids_of(int(keys[at])), int(labels[at])
        counts = (predictive_rows.get((key, label), 0) for key in _keys_of_subphrases(ids))
        extends_word = max(counts, default=0) >= 2 * len(rows)
        if min(ids) >= FIRST_WORD:
            yield _Phrase(ids, label, rows, float(precision[at]), error_rate[at], extends_word)


def _is_leak(
    phrase: _Phrase, texts: EncodedTexts, model: Predictor, share: float, usual: _UsualShares
) -> bool:
    """Test whether the model relies on the phrase. `share` of all texts have its label."""
    whole, without, at_start, at_end = [], [], [], []
    leftwards, rightwards = [], []
    for row in np.random.default_rng(0).permutation(phrase.rows)[:_TEXTS_TRIED]:
        ids = _ids_in(texts, row)
        windows = np.lib.stride_tricks.sliding_window_view(ids, len(phrase.ids))
        starts = np.flatnonzero((windows == phrase.ids).all(axis=1))
        places = (starts[:, None] + np.arange(len(phrase.ids))).ravel()
        whole.append(_words(ids.tolist(), model))
        without.append(_words(np.delete(ids, places).tolist(), model))
        leftwards.append(whole[-1][: starts[0]][::-1])
        rightwards.append(whole[-1][starts[0] + len(phrase.ids) :])
        at_start.append(starts[0])
        at_end.append(len(windows) - 1 - starts[-1])
    is_first, is_last = map(_has_fixed_place, (at_start, at_end))
    if not (is_first or is_last) and (phrase.error_rate > _MOST_ERRORS or phrase.extends_word):
        return False
    is_title = (is_first or is_last) and np.median(list(map(len, whole))) >= _LONG_TEXT
    # A phrase that is part of its sentences has collocates. One that a site inserted has none.
    if not is_title and (
        _has_collocate(leftwards, usual.last if is_last else usual.anywhere)
        or _has_collocate(rightwards, usual.first if is_first else usual.anywhere)
    ):
        return False
    before, after = (model.score([], each)[:, phrase.label].mean() for each in (whole, without))
    return before - after >= _LEAST_RELIANCE * (before - share)


def _has_fixed_place(distances: Sequence[int]) -> bool:
    counts = np.bincount(distances)[:_TOKENS_AT_AN_END]
    return counts.max() >= _FIXED_SHARE * len(distances)


def _usual_shares(texts: EncodedTexts, model: Predictor) -> _UsualShares:
    rows = np.random.default_rng(0).permutation(len(texts))[:_TEXTS_SAMPLED]
    sample = list(filter(None, (_words(_ids_in(texts, row).tolist(), model) for row in rows)))

    def shares(words: list[str]) -> dict[str, float]:
        return {word: count / len(words) for word, count in Counter(words).items()}

    return _UsualShares(
        anywhere=shares([word for text in sample for word in text]),
        first=shares([text[0] for text in sample]),
        last=shares([text[-1] for text in sample]),
    )


def _has_collocate(passages: list[list[str]], usual: dict[str, float]) -> bool:
    """Tell whether the passages that lead away from a phrase often start with one word.

    Words that nearly all of them start with are the rest of the phrase, and are passed over.
    """
    for place in range(_LONG_TEXT):
        found = Counter(passage[place] for passage in passages if len(passage) > place)
        found.pop("", None)
        shares = {word: count / len(passages) for word, count in found.items()}
        if max(shares.values(), default=0) < _FIXED_SHARE:
            return any(
                share >= max(_COLLOCATE_SHARE, _COLLOCATE_LIFT * usual.get(word, 0))
                for word, share in shares.items()
            )
    return False


def _ids_in(texts: EncodedTexts, row: int) -> np.ndarray:
    return texts.pad(torch.tensor([row]), int(texts.lengths[row]))[0].numpy()


def _ids_of(key: int) -> list[int]:
    return [*_ids_of(key // ID_LIMIT), key % ID_LIMIT] if key else []


def _keys_of_subphrases(ids: Sequence[int]) -> Iterator[int]:
    for start in range(len(ids)):
        key = 0
        for each in ids[start:]:
            key = key * ID_LIMIT + each
            yield key


def _words(ids: Sequence[int], model: Predictor) -> list[str]:
    """Decode ids. An unknown word becomes "", which is unknown to every vocabulary."""
    return [model.vocabulary.words[each - FIRST_WORD] if each >= FIRST_WORD else "" for each in ids]
