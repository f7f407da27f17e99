"""Whole runs on a catalogue of 1,100 listed labels in a tree, of which 60 have rows."""

import json
import random
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from lgda_core.dataset.redacting import PageRedactor
from lgda_core.evaluation.reports.page import render
from lgda_core.evaluation.reports.run_report import outcomes_in, read_answers, scored_page
from lgda_core.pipeline import steps
from lgda_core.pipeline.pipeline import Pipeline, Request
from lgda_core.pipeline.runner import DirectRunner
from lgda_core.prediction.classifier import Predictor
from lgda_core.prediction.exporting.export import export_model
from lgda_core.prediction.routing import Routing
from lgda_core.settings.schema import ReadSettings
from lgda_core.text.ngrams import WORDS_AND_PARTS
from tests.corpus import FILLER, write_rows
from tests.export_server import serving

GROUPS, LEAVES, LISTED = 6, 60, 1_100
SPLITS = ("train", "train", "train", "validation", "test")


def word(seed):
    return "".join(random.Random(seed).choices("abcdefghijklmnopqrstuvwxyz", k=9))


def catalogue_rows(count):
    """A text always tells its group. One in four does not tell its leaf."""
    generator = random.Random(0)
    for number in range(count):
        leaf = GROUPS + generator.randrange(LEAVES)
        words = [word(leaf % GROUPS), *generator.choices(FILLER, k=6)]
        words += [word(leaf)] * (generator.random() < 0.75)
        generator.shuffle(words)
        yield leaf, {"text": " ".join(words), "split": SPLITS[number % len(SPLITS)]}


def run(folder, rows, reading, **choices):
    step = steps.read(write_rows(folder / "rows.jsonl", rows), reading)
    with closing(DirectRunner(folder / "store")) as runner:
        pipeline = Pipeline(Request(choices={"model.name": "linear", **choices}), runner, step)
        return pipeline, Predictor(pipeline.train().model, "cpu"), pipeline.evaluate()


@pytest.fixture(scope="module")
def reading(tmp_path_factory):
    rows = [
        {"label": f"c{n}", "name": word(n), "parent": f"c{n % GROUPS}" if n >= GROUPS else ""}
        for n in range(LISTED)
    ]
    return ReadSettings(label_list=str(write_rows(tmp_path_factory.mktemp("a") / "a.csv", rows)))


@pytest.fixture(scope="module")
def tagged(tmp_path_factory, reading):
    rows = [row | {"tags": [f"c{n}", f"c{n % GROUPS}"]} for n, row in catalogue_rows(1_000)]
    return run(tmp_path_factory.mktemp("tags"), rows, reading)


@pytest.fixture(scope="module")
def single(tmp_path_factory, reading):
    rows = [row | {"label": f"c{leaf}"} for leaf, row in catalogue_rows(2_000)]
    return run(tmp_path_factory.mktemp("single"), rows, reading)


def test_a_label_without_rows_is_found_by_its_name_and_brings_its_parent(tagged):
    _, model, _ = tagged
    assert model.predict([f"the {word(1_000)}", f"the {word(8)}"]) == [
        ["c1000", "c4"],
        ["c2", "c8"],
    ]


def test_the_top_ten_and_names_replace_the_columns_of_probabilities(tagged):
    _, model, _ = tagged
    (row,) = model.route([word(8)], Routing()).to_pylist()
    assert not any(name.startswith("p_") for name in row)
    assert row["prediction_name"] == [word(2), word(8)]
    assert (len(row["top"]), row["top_names"][0]) == (10, word(8))
    (every,) = model.route([word(8)], Routing(probabilities=True)).to_pylist()
    assert [every[f"p_{label}"] for label in row["top"]] == row["top_probabilities"]


def test_tree_metrics_equal_counts_of_sets_and_survive_the_table(single, tagged):
    _, model, evaluation = single
    rows = read_answers(evaluation.predictions, PageRedactor((), "none"))
    pairs = [
        (int(true[1:]), int(given[1:])) for (true,), (given,) in rows["truth", "prediction"].rows()
    ]
    paths = [({true, true % GROUPS}, {given, given % GROUPS}) for true, given in pairs]
    f1 = 2 * sum(len(a & b) for a, b in paths) / sum(len(a) + len(b) for a, b in paths)
    assert evaluation.report["metrics"]["hierarchical_f1"] == pytest.approx(f1)
    top, leaves = evaluation.report["levels"]
    assert top["f1"] > 0.95 > leaves["f1"] > 0.7

    _, model, evaluation = tagged
    rows = read_answers(evaluation.predictions, PageRedactor((), "none"))
    assert outcomes_in(rows, model).metrics() == evaluation.report["metrics"]
    tags = rows.select("truth", "top").rows()
    counts, scale = model.card.label_counts, (np.log(model.card.training_rows) - 1) * 2.5**0.55
    weight = {label: 1 + scale / (count + 1.5) ** 0.55 for label, count in counts.items()}
    found = sum(weight[tag] for true, top in tags for tag in true if tag in top[:5])
    possible = sum(weight[tag] for true, _ in tags for tag in true)
    assert evaluation.report["metrics"]["psp_at_5"] == pytest.approx(found / possible)


def test_a_doubtful_text_backs_off_to_its_group_and_the_precision_holds(single):
    _, model, evaluation = single
    rows = read_answers(evaluation.predictions, PageRedactor((), "none"))
    table = model.route(rows["text"], Routing(precision=0.95)).to_pydict()
    given = [
        (it, true) for it, (true,) in zip(table["accepted_label"], rows["truth"], strict=True) if it
    ]
    assert np.mean([it in model.card.scheme.lineage(true) for it, true in given]) >= 0.95
    assert len(given) > sum(table["accepted"]) + 0.1 * len(rows)


def test_the_report_names_every_label(single):
    _, model, evaluation = single
    redactor = PageRedactor((), "none")
    shared = scored_page(
        model, evaluation, read_answers(evaluation.predictions, redactor), redactor
    )
    page = render("scored.html", **shared, objective="macro_f1")
    assert all(f"{word(number)} (c{number})" in page for number in range(LISTED))
    assert "Scores by level" in page


def test_the_words_add_up_to_the_logit_less_that_of_an_empty_text(tagged):
    _, model, _ = tagged
    text = f"the {word(8)} parcel {word(2)}"
    whole, empty = model.logits(*model.read([text, ""]))[:, model.labels.index("c8")]
    words = model.explain(text, label="c8")["words"]
    assert sum(each["weight"] for each in words) == pytest.approx(whole - empty, abs=1e-3)


@pytest.mark.slow
def test_the_export_of_sparse_weights_agrees_with_the_model(tagged, tmp_path):
    _, model, _ = tagged
    texts = [f"the {word(1_000)}", f"{word(8)} {word(2)} with a box", word(9) * 2]
    export_model(model, tmp_path / "export")
    printed = subprocess.check_output([sys.executable, tmp_path / "export/predict.py", *texts])
    rows = list(map(json.loads, printed.splitlines()))
    assert [row["prediction"] for row in rows] == model.predict(texts)
    np.testing.assert_allclose([row["p"] for row in rows], model.predict_proba(texts), atol=2e-3)


@pytest.mark.parametrize("is_inflected", [True, False])
def test_validation_rows_ask_for_parts_of_words_only_where_words_inflect(tmp_path, is_inflected):
    rows = []
    for number in range(5_100):
        # Either the telling word is new in each text, or a word that tells nothing.
        telling, new = word(number % 4), word(100 + number)[:4]
        text = f"{telling}{new if is_inflected else ' ' + new} {FILLER[number % 13]}"
        rows.append({"text": text, "label": f"c{number % 4}", "split": SPLITS[number % 5]})
    pipeline, _, evaluation = run(tmp_path, rows, ReadSettings())
    kind = pipeline.train().report["parts"]["linear"]["ngram_kind"]
    assert kind == (WORDS_AND_PARTS if is_inflected else 0)
    assert evaluation.report["metrics"]["accuracy"] > 0.95


def test_a_passage_at_the_end_is_learnt_and_a_cut_is_reported(tmp_path):
    generator = random.Random(0)
    rows = [
        {"text": " ".join([*generator.choices(FILLER, k=4_100), *[word(number % 2)] * 9])}
        | {"label": f"c{number % 2}", "split": SPLITS[number % 5]}
        for number in range(40)
    ]
    pipeline, _, evaluation = run(tmp_path, rows, ReadSettings())
    assert (evaluation.report["metrics"]["accuracy"], pipeline.warnings) == (1, [])
    (tmp_path / "cut").mkdir()
    cut, _, _ = run(tmp_path / "cut", rows, ReadSettings(), **{"model.max_tokens": 100})
    assert cut.warnings == ["This model reads the first 100 tokens of a text. Longer texts: 40."]


@pytest.mark.slow
def test_the_exports_server_gives_the_shortlist_and_the_names(tagged, tmp_path):
    _, model, _ = tagged
    texts = [f"the {word(1_000)}", f"{word(8)} {word(2)} with a box", ""]
    with serving(model, tmp_path) as client:
        served = client.post("/predict", json={"texts": texts}).json()["predictions"]
    for answer, row in zip(served, model.route(texts, Routing()).to_pylist(), strict=True):
        assert answer["prediction"] == row["prediction"]
        assert answer["prediction_name"] == row["prediction_name"]
        assert list(answer["probabilities"].values()) == pytest.approx(
            row["top_probabilities"], abs=1e-4
        )
