import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from lgda_core.calibration.holdout import Holdout
from lgda_core.deadline import Deadline
from lgda_core.models.encoded_texts import EncodedTexts
from lgda_core.models.sparse.linear import ID_LIMIT, _bisect
from lgda_core.training.sparse import linear, svm
from lgda_core.training.sparse.linear import fit_linear
from lgda_core.training.sparse.ngrams import fit_tfidf, to_matrix

CPU = torch.device("cpu")
word_ids = st.sampled_from([2, 3, 4, 5, ID_LIMIT - 1])
texts = st.lists(st.lists(word_ids, min_size=1, max_size=9), min_size=1, max_size=8)


def encode(lists):
    return EncodedTexts.from_lists(lists, CPU)


def ngrams(ids):
    return [tuple(ids[at : at + n]) for n in (1, 2, 3) for at in range(len(ids) - n + 1)]


@given(texts, texts)
@settings(max_examples=40, deadline=None, derandomize=True)
def test_the_features_are_scikit_learns_tfidf_with_longer_ngrams_scaled_down(train, new):
    train = [*train, train[0]]
    peer = TfidfVectorizer(analyzer=ngrams, min_df=2, sublinear_tf=True).fit(train)
    names = sorted(peer.vocabulary_, key=peer.vocabulary_.get)
    peer.idf_ = peer.idf_ * [0.6 ** (len(name) - 1) for name in names]
    in_our_order = sorted(range(len(names)), key=lambda index: (len(names[index]), names[index]))

    tfidf = fit_tfidf(encode(train), np.arange(len(train)), most_features=1000)
    ours = to_matrix(tfidf, encode(new), np.arange(len(new))).toarray()
    assert not ours[:, 0].any()
    features, values = tfidf(encode(new).pad(torch.arange(len(new)), 9))  # The exported path.
    np.testing.assert_allclose(torch.zeros(ours.shape).scatter_add(1, features, values), ours, 1e-5)
    np.testing.assert_allclose(ours[:, 1:], peer.transform(new)[:, in_our_order].toarray(), 1e-5)


@given(st.sets(st.integers(1, 50)), st.lists(st.integers(0, 60), min_size=1))
@settings(max_examples=40, deadline=None, derandomize=True)
def test_the_search_that_is_exported_equals_numpys(entries, keys):
    table = [0, *sorted(entries)]
    places = _bisect(torch.tensor(table), torch.tensor(keys))
    assert places.tolist() == (np.searchsorted(table, keys, side="right") - 1).tolist()


def fit(names, make_text, task="single", **options):
    generator = np.random.default_rng(0)
    kinds = generator.integers(len(names), size=900)
    lists = [make_text(generator, kind) for kind in kinds]
    labelling = [names[kind] for kind in kinds]
    holdout = Holdout.of(labelling[:600], labelling[600:], task, "macro_f1")
    rows = (encode(lists[:600]), labelling[:600], encode(lists[600:]), holdout)
    model, facts = fit_linear(*rows, **options)
    return model.score_texts(encode(lists[600:])), holdout.truth, facts


def on_a_scale(generator, step):
    """The higher the step, the more of its words come from the second fifty."""
    return (2 + generator.integers(50, size=20) + 50 * (generator.random(20) < step / 4)).tolist()


def on_a_topic(generator, topic):
    return [*(2 + generator.integers(50, size=8)), 100 + topic, 100 + topic]


@pytest.mark.parametrize(
    ("names", "make_text", "ordered"),
    [
        (["1", "2", "3", "4", "5"], on_a_scale, True),
        (["dire", "poor", "fair", "good", "superb"], on_a_scale, True),
        (["1", "2", "3", "4", "5"], on_a_topic, False),
    ],
)
def test_labels_are_taken_as_ordered_only_if_they_are(names, make_text, ordered):
    logits, truth, facts = fit([[name] for name in names], make_text)
    assert facts["ordered"] == ordered
    assert (logits.argmax(axis=1) == truth.argmax(axis=1)).mean() > 0.7


def test_many_tags_are_all_learnt_even_one_that_every_text_has():
    names = [sorted([f"topic {number}", "always"]) for number in range(20)]
    logits, truth, _ = fit(names, on_a_topic, task="multi")
    assert ((logits > 0) == truth).mean() > 0.999


@pytest.mark.parametrize("cost", [0.05, 0.4, 3.0])
@pytest.mark.parametrize("ordered", [False, True])
def test_the_solver_for_large_matrices_agrees_with_liblinear(monkeypatch, cost, ordered):
    names, chosen = [[name] for name in "12345"], {"c": cost, "ordered": ordered}
    exact, _, _ = fit(names, on_a_scale, chosen=chosen)
    monkeypatch.setattr(svm, "_MOST_ENTRIES_FOR_LIBLINEAR", 0)
    by_sgd, _, _ = fit(names, on_a_scale, chosen=chosen)
    assert 0.98 < np.corrcoef(exact.ravel(), by_sgd.ravel())[0, 1] < 0.999_999


def test_past_its_limits_it_keeps_the_commonest_features_and_a_sample_of_rows(monkeypatch):
    monkeypatch.setattr(linear, "_MOST_WEIGHTS", 3 * 60)
    monkeypatch.setattr(linear, "_MOST_TOKENS", 2_000)
    logits, truth, facts = fit([["a"], ["b"], ["c"]], on_a_topic)
    assert (facts["features"], facts["rows"]) == (60, 200)
    assert np.array_equal(logits.argmax(axis=1), truth.argmax(axis=1))


def test_a_search_on_a_sample_is_followed_by_a_fit_to_all_rows(monkeypatch):
    monkeypatch.setattr(linear, "_TOKENS_IN_SEARCH", 6_000)
    logits, truth, facts = fit([[name] for name in "12345"], on_a_scale)
    assert (facts["rows"], facts["ordered"], "cut_short" in facts) == (600, True, False)
    assert (logits.argmax(axis=1) == truth.argmax(axis=1)).mean() > 0.7


def test_in_a_hurry_it_learns_from_a_sample_and_says_so(monkeypatch):
    monkeypatch.setattr(linear, "_FEWEST_TOKENS_IN_A_HURRY", 1_000)
    logits, truth, facts = fit([["a"], ["b"], ["c"]], on_a_topic, deadline=Deadline(at=0.0))
    assert facts["cut_short"] == "learnt from 100 of 600 rows"
    assert np.array_equal(logits.argmax(axis=1), truth.argmax(axis=1))
