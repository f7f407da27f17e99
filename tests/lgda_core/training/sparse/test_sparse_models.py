"""What tells SLEEC, PfastreXML and DXML from other methods."""

import math

import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.neighbors import KNeighborsRegressor
from torch.testing import assert_close

from lgda_core.metrics import inverse_propensities
from lgda_core.models.sparse.voting import ClusterVote
from lgda_core.prediction.classifier import Predictor
from lgda_core.settings.schema import Settings
from lgda_core.training.sparse.pfastrexml import choose_sides
from lgda_core.training.sparse.sleec import factorise, near_similarities
from lgda_core.vectors.label_graph import embed_label_graph, label_matrix
from tests.training_data import train_in

CPU = torch.device("cpu")


def test_sleec_keeps_only_the_similarities_of_near_neighbours():
    def embed(overlap):
        # Two kinds of text, whose similarity to each other is the overlap squared.
        kinds = np.array([[1, 0, overlap], [0, 1, overlap]]) / math.hypot(1, overlap)
        known = near_similarities(sparse.csr_array(kinds.repeat(6, axis=0)), generator(), count=4)
        return known, factorise(known, dim=3)

    def generator():
        return np.random.default_rng(0)

    (known, apart), (_, overlapping) = embed(0.0), embed(0.5)
    assert known.nnz == 12 * 4
    assert not known.toarray()[:6, 6:].any()
    np.testing.assert_allclose(apart, overlapping, atol=1e-6)


def test_votes_are_scikit_learns_nearest_neighbours_within_the_cluster():
    generator = np.random.default_rng(0)
    points, queries = generator.normal(size=(200, 4)), generator.normal(size=(5, 4))
    labels, clusters = generator.integers(4, size=(200, 1)), np.arange(200) % 2
    vote = ClusterVote(points=torch.tensor(points).float(), clusters=torch.tensor(clusters))
    ours = vote(torch.tensor(queries).float(), torch.ones(5), torch.tensor(labels), num_labels=3)
    peer = KNeighborsRegressor(25).fit(points[1::2], np.eye(4)[labels[1::2, 0], :3])
    np.testing.assert_allclose(ours, peer.predict(queries), atol=1e-6)


def test_a_rarer_label_weighs_more_by_jains_formula():
    rare, common = inverse_propensities(np.array([1, 100]), texts=1000)
    assert rare == pytest.approx(math.log(1000))
    assert common == pytest.approx(1 + (math.log(1000) - 1) * (2.5 / 101.5) ** 0.55)


def test_in_the_end_each_text_is_on_the_side_whose_ranking_gives_it_more_dcg():
    generator = np.random.default_rng(0)
    labels = (generator.random((60, 8)) < 0.25) * generator.uniform(1, 5, 8)
    sides = choose_sides(sparse.csr_array(labels), generator)

    def gains(side):
        totals = labels[sides == side].sum(axis=0)
        ranked = [label for label in np.argsort(-totals) if totals[label]]
        return sum(labels[:, label] / math.log2(rank + 2) for rank, label in enumerate(ranked))

    assert 10 < sides.sum() < 50
    assert (np.where(sides, 1, -1) * (gains(True) - gains(False)) >= 0).all()


def test_of_two_labels_that_the_trees_propose_equally_the_nearer_centroid_wins(tmp_path):
    train_in(tmp_path, "pfastrexml", CPU)
    classifier = Predictor(tmp_path / "model", "cpu")
    forest, ids = (
        classifier.members["sparse"].scorer,
        classifier.vocabulary.encode(["tight", "loose"]),
    )
    proposed = torch.tensor([[0.5, 0.5, 0.0]])
    late, fit, price = forest.rerank(proposed, *forest.tfidf(torch.tensor([ids])))[0]
    assert classifier.labels == ["C151", "fit", "price"]
    assert fit > late > price


def test_the_graph_keeps_two_cliques_apart_and_places_a_lone_label():
    vectors = embed_label_graph(label_matrix(["abc", "def", "g"], "abcdefg"), Settings())
    similar = cosine_similarity(vectors)
    assert min(similar[:3, :3].min(), similar[3:6, 3:6].min()) > similar[:3, 3:6].max()
    assert vectors[6].any()


def test_dxml_aims_at_the_mean_of_a_texts_labels_in_the_graph(tmp_path):
    train_in(tmp_path, "dxml", CPU, {"train.epochs": 1})
    network = Predictor(tmp_path / "model", "cpu").members["sparse"].scorer
    mean = network.label_graph[[0, 2]].mean(dim=0)
    assert_close(network.target_of(torch.tensor([[1.0, 0, 1]]))[0], mean / mean.norm())
