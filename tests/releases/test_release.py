"""A released commit's workspace, models, champion, logged pyfunc and export, in today's code."""

import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import mlflow
import numpy as np
import pandas
import pytest
from click.testing import CliRunner
from huggingface_hub import ModelCard

import lgda
from lgda.cli import cli
from lgda_core.dataset.read import check_dataset
from lgda_core.settings.schema import ReadSettings
from tests.releases.record_release import RUNS, TEXTS

ARCHIVES = sorted(Path(__file__).parent.glob("release-*.tar.xz"))


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda path: path.name)
def release(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(request.param) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def then(release, monkeypatch):
    """What each run gave at the release. The test runs in the release's folder."""
    monkeypatch.chdir(release)
    return json.loads((release / "expected.json").read_bytes())["runs"]


@pytest.fixture(params=RUNS)
def name(request, then):
    if request.param not in then:
        pytest.skip("That release had no such model.")
    return request.param


def without_sentence_encoder(arguments):
    return arguments | {"settings": arguments["settings"] | {"auto.sentence_encoder": "none"}}


def run_example(export):
    printed = subprocess.check_output([sys.executable, Path(export, "predict.py"), *TEXTS])
    return [json.loads(line) for line in printed.splitlines()]


def test_its_models_predict_as_they_did(then, name):
    model = lgda.load(then[name]["model"])
    assert model.predict(TEXTS) == then[name]["predictions"]
    np.testing.assert_allclose(model.predict_proba(TEXTS), then[name]["probabilities"], atol=1e-3)


@pytest.mark.parametrize("name", list(RUNS)[:2])
def test_its_workspace_trains_as_well_again(then, prefect_url, name):
    facts = lgda.run(**without_sentence_encoder(then[name]["arguments"]))
    assert facts["metrics"] == pytest.approx(then[name]["metrics"], abs=0.06)
    assert set(facts) >= set(then[name]["keys"])


def test_its_audit_still_serves_as_corrections(then):
    reading = ReadSettings(corrections="audit.csv")
    assert check_dataset(Path("reviews.csv"), reading)["rows"]["usable"] == 240


def test_its_champion_loads_and_is_challenged_by_a_retraining(then, prefect_url):
    assert lgda.load("reviews@champion").predict(TEXTS) == then["auto"]["predictions"]
    facts = lgda.retrain(**without_sentence_encoder(then["auto"]["arguments"]), name="reviews")
    assert (facts["champion"], facts["evidence"]["against"], facts["inherited"]) == (1, 1, {})
    assert facts["evidence"]["champion"] == then["auto"]["metrics"]["macro_f1"]


def test_its_logged_pyfunc_loads_with_todays_package(then, release, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))  # MLflow adds the logged code to it.
    lgda.load("reviews@champion")  # Tells MLflow's database where the workspace is now.
    client = mlflow.MlflowClient(*[f"sqlite:///{release}/lgda-workspace/mlflow.db"] * 2)
    model = mlflow.pyfunc.load_model(client.get_model_version_download_uri("reviews", "1"))
    answers = model.predict(pandas.DataFrame({"text": TEXTS}))
    assert answers["prediction"].tolist() == then["auto"]["predictions"]


def test_its_export_runs_and_its_example_reads_a_new_export(then):
    arguments = ["export", then["auto"]["model"], "--out", "new-export"]
    CliRunner().invoke(cli, arguments, catch_exceptions=False)
    shutil.copy("export/predict.py", "new-export")
    for answers in map(run_example, ("export", "new-export")):
        assert [each["prediction"] for each in answers] == then["auto"]["predictions"]
        probabilities = [each["p"] for each in answers]
        np.testing.assert_allclose(probabilities, then["auto"]["probabilities"], atol=1e-3)


@pytest.mark.parametrize("reference", ["folder", "reviews@champion"])
def test_an_exports_card_has_the_scores_of_the_run_that_trained_it(then, reference, tmp_path):
    model = then["auto"]["model"] if reference == "folder" else reference
    CliRunner().invoke(cli, ["export", model, "--out", tmp_path / "out"], catch_exceptions=False)
    results = ModelCard.load(tmp_path / "out/README.md").data.eval_results
    scores = {each.metric_type: each.metric_value for each in results}
    assert scores.items() >= then["auto"]["metrics"].items()
    assert len(results[0].dataset_revision) == 32
