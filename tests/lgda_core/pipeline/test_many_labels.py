"""Whole runs on a tree of 1,100 listed labels, of which 60 have rows, and on documents."""

import json
import random
import subprocess
import sys
from contextlib import closing
from itertools import combinations

import numpy as np
import pytest
import torch
from scipy.special import softmax
from sklearn.metrics import f1_score

from lgda_core.dataset.redacting import PageRedactor
from lgda_core.evaluation.reports.page import render
from lgda_core.evaluation.reports.run_report import outcomes_in, read_answers, scored_page
from lgda_core.label_matrix import SHORTLIST
from lgda_core.models.sparse.passages import PASSAGE_TOKENS
from lgda_core.pipeline import steps
from lgda_core.pipeline.pipeline import Pipeline, Request
from lgda_core.pipeline.runner import DirectRunner
from lgda_core.prediction.classifier import Predictor
from lgda_core.prediction.explaining.evidence import ScoredText
from lgda_core.prediction.exporting.export import export_model
from lgda_core.prediction.routing import Routing
from lgda_core.selection import choice
from lgda_core.settings.schema import ReadSettings
from lgda_core.text.ngrams import WORDS_AND_PARTS
from tests.corpus import FILLER, QUICK, write_rows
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


def test_listed_names_that_share_its_words_do_not_outvote_a_labels_rows(tmp_path):
    generator, labels, words = random.Random(0), 10, [word(n) for n in range(100)]
    pairs = generator.sample(list(combinations(words, 2)), 3_000)
    listed = [{"label": f"c{n}", "name": " ".join(pair)} for n, pair in enumerate(pairs)]
    rows = []
    for n in range(20 * labels):
        text = " ".join([*pairs[n % labels], *generator.sample(words, 3)])
        split = SPLITS[n // labels % len(SPLITS)]
        rows.append({"text": text, "label": f"c{n % labels}", "split": split})
    reading = ReadSettings(label_list=str(write_rows(tmp_path / "list.csv", listed)))
    _, _, evaluation = run(tmp_path, rows, reading)
    assert evaluation.report["metrics"]["accuracy"] > 0.9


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


def test_a_parent_is_never_the_answer_where_rows_have_only_leaves(single):
    _, model, _ = single
    leaves = [int(label[1:]) for label in model.predict(list(map(word, range(GROUPS))))]
    assert min(leaves) >= GROUPS
    assert [leaf % GROUPS for leaf in leaves] == list(range(GROUPS))


def test_two_members_are_blended_on_one_shortlist(tmp_path, reading, monkeypatch):
    monkeypatch.setattr(choice, "_choose_by_loss", lambda start, candidates, _: candidates[-1])
    monkeypatch.setattr(choice, "_CONFIDENCE", 2)
    rows = [row | {"label": f"c{leaf}"} for leaf, row in catalogue_rows(300)]
    choices = QUICK | {"model.name": "auto", "auto.network": True, "train.epochs": 1}
    pipeline, model, _ = run(tmp_path, rows, reading, **choices)
    held_out = [row for row in rows if row["split"] == "validation"]
    texts, blend = [row["text"] for row in held_out], model.card.blend
    assert list(blend.weights) == ["linear", "network"]

    own = {name: member.logits(*model.read(texts)) for name, member in model.members.items()}
    logits = sum(blend.weights[name] * each for name, each in own.items()) + blend.offsets
    logits[logits < np.sort(logits)[:, [-SHORTLIST]]] = -np.inf
    probabilities = model.predict_proba(texts)
    np.testing.assert_allclose(probabilities, softmax(logits, axis=1), atol=1e-3)
    # Had the members' columns been out of step in calibration, it would have seen other answers.
    truth = [row["label"] for row in held_out]
    score = f1_score(truth, model.predict(texts), average="macro")
    assert pipeline.train().report["validation"]["score"] == pytest.approx(score, abs=0.03)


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
@pytest.mark.parametrize("trained", ["tagged", "by_passage"])
def test_an_export_agrees_with_its_model(request, trained, tmp_path):
    _, model, _ = request.getfixturevalue(trained)
    texts = [f"the {word(1_000)}", f"{word(8)} {word(2)} with a box", word(9) * 2]
    texts += [document(random.Random(1), 1, place) for place in (0, 1_000, 1_600)]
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


def document(generator, topic, place):
    """Twelve words of the topic, in 1,600 that are no rarer. Every document has one heading."""
    words = [word(generator.randrange(1_000, 3_000)) for _ in range(1_600)]
    of_topic = [word(100 * topic + generator.randrange(100)) for _ in range(12)]
    words[place:place] = [*of_topic, "said", "yesterday"]
    words[800:800] = [word(500 + number) for number in range(30)]
    for _ in range(45):  # Scattered words of any topic hide the passage from a bag of words.
        words.insert(generator.randrange(len(words)), word(generator.randrange(300)))
    return " ".join(words)


@pytest.fixture(scope="module")
def by_passage(tmp_path_factory):
    generator = random.Random(0)
    rows = [
        {"text": document(generator, number % 3, generator.randrange(1_600))}
        | {"label": f"c{number % 3}", "split": SPLITS[number % 5]}
        for number in range(250)
    ]
    return run(tmp_path_factory.mktemp("passages"), rows, ReadSettings())


@pytest.mark.parametrize("place", [0, 700, 1_600])
def test_a_passage_decides_wherever_it_stands(by_passage, place):
    _, model, _ = by_passage
    generator, topics = random.Random(1), [0, 1, 2] * 10
    texts = [document(generator, topic, place) for topic in topics]
    assert np.mean(np.array(model.predict(texts)) == [f"c{topic}" for topic in topics]) > 0.9


def test_the_words_of_the_passage_explain_the_whole_logit(by_passage):
    _, model, _ = by_passage
    text = document(random.Random(1), 2, 1_200)
    explanation = model.explain(text)
    best = explanation["passages"][0]
    assert best["start"] - 100 < text.index("said") < best["end"] + 100
    assert 0 < sum(each["weight"] != 0 for each in explanation["words"]) <= PASSAGE_TOKENS

    (member,), scored = model.members.values(), ScoredText.of(model, text)
    whole, empty = member.logits(*model.read([text, ""]))
    evidence = member.evidence(scored, torch.eye(3), steps=1)
    np.testing.assert_allclose(evidence.sum(axis=1), whole - empty, atol=1e-3)


def test_diffuse_evidence_is_read_from_the_whole_text_and_a_cut_is_reported(tmp_path):
    generator, rows = random.Random(0), []
    for number in range(60):
        words = [word(generator.randrange(2_000) + 1_000 * (number % 2)) for _ in range(1_600)]
        words = [each if generator.random() < 0.1 else generator.choice(FILLER) for each in words]
        rows.append({"text": " ".join(words), "label": f"c{number % 2}"})
        rows[-1]["split"] = SPLITS[number % 5]
    pipeline, _, evaluation = run(tmp_path, rows, ReadSettings(), **{"model.max_tokens": 1_500})
    assert not pipeline.train().report["parts"]["linear"]["by_passage"]
    assert evaluation.report["metrics"]["accuracy"] == 1
    (warning,) = pipeline.warnings
    assert "1,500 tokens" in warning
    assert "60" in warning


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
