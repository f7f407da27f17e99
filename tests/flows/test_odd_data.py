"""Data that trips other tools either works, or is refused with its cause before training."""

import shutil
from pathlib import Path

import pytest

import lgda
from tests.corpus import FILLER, MARKS, planted_rows, tagged_rows
from tests.tiny_stanza import train_tiny_stanza


def in_every_split(texts, label):
    splits = ("train", "validation", "test")
    return [{"text": text, "label": label, "split": split} for text in texts for split in splits]


def test_odd_labels_and_texts_train_and_are_logged(run):
    names = ["how to / why", "me@home $\\x$", "好评"]
    rows = planted_rows(240, marks=dict(zip(names, MARKS.values(), strict=True)))
    rows += in_every_split(["", " ", "superb", "lovely\r\nperfect", "perfect " * 20_000], "好评")
    rows += [
        {"text": "the only one of its kind", "label": "../..", "split": "train"},
        {"text": "seen in no training row", "label": "late", "split": "validation"},
        {"text": "qqq zzz", "label": "later", "split": "test"},
    ]
    facts = run(rows)
    assert facts["rows"] == {"train": 174, "validation": 39, "test": 39}
    assert facts["metrics"]["accuracy"] > 0.9
    assert 30 < facts["without_near_copies"]["rows"] < 39  # Some texts are in every split.
    assert "gave the model near-copies" in Path(facts["report"]).read_text()
    assert any("count as missed: 'later'" in warning for warning in facts["warnings"])
    assert lgda.load(facts["model"]).labels == ["../..", *names]


def test_chinese_needs_no_flag(run):
    marks = {"好评": ["好吃", "很快"], "差评": ["难喝", "太慢"]}
    rows = planted_rows(240, marks=marks)
    filler = dict(zip(FILLER, "这个外卖的是了我们今天送到家里来", strict=True))
    for row in rows:
        row["text"] = "".join(filler.get(word, word) for word in row["text"].split()) + "OK👍5元"
    model = lgda.load(run(rows, until="train")["model"])
    assert model.predict(["我们今天的外卖好吃很快OK👍5元", "这个太慢了难喝OK👍5元"]) == list(marks)


def test_many_labels_with_untagged_texts_and_a_tag_that_training_lacks(run):
    rows = [*tagged_rows(300), {"text": "a new topic", "tags": ["new"], "split": "test"}]
    facts = run(rows, "tags.jsonl")
    assert facts["task"] == "multi"
    ranking = ["p_at_1", "p_at_3", "p_at_5", "ndcg_at_3", "ndcg_at_5"]
    assert list(facts["metrics"]) == [*ranking, "micro_f1", "macro_f1"]
    assert facts["metrics"]["micro_f1"] > 0.9
    texts = ["the box was cheap but costly and tight and loose", "it was the day after this"]
    assert lgda.load(facts["model"]).predict(texts) == [["fit", "price"], []]


def test_the_paper_recipe_runs_on_a_file_of_glove_vectors(run, tmp_path):
    words = [*FILLER, "cheap", "late"]
    lines = [f"{word} {index % 3} {index % 5} {index % 7} 1" for index, word in enumerate(words)]
    (tmp_path / "glove.txt").write_text("\n".join(lines) + "\n")
    settings = {"embed.vectors": tmp_path / "glove.txt", "train.epochs": 1}
    facts = run(tagged_rows(100), "tags.jsonl", settings, recipe="paper")
    assert facts["vector_coverage"]["words"] == pytest.approx(18 / 22)
    assert lgda.load(facts["model"]).predict_proba(["late"]).shape == (1, 3)


def test_a_model_keeps_its_stanza_tokenizer_or_says_that_it_is_missing(run, tmp_path):
    folder = train_tiny_stanza(tmp_path / "stanza")
    settings = {"tokenize.tokenizer": "stanza", "tokenize.model_folder": folder}
    facts = run(planted_rows(240), settings=settings, model="linear", until="train")
    assert "treebank -> stanza" in facts["reasons"]["tokenize"]
    assert lgda.load(facts["model"]).predict(["it was superb and lovely"]) == ["5"]
    shutil.rmtree(folder)
    with pytest.raises(lgda.InputError, match="Stanza"):
        lgda.load(facts["model"]).predict(["it was superb"])


def only_training_label_5(row):
    return row | {"label": "5"} if row["split"] == "train" else row


def unknown_validation_labels(row):
    return row | {"label": "2"} if row["split"] == "validation" else row


MANY_LABELS = [{"text": f"text {n}", "tags": [f"t{n // 3}", "all"]} for n in range(15_003)]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (planted_rows(60), {"recipe": "paper"}, "filter.min_tokens is 16"),
        (planted_rows(60), {"model": "msapa"}, "Models that fit: auto, linear, lgda"),
        (planted_rows(60), {"settings": {"embed.vectors": "missing.txt"}}, "missing.txt"),
        (list(map(only_training_label_5, planted_rows(60))), {}, "only the label '5'"),
        (list(map(unknown_validation_labels, planted_rows(60))), {}, "No validation row"),
        (planted_rows(3)[1:], {"settings": {"filter.folds": 0}}, "No rows are left for"),
        (MANY_LABELS, {"model": "msapa"}, "5,002 labels, and a network.* at most 5,000"),
    ],
    ids=["length", "task", "vectors", "one label", "validation labels", "no validation", "limit"],
)
def test_what_cannot_work_is_refused_before_any_slow_stage(run, workspace, rows, options, message):
    with pytest.raises(lgda.InputError, match=message):
        run(rows, "rows.jsonl", **options)
    assert len(list(workspace.glob("store/embed/*"))) == 1
