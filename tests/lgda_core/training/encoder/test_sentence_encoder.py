import json
import os
import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest

from lgda_core.errors import InputError
from lgda_core.prediction.classifier import Predictor
from lgda_core.prediction.exporting.export import export_model
from lgda_core.training.encoder import self_training
from lgda_core.training.members import encoder as encoder_member
from lgda_core.vectors.encoders import E5
from tests.corpus import planted_rows, write_rows
from tests.few_labels import POOL, TEXTS, TRUTH, train_on, without_splits, write_label_list
from tests.tiny_encoder import write_encoder

pytestmark = pytest.mark.slow

UNLABELLED = [{"text": text} for text in POOL]


@pytest.mark.parametrize("task", ["single", "multi"])
def test_the_default_encoder_classifies_by_the_list_alone(tmp_path, task):
    choices = {"read.label_list": write_label_list(tmp_path), "read.task": task}
    trained = train_on(UNLABELLED, tmp_path, choices)
    model = Predictor(trained.model.model)
    assert model.predict(TEXTS) == (TRUTH if task == "single" else [[label] for label in TRUTH])
    assert trained.scores is None
    with pytest.raises(InputError, match="precision is unknown"):
        model.accept(TEXTS, 0.9)


def test_a_listed_label_without_rows_is_still_predicted(tmp_path):
    rows = [{"text": text, "label": label} for text, label in zip(TEXTS, TRUTH, strict=True)]
    trained = train_on(rows[:6], tmp_path, {"read.label_list": write_label_list(tmp_path)})
    assert Predictor(trained.model.model).predict(TEXTS[6:]) == ["password"] * 3


@pytest.mark.parametrize("grades", ["135", "531"], ids=["stars", "school grades"])
def test_two_rows_a_rating_tell_which_end_is_the_better(tmp_path, grades):
    texts = ["Utter rubbish", "It broke at once, awful", "It is so-so", "Neither good nor bad"]
    texts += ["Wonderful!", "The best I have ever had"]
    rows = [{"text": text, "label": grades[number // 2]} for number, text in enumerate(texts)]
    choices = {"auto.sentence_encoder": E5.name, "filter.folds": 2}
    model = Predictor(train_on(rows, tmp_path, choices).model.model)
    assert model.predict(["A dreadful waste", "I adore this"]) == [grades[0], grades[2]]


def test_a_tuned_and_teaching_encoder_stands_alone_explains_and_exports(tmp_path, monkeypatch):
    monkeypatch.setattr(encoder_member, "FEWEST_TEXTS_TO_TEACH", 50)
    monkeypatch.setattr(self_training, "_LEAST_AGREEMENT", 0)  # Random weights cluster by chance.
    encoder = write_encoder(tmp_path / "encoder")
    pool = write_rows(tmp_path / "pool.csv", [{"text": row["text"]} for row in planted_rows(90, 1)])
    choices = {"auto.sentence_encoder": encoder, "read.unlabelled": pool}
    trained = train_on(without_splits(planted_rows(18)), tmp_path, choices)
    shutil.rmtree(encoder)
    assert trained.model.report["used"] == ["linear", "sentence_encoder"]
    assert trained.model.report["parts"]["linear"]["guessed_rows"] == 90

    model, texts = Predictor(trained.model.model), ["superb and lovely", "", "okay 好 " * 200]
    assert model.card.training_rows == 18
    for method in ("auto", "integrated"):
        words = model.explain("the  box was superb after", label="5", method=method)["words"]
        assert max(words, key=lambda word: word["weight"])["word"] == "superb"
    export_model(model, tmp_path / "export")
    printed = subprocess.check_output([sys.executable, tmp_path / "export" / "predict.py", *texts])
    exported = [json.loads(line)["p"] for line in printed.splitlines()]
    np.testing.assert_allclose(exported, model.predict_proba(texts), atol=1e-4)
    facts = json.loads((tmp_path / "export" / "export.json").read_bytes())
    assert facts["inputs"] == ["ngrams", "sentence_pieces"]


def test_with_no_connection_the_encoder_is_left_out_with_a_warning(tmp_path):
    script = """
import sys, pathlib
from lgda_core.pipeline import steps
from lgda_core.pipeline.pipeline import Pipeline, Request
from lgda_core.pipeline.runner import DirectRunner
from lgda_core.settings.schema import ReadSettings
folder = pathlib.Path(sys.argv[1])
reading = steps.read(folder / "rows.csv", ReadSettings())
pipeline = Pipeline(Request(device="cpu"), DirectRunner(folder), reading)
pipeline.filter()
print(pipeline.plan.settings.auto.sentence_encoder, pipeline.warnings)
"""
    write_rows(tmp_path / "rows.csv", without_splits(planted_rows(30)))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hub = f"http://127.0.0.1:{closed.getsockname()[1]}"
        environment = os.environ | {"HF_ENDPOINT": hub, "HF_HUB_CACHE": str(tmp_path / "cache")}
        command = [sys.executable, "-c", script, tmp_path]
        printed = subprocess.check_output(command, env=environment, text=True)
    assert printed.startswith("none ")
    assert "could not be downloaded, and is left out" in printed
