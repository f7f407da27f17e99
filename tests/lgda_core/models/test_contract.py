"""What every name in `lgda models` must do."""

import numpy as np
import onnxruntime
import pytest
import torch
from safetensors.numpy import load_file
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from lgda_core.artifacts import TrainedMember
from lgda_core.errors import InputError
from lgda_core.models.names import is_sparse, list_models
from lgda_core.models.presets import PRESETS
from lgda_core.prediction.classifier import Predictor
from lgda_core.prediction.exporting.export import export_model
from tests.corpus import planted_rows, tagged_rows
from tests.lgda_core.models.tiny import LABELLED, loss_on, tiny_network
from tests.training_data import train_in

CPU = torch.device("cpu")
ROWS = {"single": planted_rows, "multi": tagged_rows}
MAIN_MODELS = ("auto", "linear", "lgda", "msapa")
CASES = [
    pytest.param(
        (model["name"], task),
        id=f"{model['name']}-{task}",
        marks=[] if model["name"] in MAIN_MODELS else pytest.mark.slow,
    )
    for model in list_models()
    for task in ROWS
    if model["task"] in (task, "both")
]
NETWORKS = [name for name in PRESETS if not is_sparse(name)]
ODD_TEXTS = ["superb", "", "the courier was late and awful " * 30, "it was cheap 好 qqq", "okay"]


@pytest.fixture(scope="module", params=CASES)
def trained(request, tmp_path_factory):
    (name, task), folder = request.param, tmp_path_factory.mktemp("contract")
    changes = {"train.precision": "float32"}
    if "transformer" in name:  # It collapses at the others' rate.
        changes |= {"train.learning_rate": 0.003, "train.epochs": 16, "model.hidden": 16}
    train_in(folder, name, CPU, changes, ROWS[task](240))
    return folder, Predictor(folder / "model", "cpu")


def test_it_learns_the_words_that_decide_its_labels(trained):
    classifier = trained[1]
    unseen = ROWS[classifier.task](100, seed=1)
    predictions = classifier.predict([row["text"] for row in unseen])
    expected = [row["label"] if "label" in row else sorted(row["tags"]) for row in unseen]
    if classifier.task == "multi":
        binarizer = MultiLabelBinarizer().fit(expected)
        expected, predictions = binarizer.transform(expected), binarizer.transform(predictions)
    assert f1_score(expected, predictions, average="micro") >= 0.9


def test_it_explains_a_label_by_the_words_that_decide_it(trained):
    classifier = trained[1]
    label, mark = ("5", "superb") if classifier.task == "single" else ("fit", "tight")
    words = classifier.explain(f"the box was {mark}", label=label)["words"]
    assert max(words, key=lambda word: word["weight"])["word"] == mark
    assert classifier.explain("")["words"] == []


def test_padding_and_neighbours_change_no_probability(trained):
    classifier = trained[1]
    alone = np.concatenate([classifier.predict_proba([text]) for text in ODD_TEXTS])
    np.testing.assert_allclose(classifier.predict_proba(ODD_TEXTS), alone, atol=1e-4)


def test_reloaded_it_gives_the_logits_that_it_gave_in_training(trained):
    folder, classifier = trained
    rows = [row for row in ROWS[classifier.task](240) if row["split"] == "validation"]
    texts = [row["text"] for row in rows]
    for name, member in classifier.members.items():
        then = load_file(TrainedMember(folder / "members" / name).validation_logits)["logits"]
        np.testing.assert_allclose(
            member.logits(texts, [text.split() for text in texts]), then, 1e-4
        )


def test_its_export_agrees_with_it_or_is_refused(trained, tmp_path):
    classifier = trained[1]
    if classifier.card.model.name in ("hssc", "hssc-copy", "sgm", "sleec", "pfastrexml", "dxml"):
        with pytest.raises(InputError, match="cannot be exported"):
            export_model(classifier, tmp_path / "export")
        return
    export_model(classifier, tmp_path / "export")
    ids = torch.tensor([[5, 9, 2, 7] * 30, [3, 4] + [0] * 118, [8] * 20 + [0] * 100])
    session = onnxruntime.InferenceSession(tmp_path / "export" / "model.onnx")
    by_member = {
        name: each.scorer(ids).detach().numpy() for name, each in classifier.members.items()
    }
    offsets = np.array(classifier.card.blend.offsets) * (classifier.task == "single")
    (exported,) = session.run(None, {"ids": ids.numpy()})
    np.testing.assert_allclose(
        exported + offsets, classifier.card.blend.logits(by_member), 1e-3, 1e-3
    )


@pytest.mark.parametrize("case", CASES)
def test_the_same_seed_gives_the_same_files(tmp_path, case):
    name, task = case
    for run in ("first", "again"):
        train_in(tmp_path / run, name, CPU, {"train.epochs": 1}, ROWS[task](35))
    first, again = (tmp_path / run / "model" / "model.json" for run in ("first", "again"))
    assert first.read_bytes() == again.read_bytes()  # It holds the other files' checksums.


@pytest.mark.parametrize("name", NETWORKS)
def test_in_bfloat16_the_loss_stays_near_and_every_weight_has_a_gradient(name):
    network = tiny_network(name)
    with torch.autocast("cpu", torch.bfloat16):
        narrow = loss_on(network, LABELLED)
    assert narrow.item() == pytest.approx(loss_on(network).item(), rel=0.05)
    narrow.backward()
    gradients = {name: weights.grad for name, weights in network.named_parameters()}
    without = [name for name, each in gradients.items() if each is None or not each.any()]
    # DARLM's first cell takes one step from a state of zeros.
    assert without == (["first.cell.weight_hh"] if name == "darlm" else [])
    assert all(each.isfinite().all() for each in gradients.values())
