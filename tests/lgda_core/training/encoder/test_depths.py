"""The encoder member at each depth of tuning."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from lgda_core.artifacts import TrainedMember, TrainedModel
from lgda_core.prediction.classifier import Predictor
from lgda_core.prediction.exporting.export import export_model
from lgda_core.selection.assemble import assemble_model
from lgda_core.training.encoder.probe import leave_one_out_errors
from lgda_core.vectors.kept_states import keeping_states
from tests.corpus import planted_rows
from tests.tiny_encoder import write_encoder
from tests.training_data import make_training_data, train_in

CPU = torch.device("cpu")
CHANGES = {"encoder.attention": True, "encoder.epochs": 10, "encoder.learning_rate": 0.001}


@pytest.fixture(scope="module", params=[("bert", "none"), ("bert", "top"), ("distilbert", "none")])
def trained(request, tmp_path_factory):
    (kind, tuning), folder = request.param, tmp_path_factory.mktemp("depth")
    encoder = write_encoder(folder / "encoder", kind, layers=4)
    own = {"auto.sentence_encoder": str(encoder), "auto.network": False, "encoder.tuning": tuning}
    with keeping_states(folder / "states"):
        report = train_in(folder, "auto", CPU, CHANGES | own | {"encoder.rows": 120})
    return folder, tuning, report


@pytest.mark.slow
def test_it_learns_from_its_budget_and_changes_only_the_layers_to_tune(trained):
    folder, tuning, report = trained
    assert report["rows"] == 120
    assert report["best"]["score"] > 0.9
    published = load_file(folder / "encoder/model.safetensors")
    ours = load_file(folder / "members/sentence_encoder/weights.safetensors")
    changed = [
        name.split(".")[2]
        for name, weights in published.items()
        if not torch.equal(weights.half(), ours[f"embedding.transformer.{name}"])
    ]
    assert set(changed) == ({"1", "2", "3"} if tuning == "top" else set())


@pytest.fixture(scope="module")
def alone(trained):
    """The model of the encoder alone, whether or not a blend would keep it."""
    folder, name = trained[0] / "alone", "sentence_encoder"
    member = TrainedMember(trained[0] / "members" / name)
    assemble_model(make_training_data(folder, "auto"), {name: member}, TrainedModel(folder))
    return Predictor(folder / "model", "cpu"), load_file(member.validation_logits)["logits"]


@pytest.mark.slow
def test_the_saved_model_gives_the_logits_that_the_blend_was_fitted_to(alone):
    model, logits = alone
    texts = [row["text"] for row in planted_rows(240) if row["split"] == "validation"]
    member = model.members["sentence_encoder"]
    tolerance = 1e-4 if member.record.eight_bit else 0.1
    np.testing.assert_allclose(member.logits(texts, []), logits, atol=tolerance)


@pytest.mark.slow
def test_a_word_in_a_later_chunk_counts_also_in_explanations_and_exports(alone, tmp_path):
    model, filler = alone[0], "the box was it and " * 30
    texts = [f"{filler} {mark} {mark} {mark}" for mark in ("superb", "awful")]
    probabilities = model.predict_proba([*texts, "okay", ""])
    assert probabilities[0, -1] > probabilities[1, -1]
    words = model.explain(texts[0], label="5", method="integrated")["words"]
    assert sum(word["weight"] for word in words[-3:]) > 0
    attended = model.explain(texts[0], label="5", method="attention")["words"]
    assert attended[-1]["weight"] > 0
    export_model(model, tmp_path / "export")
    command = [sys.executable, tmp_path / "export" / "predict.py", *texts, "okay", ""]
    exported = [json.loads(line)["p"] for line in subprocess.check_output(command).splitlines()]
    np.testing.assert_allclose(exported, probabilities, atol=2e-3)


def test_the_probes_errors_are_those_of_leaving_each_row_out():
    generator = np.random.default_rng(0)
    vectors, truth = generator.normal(size=(12, 5)), np.eye(3)[np.arange(12) % 3]
    centred = vectors - vectors.mean(axis=0)
    features = np.c_[centred / np.sqrt(np.square(centred).sum(axis=1).mean()), np.ones(12)]
    guesses = cross_val_predict(Ridge(fit_intercept=False), features, truth, cv=LeaveOneOut())
    ours = leave_one_out_errors(torch.from_numpy(vectors), torch.from_numpy(truth))
    np.testing.assert_allclose(ours, np.square(truth - guesses).sum(axis=1))
