import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

from lgda_core.errors import InputError
from lgda_core.prediction.classifier import Predictor
from lgda_core.prediction.exporting.export import export_model
from lgda_core.training.loop import trainer
from lgda_core.vectors.encoders import encoder_digest, locate_encoder
from tests.corpus import planted_rows, tagged_rows
from tests.tiny_encoder import QUICK_ENCODER, write_encoder
from tests.training_data import train_in

pytestmark = pytest.mark.slow

CPU = torch.device("cpu")
TEXTS = ["superb", "", "it was an awful day", "okay 好 " * 200, "the box was lovely and cheap"]


@pytest.fixture(
    scope="module", params=[("bert", "lgda"), ("roberta", "msapa"), ("modernbert", "lgda")]
)
def trained(request, tmp_path_factory):
    """A model folder, whose encoder's own folder is gone."""
    (kind, model), folder = request.param, tmp_path_factory.mktemp("pretrained")
    encoder = write_encoder(folder / "encoder", kind)
    train_in(folder, model, CPU, QUICK_ENCODER | {"encoder.name": str(encoder)})
    shutil.rmtree(encoder)
    return folder / "model"


def test_it_learns_and_its_folder_stands_alone(trained):
    classifier = Predictor(trained)
    rows = (planted_rows if classifier.task == "single" else tagged_rows)(100, seed=1)
    expected = [row["label"] if "label" in row else sorted(row["tags"]) for row in rows]
    predictions = classifier.predict([row["text"] for row in rows])
    assert list(classifier.members) == ["pretrained"]
    assert sum(ours == true for ours, true in zip(predictions, expected, strict=True)) >= 90


def test_padding_changes_no_probability_of_any_odd_text(trained):
    classifier, texts = Predictor(trained), [*TEXTS, None, "half a pair \ud83d"]
    alone = np.concatenate([classifier.predict_proba([text]) for text in texts])
    np.testing.assert_allclose(classifier.predict_proba(texts), alone, atol=1e-5)


@pytest.mark.parametrize("method", ["auto", "occlusion"])
def test_its_pieces_weights_reach_the_words_that_they_spell(trained, method):
    classifier = Predictor(trained)
    label, mark = ("5", "superb") if classifier.task == "single" else ("fit", "tight")
    words = classifier.explain(f"the  box was {mark} after", label=label, method=method)["words"]
    assert max(words, key=lambda word: word["weight"])["word"] == mark


def test_its_export_agrees_with_it(trained, tmp_path):
    classifier = Predictor(trained, "cpu")
    export_model(classifier, tmp_path / "export")
    command = [sys.executable, tmp_path / "export" / "predict.py", *TEXTS]
    rows = map(json.loads, subprocess.check_output(command, text=True).splitlines())
    exported = [row["p"] for row in rows]
    np.testing.assert_allclose(exported, classifier.predict_proba(TEXTS), atol=1e-4)


def test_an_altered_tokenizer_is_refused(trained, tmp_path):
    copy = shutil.copytree(trained, tmp_path / "model")
    (copy / "encoder-tokenizer.json").write_text("{}")
    with pytest.raises(InputError, match=r"encoder-tokenizer\.json was changed"):
        Predictor(copy)


@pytest.mark.parametrize("steps", [1, 6], ids=["within an epoch", "after a validation"])
def test_stopped_fine_tuning_goes_on_to_the_same_weights(tmp_path, monkeypatch, steps):
    monkeypatch.setattr(trainer, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
    changes = {"encoder.name": str(write_encoder(tmp_path / "encoder")), "encoder.epochs": 3}
    train_in(tmp_path / "whole", "lgda", CPU, changes)

    def interrupt(done, total, note, check):
        if done >= steps:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_in(tmp_path / "stopped", "lgda", CPU, changes, progress=interrupt)
    assert train_in(tmp_path / "stopped", "lgda", CPU, changes)["resumed_at_step"] == steps
    whole, stopped = (tmp_path / run / "model/weights.safetensors" for run in ("whole", "stopped"))
    assert whole.read_bytes() == stopped.read_bytes()


def test_an_encoder_counts_by_its_contents_and_a_faulty_one_is_named(tmp_path):
    encoder = write_encoder(tmp_path / "encoder")
    copy = shutil.copytree(encoder, tmp_path / "copy")
    (copy / "README.md").write_text("Notes")
    assert encoder_digest(locate_encoder(str(copy))) == encoder_digest(encoder)
    (copy / "model.safetensors").write_bytes(b"cut short")
    assert encoder_digest(copy) != encoder_digest(encoder)
    with pytest.raises(InputError, match="cannot be loaded"):
        train_in(tmp_path, "lgda", CPU, {"encoder.name": str(copy)})
    (copy / "model.safetensors").rename(copy / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"lacks config\.json or model\.safetensors"):
        locate_encoder(str(copy))
    with pytest.raises(InputError, match="neither a folder nor a model"):
        locate_encoder(str(tmp_path / "nowhere"))
