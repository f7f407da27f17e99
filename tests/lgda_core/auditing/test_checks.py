import random

import numpy as np
import pytest
import torch

from lgda_core.auditing.folds import out_of_fold
from lgda_core.auditing.label_review import review_labels
from lgda_core.auditing.leaks import find_leaks
from lgda_core.models.encoded_texts import EncodedTexts
from lgda_core.prediction.classifier import Predictor
from tests.corpus import MARKS, planted_rows
from tests.training_data import train_in

CPU = torch.device("cpu")


def linear_on(rows, folder):
    train_in(folder, "linear", CPU, rows=rows)
    return Predictor(folder / "model", "cpu")


def leaks_in(rows, folder):
    model = linear_on(rows, folder)
    ids = [model.vocabulary.encode(row["text"].split()) for row in rows]
    return find_leaks(EncodedTexts.from_lists(ids, CPU), [[row["label"]] for row in rows], model)


def noisy_rows(count, seed=0):
    """A third of the marks belong to another label, as in real data."""
    generator, rows = random.Random(seed), planted_rows(count, seed)
    return [
        row | {"label": generator.choice(list(MARKS))} if generator.random() < 0.5 else row
        for row in rows
    ]


def test_doubt_equals_values_worked_by_hand():
    chances = np.array([[0.1, 0.2, 0.7]])

    def advice(labels, given, task):
        (each,) = review_labels(chances, [given], labels, task)
        return pytest.approx(each.doubt), each.suggested

    assert advice("abc", ["a"], "single") == ((1 + 0.7 - 0.1) / 2, ["c"])
    assert advice("135", ["1"], "single") == (0.2 * 2 / 4 + 0.7 * 4 / 4, ["5"])
    assert advice("abc", ["b"], "multi") == (0.8, ["c"])
    assert advice("abc", ["c"], "multi") == (0.3, ["c"])


def test_no_row_is_scored_by_a_model_that_saw_it_or_its_copy():
    """Each text is a word of its own, four times over, so only memory could know its label."""
    keys = np.repeat(np.arange(100), 4)
    labelling = [[label] for label in np.random.default_rng(0).choice(["a", "b"], 100)[keys]]
    texts = EncodedTexts.from_lists([[key + 2] for key in keys], CPU)
    rows, chances = map(
        np.concatenate, zip(*out_of_fold(texts, labelling, "single", keys), strict=True)
    )
    assert sorted(rows) == list(range(400))
    assert chances.max() < 0.8


@pytest.mark.parametrize("is_planted", [True, False])
def test_a_title_that_names_the_label_is_a_leak_and_a_predictive_word_is_not(tmp_path, is_planted):
    rows = noisy_rows(900)
    for row in rows[::4] if is_planted else []:
        row["text"] = ("five stars " if row["label"] == "5" else "") + row["text"]
    leaks = leaks_in(rows, tmp_path)
    titled = sum(row["text"].startswith("five") for row in rows)
    expected = [("five stars", "5", titled, 1.0)] if is_planted else []
    keys = ("words", "label", "rows", "precision")
    assert [tuple(leak[key] for key in keys) for leak in leaks] == expected


@pytest.mark.parametrize(("has_topic_word", "expected"), [(True, []), (False, ["soft wheat"])])
def test_a_lucky_phrase_around_a_topic_word_is_no_leak(tmp_path, has_topic_word, expected):
    generator, rows = random.Random(0), []
    kinds = [("soft wheat", "grain", 40), ("", "grain", 60), ("", "other", 600)]
    if has_topic_word:
        kinds += [("wheat", "grain", 180), ("wheat", "other", 20), ("soft", "other", 40)]
    for phrase, label, count in kinds:
        for _ in range(count):
            words = [f"w{generator.randrange(100)}" for _ in range(20)]
            words.insert(generator.randrange(20), phrase)
            split = generator.choices(["train", "validation"], [4, 1])[0]
            rows.append({"text": " ".join(words), "label": label, "split": split})
    generator.shuffle(rows)
    leaks = leaks_in(rows, tmp_path)
    assert [leak["words"] for leak in leaks] == expected


@pytest.mark.parametrize(
    ("lead_ins", "expected"),
    [(["i must", "you must", "how to", "where to"], []), ([""], ["swap my key"])],
)
def test_a_phrase_that_is_part_of_its_sentences_is_no_leak(tmp_path, lead_ins, expected):
    generator, rows = random.Random(0), []
    for number in range(600):
        words = [f"w{generator.randrange(100)}" for _ in range(6)]
        if number % 6 == 0:
            words += [generator.choice(lead_ins), "swap my key"]
        else:
            words.insert(0, generator.choice(lead_ins))
        label = "key" if number % 6 == 0 else "other"
        split = generator.choices(["train", "validation"], [4, 1])[0]
        rows.append({"text": " ".join(words), "label": label, "split": split})
    leaks = leaks_in(rows, tmp_path)
    assert [leak["words"] for leak in leaks] == expected
