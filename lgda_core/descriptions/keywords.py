"""The `log-odds` method: words and phrases that a person would accept as describing a label.

It counts the texts that have a term, so one text cannot promote a word by repeating it. Function
words are recognised by their statistics, so no language needs a list of stop words.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from lgda_core.descriptions.terms import Terms, find_terms, is_one_letter, spell
from lgda_core.label_matrix import LabelMatrix
from lgda_core.text.characters import lacks_spaces
from lgda_core.text.vocabulary import FIRST_WORD, PADDING, Vocabulary

ScoredWords = list[tuple[str, float]]

# A large corpus is sampled, which bounds the time and memory that its phrases take.
_TEXTS, _LEAST_TEXTS_OF_LABEL = 30_000, 20
_TOKENS, _TOKENS_OF_TEXT = 3_000_000, (30, 300)

# A word is frequent if it makes up this share of all words, and occurs this often.
_FREQUENT_SHARE, _FREQUENT_COUNT = 0.0015, 5
# Words such as "the" and "of" seldom end a clause. As a share of the average word's rate, this is
# the least for a frequent word to stand alone, and for any word to end a phrase.
_ENDINGS_ALONE, _ENDINGS_LAST = 0.15, 0.6
_ENDINGS_TO_TELL = 2  # With fewer endings expected, a word is too rare to judge.
# A term is typical of a label if it is this many times as common there, and in this many texts.
_TYPICAL_RATIO, _LEAST_TEXTS = 1.75, 3
_RARE_LABEL, _LEAST_TEXTS_OF_RARE_LABEL = 12, 2
# A frequent word says something only if it is typical of a label that has this share of its uses.
_OWNED_SHARE = 0.25
# A phrase must point to the label more surely than its words do, by this z-score and in this many
# texts. One that starts with a function word, as "not flattering" does, needs more.
_GAIN, _GAIN_AFTER_FUNCTION_WORD, _TEXTS_FOR_GAIN = 2.5, 4.0, 5
# Or it is a fixed expression such as "prime minister", with this share of one word's uses.
_FIXED_SHARE = 0.5
_SHORT_WORD = 3  # A word this short that never ends a clause is like "the", even in a tiny corpus.
_FEWEST_TERMS = 8  # A label with fewer typical terms is given its next best words too.


def mine_keywords(
    tokens: pa.Array, truth: LabelMatrix, vocabulary: Vocabulary, k: int, longest: int = 3
) -> list[ScoredWords]:
    """Give up to k terms for each label, the best first, of up to `longest` words each."""
    terms = find_terms(*vocabulary.encode_column(tokens), vocabulary, longest)
    labels = _count_by_label(terms, truth)
    roles = _Roles.of(terms, labels.values(), vocabulary)
    descriptions: list[ScoredWords] = [[] for _ in range(truth.shape[1])]
    for number, label in labels.items():
        for ids, score in _choose(label, terms, roles, k):
            words = [vocabulary.words[each - FIRST_WORD] for each in ids]
            descriptions[number].append((spell(words), score))
    return descriptions


def sample_texts(batches: Iterable[pa.Array], truth: LabelMatrix) -> tuple[pa.Array, LabelMatrix]:
    """Keep all the texts of a rare label, a sample of the others, and the start of a long text."""
    wanted = max(_LEAST_TEXTS_OF_LABEL, _TEXTS / truth.shape[1])
    chance = np.full(len(truth), _TEXTS / len(truth))
    np.maximum.at(chance, truth.rows, wanted / truth.label_sizes[truth.columns])
    is_kept = np.random.default_rng(0).random(len(truth)) < chance
    length = int(np.clip(_TOKENS / is_kept.sum(), *_TOKENS_OF_TEXT))
    kept, done = [], 0
    for batch in batches:
        texts = pc.list_slice(batch.filter(is_kept[done : done + len(batch)]), 0, length)
        kept.append(texts.cast(pa.list_(pa.string())))
        done += len(batch)
    return pa.concat_arrays(kept), truth.take(np.flatnonzero(is_kept))


@dataclass(frozen=True)
class _LabelCounts:
    """Each array has an entry for each term that occurs in the label's texts."""

    terms: np.ndarray  # In ascending order.
    inside: np.ndarray  # The label's texts that have the term.
    overall: np.ndarray  # All the texts that have it.
    scores: np.ndarray
    is_typical: np.ndarray


def _count_by_label(terms: Terms, truth: LabelMatrix) -> dict[int, _LabelCounts]:
    """Leave out the labels without words, of which a label list may have very many."""
    entries = np.ones(len(truth.rows), np.float32), (truth.columns, truth.rows)
    by_label = sparse.csr_array(entries, truth.shape[::-1]) @ terms.in_text
    by_label.sort_indices()
    totals, words = terms.in_text.sum(axis=0, dtype=float), len(terms.occurrences)
    # Sizes are in words and not in texts, or every word would mark a label whose texts are long.
    corpus_size = totals[:words].sum()
    labels = {}
    for number in np.flatnonzero(np.diff(by_label.indptr)).tolist():
        texts, (start, end) = truth.label_sizes[number], by_label.indptr[number : number + 2]
        least = _LEAST_TEXTS_OF_RARE_LABEL if texts < _RARE_LABEL else _LEAST_TEXTS
        own, inside = by_label.indices[start:end], by_label.data[start:end]
        overall, size = totals[own], inside[own < words].sum(dtype=float)
        rate_elsewhere = (overall - inside + 0.5) / (corpus_size - size + 1)
        is_typical = (inside >= _TYPICAL_RATIO * rate_elsewhere * size) & (inside >= least)
        scores = _log_odds(inside, overall, size, corpus_size)
        labels[number] = _LabelCounts(own, inside, overall, scores, is_typical)
    return labels


def _log_odds(
    in_label: np.ndarray, overall: np.ndarray, label_size: float, size: float
) -> np.ndarray:
    """The z-score of Monroe, Colaresi and Quinn (2008), with the whole corpus as the prior."""
    inside, outside = in_label + overall, overall - in_label + overall
    inside_size, outside_size = label_size + size, size - label_size + size
    # A corpus of one word has no odds, and that word marks nothing.
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.log(inside / (inside_size - inside)) - np.log(outside / (outside_size - outside))
    return np.nan_to_num(ratio / np.sqrt(1 / inside + 1 / outside))


@dataclass(frozen=True)
class _Roles:
    """By word id: whether a word may be a term alone, and whether it may end a phrase."""

    alone: np.ndarray
    last: np.ndarray
    is_article: np.ndarray

    @classmethod
    def of(cls, terms: Terms, labels: Iterable[_LabelCounts], vocabulary: Vocabulary) -> Self:
        uses = terms.occurrences
        is_frequent = uses >= max(_FREQUENT_COUNT, _FREQUENT_SHARE * uses.sum())
        expected = uses * terms.endings.sum() / max(uses.sum(), 1)
        rate = np.where(expected >= _ENDINGS_TO_TELL, terms.endings / expected.clip(min=1), 1)
        is_owned = np.zeros(len(terms.word_ids), bool)
        for label in labels:
            owns = label.is_typical & (label.inside >= _OWNED_SHARE * label.overall)
            is_owned[label.terms[owns]] = True
        says_something = ~is_frequent | is_owned[: len(uses)]
        # A word that leads on to another is shown within a phrase, so without phrases it is kept.
        has_phrases = terms.word_ids.shape[1] > 1
        leads_on = is_frequent & (rate < _ENDINGS_ALONE) & has_phrases
        is_letter = np.array([False] * FIRST_WORD + list(map(is_one_letter, vocabulary.words)))
        short = [len(word) <= _SHORT_WORD and not lacks_spaces(word) for word in vocabulary.words]
        is_article = np.array([False] * FIRST_WORD + short) & is_frequent & (terms.endings == 0)
        return cls(says_something & ~leads_on & ~is_letter, rate >= _ENDINGS_LAST, is_article)


def _choose(
    label: _LabelCounts, terms: Terms, roles: _Roles, k: int
) -> list[tuple[np.ndarray, float]]:
    words = terms.word_ids[label.terms]  # (terms, longest phrase)
    is_word = label.terms < len(terms.occurrences)
    stands_alone = is_word & roles.alone[words[:, 0]]
    is_good = label.is_typical & stands_alone
    if (label.inside[~is_word] >= _LEAST_TEXTS).any():  # Saves time on thousands of rare labels.
        is_good |= label.is_typical & _good_phrases(label, words, roles)
    order = np.lexsort((label.terms, -label.scores))
    order = order[label.scores[order] > 0]

    best = _without_repeats(order[is_good[order]][: 4 * k], label, words, roles)
    if len(best) < _FEWEST_TERMS:
        is_spare = stands_alone if stands_alone[order].any() else is_word
        said = set(words[best].flat)
        spare = (at for at in order[is_spare[order]] if label.terms[at] not in said)
        best += islice(spare, _FEWEST_TERMS - len(best))
    return [(words[at][words[at] != PADDING], float(label.scores[at])) for at in best[:k]]


def _good_phrases(label: _LabelCounts, words: np.ndarray, roles: _Roles) -> np.ndarray:
    """Tell which terms are phrases that are whole, and say more than their words do alone."""
    lengths = np.count_nonzero(words, axis=1)
    first, last = words[:, 0], words[np.arange(len(words)), lengths - 1]
    # Padding and clitics are no terms. The phrase's first word stands in for them.
    parts = np.where(np.isin(words, label.terms), words, first[:, None])
    places = np.searchsorted(label.terms, parts)
    precision = (label.inside / label.overall)[places].max(axis=1)
    expected = label.overall * precision
    gain = (label.inside - expected) / np.sqrt(expected * (1 - precision) + 0.25)
    gain[label.inside < _TEXTS_FOR_GAIN] = 0

    recurs = label.inside >= _LEAST_TEXTS
    is_fixed = recurs[:, None] & (label.overall[:, None] >= _FIXED_SHARE * label.overall[places])
    reverses = (gain >= _GAIN_AFTER_FUNCTION_WORD) & ~label.is_typical[places].any(axis=1)
    is_good = (lengths > 1) & roles.last[last]
    is_good &= np.where(
        roles.alone[first],
        is_fixed.any(axis=1) | (gain >= _GAIN),
        is_fixed[:, 0] | (reverses & roles.alone[last]),
    )
    # "To love" is good, and so "wanted to love" may take its place.
    pairs = words[:, :-1] * len(roles.alone) + words[:, 1:]
    completes = np.isin(pairs[:, 1:], pairs[is_good & (lengths == 2), :1]).any(axis=1)
    return is_good | (completes & roles.alone[first])


def _without_repeats(
    ranked: np.ndarray, label: _LabelCounts, words: np.ndarray, roles: _Roles
) -> list[int]:
    """Keep "red sox" in place of "sox", and drop a term whose content words have all been said."""
    words_of = {at: set(words[at].tolist()) - {PADDING} for at in ranked.tolist()}
    phrases = [at for at, own in words_of.items() if len(own) > 1]
    phrases = [at for at in phrases if not roles.is_article[words[at, 0]]]
    kept, said = [], set[int]()
    for at in words_of:
        best, least = at, _FIXED_SHARE * label.inside[at]
        for phrase in phrases:
            if words_of[best] < words_of[phrase] and label.inside[phrase] >= least:
                best = phrase
        own = words_of[best]
        if ({word for word in own if roles.alone[word]} or own) - said:
            kept.append(best)
            said |= own
    return kept
