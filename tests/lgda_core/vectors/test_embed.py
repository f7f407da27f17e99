import numpy as np
import pytest
from safetensors.numpy import load_file

from lgda_core.artifacts import Words
from lgda_core.settings.schema import EmbedSettings
from lgda_core.text.vocabulary import Vocabulary
from lgda_core.vectors.embed import embed_words
from tests.training_data import write_splits


@pytest.fixture
def embed(tmp_path):
    def embed_texts(texts, published=None, **settings):
        splits, out = write_splits(tmp_path, texts), Words(tmp_path)
        report = embed_words(splits, EmbedSettings(**settings), published, out, tmp_path)
        vectors = load_file(tmp_path / "vectors.safetensors")["vectors"]
        return Vocabulary.load(tmp_path / "vocabulary.parquet"), vectors, report

    return embed_texts


def topical_texts(count):
    generator = np.random.default_rng(0)
    topics = [[f"{topic}{number}" for number in range(100)] for topic in ("cat", "car")]
    return [" ".join(generator.choice(topics[row % 2], 10)) for row in range(count)]


def test_the_vocabulary_is_the_commonest_words_that_reach_the_minimum(embed):
    texts = ["b a b c", "a b d d rare"]
    assert embed(texts)[0].words == ["b", "a", "d"]
    assert embed(texts, vocabulary=2)[0].words == ["b", "a"]


def test_a_corpus_too_small_for_the_minimum_count_keeps_every_word_and_says_so(embed):
    vocabulary, vectors, report = embed(["each word once"], min_count=5, dim=8)
    assert vocabulary.words == ["each", "once", "word"]
    assert vectors.shape == (5, 8)
    assert "embed.min_count" in report["warnings"][0]


@pytest.mark.parametrize(("method", "dim"), [("word2vec", 16), ("cooccurrence", 2)])
def test_words_of_one_topic_end_up_near_each_other_and_runs_repeat(embed, method, dim):
    settings = {"vectors": method, "dim": dim, "epochs": 5}
    vocabulary, vectors, _ = embed(topical_texts(1_000), **settings)
    cat, other_cat, car = vectors[vocabulary.encode(["cat1", "cat2", "car1"])]
    assert np.linalg.norm(cat - other_cat) < np.linalg.norm(cat - car) / 3
    assert np.array_equal(vectors, embed(topical_texts(1_000), **settings)[1])


@pytest.mark.parametrize("texts", [["one"], ["a", "b"], ["a b c"] * 500])
def test_cooccurrence_needs_no_more_words_or_neighbours_than_there_are(embed, texts):
    vocabulary, vectors, _ = embed(texts, vectors="cooccurrence", dim=8, min_count=1)
    assert vectors.shape == (len(vocabulary), 8)
    assert np.isfinite(vectors).all()


def test_words_past_the_ten_thousandth_of_a_text_are_learnt_too(embed):
    one_text = " ".join(f"the word{number}" for number in range(15_000))
    shorter, longer = (embed([one_text], dim=4, min_count=1, epochs=n)[1] for n in (2, 3))
    # A word that training never reached would keep its starting vector in both.
    assert (shorter != longer).any(axis=1).mean() > 0.99


def test_published_vectors_keep_their_values_and_report_their_coverage(embed, tmp_path):
    glove = tmp_path / "glove.txt"
    glove.write_text("good 1 2 3 4\nunused 0 0 0 0\nbad -1 0 1 0\n")
    vocabulary, vectors, report = embed(["good good good bad odd"], glove, min_count=1)
    assert vectors[vocabulary.encode(["good", "bad"])].tolist() == [[1, 2, 3, 4], [-1, 0, 1, 0]]
    assert report["coverage"] == pytest.approx({"words": 2 / 3, "tokens": 4 / 5})
