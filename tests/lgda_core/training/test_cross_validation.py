import random

import pytest

from lgda_core.errors import InputError
from lgda_core.prediction.classifier import Predictor
from tests.corpus import QUICK, planted_rows, tagged_rows
from tests.few_labels import train_on, without_splits

pytestmark = pytest.mark.slow

LINEAR = {"model.name": "linear"}


def noise(count):
    """Texts of words that occur once or twice, under labels that have nothing to do with them."""
    generator = random.Random(0)
    words = [f"w{number}" for number in range(2 * count)]
    texts = (" ".join(generator.sample(words, 4)) for _ in range(count))
    return [{"text": text, "label": "ab"[index % 2]} for index, text in enumerate(texts)]


@pytest.mark.parametrize("model", ["linear", "lgda"])
def test_a_model_that_learns_noise_by_heart_is_scored_at_chance(tmp_path, model):
    rows = noise(120)
    # The copies would vouch for each other from different folds.
    trained = train_on(rows + rows, tmp_path, QUICK | {"model.name": model})
    low, high = trained.scores["intervals"]["accuracy"]
    assert trained.scores["measured_on"] == "cross-validation"
    assert low < 0.55
    assert high < 0.7
    if model == "linear":
        final = Predictor(trained.model.model)
        assert final.predict(row["text"] for row in rows) == [row["label"] for row in rows]


def test_a_group_never_vouches_for_itself(tmp_path):
    rows = [
        {"text": f"{row['text']} note{copy}", "label": row["label"], "who": number}
        for number, row in enumerate(noise(60))
        for copy in range(3)
    ]
    apart, together = (
        train_on(rows, tmp_path, LINEAR | {"read.group": who}) for who in ("", "who")
    )
    assert together.scores["metrics"]["accuracy"] < 0.7 < apart.scores["metrics"]["accuracy"]


def test_two_rows_a_label_train_and_get_a_wide_interval(tmp_path):
    trained = train_on(without_splits(planted_rows(6)), tmp_path, LINEAR)
    low, high = trained.scores["intervals"]["macro_f1"]
    assert high - low > 0.5
    assert "means little" in trained.scores["caveat"]
    assert Predictor(trained.model.model).card.training_rows == 6


@pytest.mark.parametrize("model", ["linear", "msapa", "pfastrexml"])
def test_a_tag_of_one_row_is_missing_from_a_fold_and_kept(tmp_path, model):
    rows = [*without_splits(tagged_rows(45)), {"text": "a rare one", "tags": ["rare"]}]
    trained = train_on(rows, tmp_path, QUICK | {"model.name": model, "train.epochs": 1})
    assert Predictor(trained.model.model).labels == ["C151", "fit", "price", "rare"]


def test_marked_test_rows_give_the_score_and_are_not_trained_on(tmp_path):
    rows = [row for row in planted_rows(70) if row["split"] != "validation"]
    trained = train_on(rows, tmp_path, LINEAR)
    assert trained.scores["measured_on"] == "test rows"
    assert Predictor(trained.model.model).card.training_rows == 50


def test_one_group_is_refused(tmp_path):
    rows = [row | {"who": "me"} for row in noise(10)]
    with pytest.raises(InputError, match="none can be held out"):
        train_on(rows, tmp_path, LINEAR | {"read.group": "who"})


def test_a_small_files_linear_model_reads_a_misspelt_word_and_shows_it(tmp_path):
    model = Predictor(train_on(without_splits(planted_rows(60)), tmp_path, LINEAR).model.model)
    assert model.predict(["the box was suberb and lovelly", "it was brokenn"]) == ["5", "1"]
    words = model.explain("the box was brokenn")["words"]
    assert max(words, key=lambda word: word["weight"])["word"] == "brokenn"
