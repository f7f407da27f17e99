import math

import numpy as np
from scipy import sparse

from lgda_core.progress import no_progress
from lgda_core.vectors import cooccurrence
from tests.training_data import write_splits


def test_neighbours_are_common_words_within_two_places_in_the_same_text(tmp_path, monkeypatch):
    monkeypatch.setattr(cooccurrence, "_COMMON_SHARE", 1)
    monkeypatch.setattr(cooccurrence, "_CONTEXT_WORDS", 3)
    tokens = write_splits(tmp_path, ["a b unknown c d", "d a"]).tokens("train")
    counts = {"a": 2, "d": 2, "b": 1, "c": 1}
    together = cooccurrence.count_neighbours(tokens, counts, no_progress)
    assert together.toarray().tolist() == [[0, 1, 1], [1, 0, 1], [1, 1, 0], [1, 1, 1]]


def test_an_association_compares_a_count_with_that_expected_by_chance():
    together = sparse.csr_array(np.array([[15, 1], [1, 0]], dtype=np.float32))
    # The columns' 16 and 1 are smoothed to 8 and 1. The first row's 16 gives it a weight of 2.
    expected = [
        [2 * math.log(1 + 15 / (16 * 8 / 9)), 2 * math.log(1 + 1 / (16 / 9))],
        [math.log(1 + 9 / 8), 0],
    ]
    np.testing.assert_allclose(cooccurrence.associations(together).toarray(), expected, rtol=1e-6)
