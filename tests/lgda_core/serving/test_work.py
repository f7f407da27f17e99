import re

import pytest
from starlette.testclient import TestClient
from torch import nn

from lgda_core.models.layers.recurrent import Bidirectional
from lgda_core.models.scoring import Scorer
from lgda_core.serving.app import create_app
from lgda_core.serving.batcher import Batcher, ServedModel
from lgda_core.serving.explanations import explain_route
from tests.saved_models import saved_model

LONG = "the courier was late and awful " * 200


def client_of(model, max_work):
    batcher = Batcher(ServedModel(model, "reviews"))
    further = [explain_route(batcher, max_work)]
    return TestClient(create_app(batcher, "", max_work, "1", further=further))


def test_a_refusal_says_how_many_texts_fit_and_just_so_many_are_served():
    client = client_of(saved_model(), max_work=0.1)
    refusal = client.post("/predict", json={"texts": [LONG] * 100})
    assert refusal.status_code == 413
    assert "lgda_predictions_total{" not in client.get("/metrics").text
    fitting = int(re.search(r"the first (\d+)", refusal.json()["detail"])[1])
    answer = client.post("/predict", json={"texts": [LONG] * fitting}).json()
    assert len(answer["predictions"]) == fitting > 0
    assert client.post("/predict", json={"texts": [LONG] * (fitting + 1)}).status_code == 413


def test_one_text_that_is_too_long_is_refused_and_never_cut():
    model, text = saved_model(), LONG * 10 + "superb " * 100
    refusal = client_of(model, max_work=0.01).post("/predict", json={"text": text})
    assert refusal.status_code == 413
    assert "Send a shorter text" in refusal.json()["detail"]
    answer = client_of(model, max_work=60).post("/predict", json={"text": text}).json()
    whole, cut = model.predict_proba([text, text[:50_000]])
    assert sorted(answer["probabilities"].values()) == pytest.approx(sorted(whole), abs=1e-6)
    assert abs(whole - cut).max() > 1e-5


def test_occlusion_of_a_long_text_is_refused_with_the_limit_that_would_allow_it():
    client, asked = client_of(saved_model(), max_work=0.1), {"text": LONG, "method": "occlusion"}
    refusal = client.post("/explain", json=asked)
    assert refusal.status_code == 413
    assert client.post("/explain", json=asked | {"method": "gradient"}).status_code == 200
    assert client.post("/explain", json=asked | {"text": "late and awful"}).status_code == 200
    needed = int(re.search(r"--max-work (\d+)", refusal.json()["detail"])[1])
    assert client_of(saved_model(), needed).post("/explain", json=asked).status_code == 200


def test_work_counts_the_weights_that_each_token_meets_and_not_the_word_vectors():
    scorer = Scorer()
    scorer.bytes_per_text = lambda tokens: 0
    scorer.layers = nn.Sequential(nn.Embedding(1_000, 8), nn.Linear(8, 4), nn.GRU(4, 2, bias=False))
    assert scorer.operations_per_token() == (8 * 4 + 4) + 2 * 3 * (4 * 2 + 2 * 2)
    scorer.layers = Bidirectional(cell="gru", input_dim=4, hidden_dim=2)
    assert scorer.operations_per_token() == 2 * 2 * 3 * (4 * 2 + 2 * 2 + 2 * 2)


@pytest.mark.parametrize("route", ["/predict", "/explain"])
def test_lack_of_memory_fails_one_request_and_not_the_next(route, monkeypatch):
    model = saved_model()
    client = client_of(model, max_work=20)
    with monkeypatch.context() as patch:
        patch.setattr(model, "read", lambda texts: bytearray(2**60))
        answer = client.post(route, json={"text": "superb"})
    assert (answer.status_code, answer.json()["detail"][:15]) == (503, "Memory ran out.")
    assert client.post(route, json={"text": "superb"}).status_code == 200
