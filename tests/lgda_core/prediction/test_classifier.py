import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from lgda_core.errors import InputError
from lgda_core.prediction.classifier import Predictor
from lgda_core.prediction.routing import Routing
from lgda_core.settings.schema import MAX_TOKENS_READ
from tests.training_data import train_in

ODD_TEXTS = ["", "   ", None, float("nan"), "qqq zzz", "superb", "awful\nrefund", "好 👍"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    train_in(folder, "lgda", torch.device("cpu"))
    return folder / "model"


@pytest.fixture
def folder(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "model")


def test_every_odd_text_gets_the_row_that_it_would_get_alone(trained):
    classifier = Predictor(trained)
    together = classifier.predict_proba(ODD_TEXTS)
    alone = np.concatenate([classifier.predict_proba([text]) for text in ODD_TEXTS])
    np.testing.assert_allclose(together, alone, atol=1e-5)
    np.testing.assert_allclose(together.sum(axis=1), 1)
    assert classifier.predict(ODD_TEXTS)[5:7] == ["5", "1"]


def test_a_long_text_is_read_to_its_end_unless_the_model_has_a_cut(trained):
    model, start = Predictor(trained), "day " * MAX_TOKENS_READ
    texts = [start + "awful " * 1_000, start + "superb " * 1_000]
    assert model.predict(texts) == ["1", "5"]
    for member in model.members.values():
        cut = replace(member.saved.settings, max_tokens=MAX_TOKENS_READ)
        member.saved = replace(member.saved, settings=cut)
    np.testing.assert_allclose(*model.predict_proba(texts), atol=1e-6)


def test_a_model_with_a_cut_says_so_once_and_only_when_a_text_is_longer(trained, caplog):
    model = Predictor(trained)
    model.card = replace(model.card, model=replace(model.card.model, max_tokens=10))
    model.predict(["day " * 10])
    assert not caplog.messages
    model.predict(["day " * 11])
    model.explain("day " * 11)
    (warning,) = caplog.messages
    assert "first 10 tokens" in warning


def test_no_texts_give_no_rows_and_a_bare_string_is_refused(trained):
    classifier = Predictor(trained)
    assert classifier.predict_proba([]).shape == (0, 3)
    with pytest.raises(InputError, match="list of texts"):
        classifier.predict("superb")


def test_the_table_names_the_likeliest_label_with_its_probability(trained):
    (row,) = Predictor(trained).route(["it was lovely and perfect"], Routing()).to_pylist()
    assert list(row) == ["prediction", "confidence", "p_1", "p_3", "p_5"]
    assert (row["prediction"], row["confidence"]) == ("5", row["p_5"])


@pytest.mark.parametrize(
    "name", ["model.json", "weights.safetensors", "vocabulary.parquet", "descriptions.parquet"]
)
@pytest.mark.parametrize("damage", ["delete", "truncate", "flip"])
def test_a_damaged_folder_is_refused_by_the_files_name(folder, name, damage):
    contents = bytearray((folder / name).read_bytes())
    contents[contents.find(b"hidden") if name == "model.json" else len(contents) // 2] ^= 1
    (folder / name).write_bytes(contents[:40] if damage == "truncate" else contents)
    if damage == "delete":
        (folder / name).unlink()
    with pytest.raises(InputError, match=name):
        Predictor(folder)


def test_a_newer_format_is_refused_by_its_number(folder):
    document = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(document | {"format": 99}))
    with pytest.raises(InputError, match=r"format 99.*Upgrade lgda"):
        Predictor(folder)
