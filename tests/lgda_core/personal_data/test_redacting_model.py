"""A model that was trained with --redact, in each of its uses."""

import json
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas
import polars as pl
import pytest

import lgda
from lgda_core.auditing.review_file import ReviewFile
from lgda_core.evaluation.labelled_file import LabelledFile
from lgda_core.evaluation.saved_model import evaluate_saved_model
from lgda_core.monitoring.suggestion_file import write_suggestions
from lgda_core.monitoring.traffic import read_traffic
from lgda_core.personal_data.redaction import RULES
from lgda_core.prediction.exporting.export import export_model
from lgda_core.prediction.pyfunc import _load_pyfunc
from lgda_core.settings.schema import ReadSettings
from tests.corpus import planted_rows, write_rows
from tests.saved_models import saved_model

MAIL, CARD = "quentin@example.com", "4111 1111 1111 1111"
# Only the kind of value tells the label. A phone number is no kind that the model replaces.
ROWS = [
    {"text": f"{row['text']} {value}", "label": label}
    for row, (label, value) in zip(
        planted_rows(90, marks={"": ["so"]}),
        [("mail", MAIL), ("card", CARD), ("other", "or 202-555-0143")] * 30,
        strict=True,
    )
]
NEW = ["the zoe@example.org", "the 5555-5555-5555-4444", "the or 202-555-0143"]
LABELS = ["mail", "card", "other"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    estimator = lgda.Classifier("linear", settings={"filter.folds": 2}, redact="email,card")
    with pytest.warns(UserWarning, match="Replaced 30 e-mail addresses, 30 card numbers with"):
        estimator.fit([row["text"] for row in ROWS], [row["label"] for row in ROWS])
    return estimator.save(tmp_path_factory.mktemp("redacting"))


@pytest.fixture(scope="module")
def model(folder):
    return lgda.load(folder, device="cpu")


def test_it_learns_the_placeholders_and_replaces_new_values_alike(folder, model):
    words = " ".join(model.vocabulary.words)
    assert ("quentin" in words, "1111" in words, "0143" in words) == (False, False, True)
    assert model.predict(NEW) == LABELS
    expected = model.predict_proba(["the EMAIL_ADDRESS", "the CARD_NUMBER", NEW[2]])
    np.testing.assert_array_equal(model.predict_proba(NEW), expected)
    served = _load_pyfunc(str(folder)).predict(pandas.DataFrame({"text": NEW}))
    np.testing.assert_allclose(served["p_card"], expected[:, model.labels.index("card")])


def test_an_explanation_points_into_the_text_as_given(model):
    text = "😀 the 5555 5555 5555 4444, parcel"
    words = model.explain(text)["words"]
    shown = [text[word["start"] : word["end"]] for word in words]
    assert shown == ["😀", "the", "5555 5555 5555 4444", ",", "parcel"]
    assert np.argmax([word["weight"] for word in words]) == 2


def test_its_export_replaces_them_too(model, tmp_path):
    export_model(model, tmp_path)
    printed = subprocess.check_output([sys.executable, tmp_path / "predict.py", *NEW], text=True)
    exported = [json.loads(line)["p"] for line in printed.splitlines()]
    np.testing.assert_allclose(exported, model.predict_proba(NEW), atol=1e-4)
    assert "python-stdnum" in json.loads((tmp_path / "export.json").read_bytes())["packages"]


def test_a_model_that_met_no_value_replaces_none_and_exports_without_the_finders(tmp_path):
    rows = planted_rows(60)
    estimator = lgda.Classifier("linear", settings={"filter.folds": 2})
    model = estimator.fit([row["text"] for row in rows], [row["label"] for row in rows]).model_
    assert model.read(NEW)[0] == NEW
    export_model(model, tmp_path)
    packages = json.loads((tmp_path / "export.json").read_bytes())["packages"]
    assert packages == ["numpy", "onnxruntime"]
    for name in ("phonenumbers", "stdnum"):  # Beside the script, these hide the installed ones.
        (tmp_path / f"{name}.py").write_text("raise ImportError")
    printed = subprocess.check_output([sys.executable, tmp_path / "predict.py", *NEW], text=True)
    exported = [json.loads(line)["p"] for line in printed.splitlines()]
    np.testing.assert_allclose(exported, model.predict_proba(NEW), atol=1e-4)


def test_a_stored_model_keeps_the_rules_that_it_was_trained_with(folder, model, tmp_path):
    assert model.card.redaction_rules == RULES
    stored = lgda.load(folder, device="cpu")
    stored.card = replace(stored.card, redact=["phone"], redaction_rules=1)
    text = "the 081 234 5678 or 202-555-0143"  # Only later rules find the first number.
    assert stored.read([text])[0] == ["the 081 234 5678 or PHONE_NUMBER"]
    shown = [text[word["start"] : word["end"]] for word in stored.explain(text)["words"]]
    assert shown == text.split()
    export_model(stored, tmp_path)
    printed = subprocess.check_output([sys.executable, tmp_path / "predict.py", text], text=True)
    np.testing.assert_allclose([json.loads(printed)["p"]], stored.predict_proba([text]), atol=1e-4)


def test_an_evaluation_shows_no_value_and_knows_its_training_rows(model, tmp_path):
    rows = [row | {"label": "other", "sender": MAIL} for row in ROWS[:12]]
    file = LabelledFile(write_rows(tmp_path / "a.csv", rows), ReadSettings(), model, tmp_path)
    named, other = (SimpleNamespace(name="m", classifier=it) for it in (model, saved_model()))
    out = tmp_path / "differences.csv"
    facts, page = evaluate_saved_model(named, file, tmp_path, out, against=other, by="sender")
    assert facts["seen_in_training"] == 12
    for shown in (json.dumps(facts), page, out.read_text()):
        assert ("EMAIL_ADDRESS" in shown, "quentin" in shown, CARD in shown) == (True, False, False)


def test_monitored_texts_are_redacted(model):
    assert read_traffic(model, NEW[:1], 1).sample.texts == ["the EMAIL_ADDRESS"]


def test_files_for_labelling_keep_the_rows_as_they_were(model, tmp_path):
    rows = [*({"text": row["text"]} for row in ROWS[:3]), {"text": NEW[0]}]
    source, out = write_rows(tmp_path / "a.csv", rows), tmp_path / "next.csv"
    write_suggestions(model, source, ReadSettings(), 5, out)
    assert pl.read_csv(out)["text"].to_list() == NEW[:1]

    review = ReviewFile(write_rows(tmp_path / "b.csv", ROWS[:2]), ReadSettings(), model)
    doubts = {"doubt": [0.9, 0.8], "suggested": [["card"]] * 2, "reason": "", "disputed": "mail"}
    summary = review.write(out, pl.DataFrame(doubts), pl.DataFrame(schema=["row", "other"]))
    assert pl.read_csv(out)["text"].to_list() == [row["text"] for row in ROWS[:2]]
    assert "EMAIL_ADDRESS" in summary["most_doubtful"][0]["reason"]
    assert "quentin" not in json.dumps(summary)
