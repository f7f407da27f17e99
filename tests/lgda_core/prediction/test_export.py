import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch

from lgda_core.errors import InputError
from lgda_core.prediction.classifier import Predictor
from lgda_core.prediction.exporting.export import export_model
from tests.corpus import tagged_rows
from tests.training_data import train_in

TEXTS = ["Superb, and cheap!", "", "it wasn't 好", "the courier was late and awful " * 30, "okay"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "rows", "changes"),
    [
        *((name, None, {}) for name in ("lgda", "msapa")),
        ("linear", tagged_rows(240), {}),
        ("linear", None, {"train.optimize": "mean_absolute_error"}),
        ("auto", None, {}),
    ],
)
def test_the_example_agrees_with_the_model_without_torch_or_lgda(tmp_path, model, rows, changes):
    train_in(tmp_path, model, torch.device("cpu"), {"train.epochs": 3} | changes, rows)
    classifier = Predictor(tmp_path / "model", "cpu")
    export_model(classifier, tmp_path / "export")

    # A Python that can import nothing but these two libraries.
    (tmp_path / "libraries").mkdir()
    for library in (np, onnxruntime):
        folder = Path(library.__file__).parent
        (tmp_path / "libraries" / folder.name).symlink_to(folder)
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "libraries")}
    command = [sys.executable, "-S", tmp_path / "export" / "predict.py", *TEXTS]
    printed = subprocess.check_output(command, env=environment, text=True)

    rows = [json.loads(line) for line in printed.splitlines()]
    assert [row["prediction"] for row in rows] == classifier.predict(TEXTS)
    np.testing.assert_allclose(
        [row["p"] for row in rows], classifier.predict_proba(TEXTS), atol=1e-4
    )

    with pytest.raises(InputError, match="not an empty folder"):
        export_model(classifier, tmp_path / "model")


def test_a_model_too_large_for_onnx_is_refused(tmp_path):
    train_in(tmp_path, "linear", torch.device("cpu"))
    classifier = Predictor(tmp_path / "model", "cpu")
    # A view of one number, which takes no memory.
    classifier.members["linear"].scorer.register_buffer("large", torch.zeros(1).expand(2**29))
    with pytest.raises(InputError, match=r"take 2\.0 GiB"):
        export_model(classifier, tmp_path / "export")
    assert not (tmp_path / "export").exists()
