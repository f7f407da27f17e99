"""An export as a folder to deploy: its server and its model card."""

import json
import re

import pytest
import torch
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt

from lgda_core.artifacts import TrainedModel
from lgda_core.prediction.classifier import Predictor
from lgda_core.prediction.routing import Routing
from lgda_core.selection.assemble import assemble_model
from lgda_core.serving.model_card import Origin, write_model_card
from lgda_core.training.members.table import members_of
from tests.corpus import planted_rows, tagged_rows
from tests.export_server import serving
from tests.saved_models import saved_model
from tests.tiny_encoder import write_encoder
from tests.training_data import make_job, make_training_data

TEXTS = [row["text"] for row in planted_rows(40, seed=1) + tagged_rows(40, seed=1)]
TEXTS += ["", " ", "qqq zzz", "it wasn't 好 &amp; awful\r\n", "superb " * 300]


def checked_answers(client, model):
    asked = {"precision": 0.8, "top": 2, "unfamiliar": True}
    served = client.post("/predict", json={"texts": TEXTS, **asked}).json()["predictions"]
    expected = model.route(TEXTS, Routing(**asked)).to_pylist()
    for answer, row in zip(served, expected, strict=True):
        answer |= {f"p_{label}": p for label, p in answer.pop("probabilities").items()}
        for name, value in row.items():
            assert answer[name] == pytest.approx(value, abs=1e-3), name
    return served


@pytest.mark.slow
@pytest.mark.parametrize("task", ["single", "multi"])
def test_it_answers_as_the_model_does_within_the_same_limits_and_token(tmp_path, task):
    model = saved_model(task)
    with serving(model, tmp_path) as client:
        served = checked_answers(client, model)
        assert {each["accepted"] for each in served} == {True, False}
        assert client.post("/predict", json={"texts": []}).json()["predictions"] == []
        facts = client.get("/model").json()
        assert (facts["name"], facts["version"], facts["labels"]) == ("reviews", 3, model.labels)
        assert "lgda_predictions_total{" in client.get("/metrics").text
        bodies = [{"texts": ["a"] * 1_001}, {"texts": ["a " * 2_400] * 1_000}, {"text": 5}]
        statuses = [client.post("/predict", json=body).status_code for body in bodies]
        assert statuses == [413, 413, 422]
        wrong = {"Authorization": "Bearer wrong"}
        assert client.get("/model", headers=wrong).status_code == 401
        assert client.get("/health", headers=wrong).json() == {"status": "ok"}
        assert client.get("/health", headers={"Host": "other.example"}).status_code == 403


@pytest.mark.slow
def test_with_an_encoder_it_judges_familiarity_as_the_model_does(tmp_path):
    encoder = write_encoder(tmp_path / "encoder")
    (encoder / "README.md").write_text("---\nlicense: apache-2.0\n---\n")
    data = make_training_data(tmp_path / "data", "auto", {"auto.sentence_encoder": str(encoder)})
    (kind,) = (kind for kind in members_of(data.settings) if kind.name == "sentence_encoder")
    kind.fit(job := make_job(tmp_path, kind.name, data, torch.device("cpu")))
    assemble_model(data, {kind.name: job.out}, TrainedModel(tmp_path))
    model = Predictor(tmp_path / "model", "cpu")
    assert "meaning" in model.card.familiarity.means
    with serving(model, tmp_path) as client:
        checked_answers(client, model)
    assert "whose licence is `apache-2.0`" in (tmp_path / "export/README.md").read_text()


def test_the_hubs_library_reads_the_card_and_names_in_it_stay_text(tmp_path):
    model, name = saved_model(), "a: `<b>x</b>`\n---\n# b"
    model.labels = ["```", "<i>\n```\n[x](y)", "好"]
    scores = {"macro_f1": (0.5, 0.25, 0.75)}
    origin = Origin(name, None, name, 2_100, "0123abcd", "test rows", scores)
    write_model_card(model, origin, True, tmp_path / "README.md")
    card = ModelCard.load(tmp_path / "README.md")
    (result,) = card.data.eval_results
    assert (card.data.pipeline_tag, result.dataset_name) == ("text-classification", name)
    assert (result.metric_value, result.metric_args) == (0.5, {"interval_95": [0.25, 0.75]})
    assert "|macro_f1|0.500|0.250 to 0.750|" in card.text
    assert not re.search("<[bia][> ]", MarkdownIt().render(card.text))
    fences = [token for token in MarkdownIt().parse(card.text) if token.info == "json"]
    assert json.loads(fences[0].content) == model.labels
