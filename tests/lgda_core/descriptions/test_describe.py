import math

import pyarrow.parquet as pq
import pytest

from lgda_core.artifacts import Descriptions, Words
from lgda_core.descriptions.describe import describe_labels
from lgda_core.descriptions.names import name_words
from lgda_core.errors import InputError
from lgda_core.settings.schema import DescribeSettings
from lgda_core.text.treebank import TreebankTokenizer
from lgda_core.text.vocabulary import Vocabulary
from tests.training_data import write_splits, write_texts

TEXTS = ["good good toy", "good price", "bad toy", "bad bad bad price"]
RATINGS = [["5"], ["5"], ["1"], ["1"]]
LN2 = math.log(2)


@pytest.fixture
def describe(tmp_path):
    def describe_texts(labelling=RATINGS, texts=TEXTS, own=None, **settings):
        data, splits = write_texts(tmp_path, texts, labelling), write_splits(tmp_path, texts)
        words, out = Words(tmp_path), Descriptions(tmp_path)
        Vocabulary(list(dict.fromkeys(" ".join(texts).split()))).save(words.vocabulary)
        describe_texts.report = describe_labels(
            data, splits, words, TreebankTokenizer(), own or {}, DescribeSettings(**settings), out
        )
        scores = {}
        for row in pq.read_table(tmp_path / "descriptions.parquet").to_pylist():
            scores.setdefault(row["label"], {})[row["word"]] = row["score"]
            assert row["rank"] == len(scores[row["label"]])
        return scores

    return describe_texts


def test_ilf_gives_the_scores_worked_by_hand(describe):
    scores = describe(method="ilf")
    assert scores["5"] == pytest.approx({"good": 2.079, "toy": 0.347, "price": 0.347}, abs=5e-4)
    assert scores["1"] == pytest.approx({"bad": 2.773, "toy": 0.347, "price": 0.347}, abs=5e-4)


def test_tfidf_does_not_divide_by_the_labels_and_k_cuts_the_list(describe):
    assert describe(method="tfidf", k=2)["5"] == pytest.approx({"good": 3 * LN2, "toy": LN2})


def test_log_odds_gives_the_score_worked_by_hand(describe):
    # A word counts once in a text. "good" is 2 + 2 of 4 + 8 inside, and 0 + 2 of 4 + 8 outside.
    expected = (math.log(4 / 8) - math.log(2 / 10)) / math.sqrt(1 / 4 + 1 / 2)
    scores = describe(method="log-odds")
    assert scores["5"]["good"] == pytest.approx(expected)
    assert list(scores["1"]) == ["bad"]


def test_a_text_counts_towards_each_of_its_tags_and_an_untagged_one_towards_none(describe):
    scores = describe([["T1", "T2"], ["T1"], [], ["T2"]], method="tfidf")
    assert scores["T1"]["good"] == pytest.approx(3 * LN2)
    assert scores["T2"]["good"] == pytest.approx(2 * LN2)
    assert scores["T2"]["bad"] == pytest.approx(3 * LN2)


def test_counts_add_up_over_the_pieces_of_a_long_file(describe):
    scores = describe(RATINGS * 1_500, TEXTS * 1_500, method="ilf")
    assert scores["5"]["good"] == pytest.approx(4_500 * LN2)


@pytest.mark.parametrize(
    ("source", "expected"),
    [("names", ["price"]), ("mined", ["good", "toy"]), ("auto", ["price", "good"])],
)
def test_a_telling_name_follows_the_source_and_a_code_is_always_mined(describe, source, expected):
    labelling = [["Price"], ["Price"], ["C151"], ["C151"]]
    scores = describe(labelling, source=source, method="ilf", k=2)
    assert list(scores["Price"]) == expected
    assert list(scores["C151"]) == ["bad", "toy"]


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("Ease_of_use", ["ease", "of", "use"]),
        ("use/ease", ["use", "ease"]),
        ("送餐", ["送", "餐"]),
        ("cs.IT", []),
        ("C151", []),
        ("4", []),
        ("IT", []),
        ("acq", []),
    ],
)
def test_only_a_name_that_says_something_has_words(label, expected):
    vocabulary = Vocabulary(["ease", "of", "use", "cs", "it", "4", "c151", "送", "餐"])
    assert name_words(label, TreebankTokenizer(), vocabulary) == expected


def test_own_descriptions_overrule_and_their_unknown_words_are_named(describe):
    scores = describe(own={"5": ["Good price", "splendid"]})
    assert list(scores["5"]) == ["good", "price", "splendid"]
    assert list(scores["1"]) == ["bad"]
    assert "splendid" in describe.report["warnings"][0]


def test_an_own_description_with_no_known_word_is_refused(describe):
    with pytest.raises(InputError, match="description of '5'"):
        describe(own={"5": ["splendid"]})
