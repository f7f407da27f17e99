import hashlib
import unicodedata

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from lgda_core.dataset.splits import choose_folds, choose_splits, text_digest
from lgda_core.settings.schema import FilterSettings

quickly = settings(max_examples=50, derandomize=True, deadline=None)


@quickly
@given(st.lists(st.integers(0, 5), min_size=1, max_size=60), st.integers(2, 5))
def test_each_label_is_spread_evenly_over_the_folds(labels, count):
    folds = choose_folds(np.arange(len(labels)), [[str(label)] for label in labels], count)
    for label in set(labels):
        assert np.ptp(np.bincount(folds[np.equal(labels, label)], minlength=count)) <= 1


@quickly
@given(st.lists(st.tuples(st.integers(0, 9), st.sets(st.sampled_from("abc"))), min_size=1))
def test_rows_with_one_key_share_a_fold(rows):
    keys = np.array([key for key, _ in rows])
    folds = choose_folds(keys, [sorted(tags) for _, tags in rows], 3)
    assert len(set(zip(keys.tolist(), folds.tolist(), strict=True))) == len(set(keys.tolist()))


def test_folds_leave_marked_and_newest_rows_for_the_test():
    digests, unmarked, folded = np.arange(10) * 2**44, np.full(10, -1), FilterSettings(folds=3)
    assert choose_splits(digests, unmarked, None, None, folded).tolist() == [0] * 10
    marks = np.array([2] + [0] * 9)
    assert choose_splits(digests, marks, None, None, folded).tolist() == marks.tolist()
    assert choose_splits(digests, unmarked, np.arange(10.0), None, folded).tolist() == [0] * 9 + [2]


@settings(quickly, max_examples=300)
@given(st.text("aBß´ \t\n\x1c\x85\xa0\u2028\u3000\u200b", max_size=6))
def test_a_texts_digest_is_that_of_its_words_in_lower_case(text):
    words = unicodedata.normalize("NFKC", text).casefold().split()
    assert text_digest(text) == int(hashlib.sha256(" ".join(words).encode()).hexdigest()[:12], 16)
