import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lgda_core.label_matrix import SHORTLIST, LabelMatrix, pick, shortlist, spread, sum_by_label
from lgda_core.label_scheme import LabelScheme
from lgda_core.metrics import Outcomes
from lgda_core.prediction.decision import Thresholds


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 10**6), st.sampled_from([0, 0.01, 0.3]))
def test_a_label_matrix_and_a_shortlist_act_as_dense_matrices_do(seed, density):
    generator = np.random.default_rng(seed)
    first, second = generator.random((2, 9, 150)) < density
    ours, other, rows = LabelMatrix.where(first), LabelMatrix.where(second), [4, 0, 4]
    assert np.array_equal((ours & other).dense(), first & second)
    assert np.array_equal(ours.take(np.array(rows)).dense(), first[rows])
    assert np.array_equal(ours.equal_rows(other), (first == second).all(axis=1))

    scores = generator.random((9, 150))
    columns = shortlist(scores)
    assert np.array_equal(columns, np.argsort(-scores, axis=1)[:, :SHORTLIST])
    kept = pick(scores, columns)
    assert sum_by_label(kept, columns, 150) == pytest.approx(spread(kept, columns, 150).sum(axis=0))
    chosen = LabelMatrix.where(kept > 0.9, columns, 150)
    in_full = Outcomes("multi", first, scores > 0.9, scores).metrics()
    assert Outcomes("multi", ours, chosen, kept, columns=columns).metrics() == in_full


def test_paths_make_a_tree_and_a_lone_comparison_does_not():
    scheme = LabelScheme.of({"labels": ["A > B > C", "A > D", "E"]})
    assert scheme.lineage("A > B > C") == ["A", "A > B", "A > B > C"]
    assert scheme.parent_numbers(["A", "A > B > C", "E"]) == [-1, 0, -1]
    assert LabelScheme.of({"labels": ["age > 65", "a -> b", "a -> c"]}).parents == {}


def test_long_labels_with_one_start_are_shown_apart():
    labels = [f"http://example.org/a/very/long/vocabulary/concept{number}" for number in range(8)]
    assert len(set(LabelScheme().titles(labels, 28))) == 8


def test_a_tag_brings_its_ancestors_or_is_withheld():
    rule = Thresholds([0.5] * 4, at_least_one=False, parents=[-1, 0, 1, -1])
    assert rule.choose(np.array([[0.1, 0.1, 0.9, 0.1]])).tolist() == [[True, True, True, False]]
    chosen = rule.choose(np.array([[0.9, 0.2, 0.1]] * 2), np.array([[2, 0, 1], [2, 3, 1]]))
    assert chosen.tolist() == [[True] * 3, [False] * 3]
