"""--time-limit, and members side by side. No test here depends on the machine's speed."""

import time
from pathlib import Path

import pytest

import lgda
from lgda_core.pipeline import pipeline, runner
from lgda_core.plan import costs
from lgda_core.training.loop.trainer import Trainer
from tests.corpus import QUICK, planted_rows, write_rows


def weights(facts):
    return (Path(facts["model"]) / "weights.safetensors").read_bytes()


def test_more_time_goes_on_to_the_model_of_a_run_without_a_limit(first_run, tmp_path, monkeypatch):
    def run():
        options = {"settings": QUICK, "workspace": tmp_path, "until": "train"}
        return lgda.run(first_run[0] / "reviews.csv", time_limit="1h", **options)

    with monkeypatch.context() as patch:
        patch.setattr(costs, "_WORD2VEC_A_TOKEN", 1e9)
        first = run()
    assert first["parts"] == {"linear": "ran"}
    assert first["cut_short"] == "The time limit cut training short: the network was left out."

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "_seconds_for_steps", lambda self, deadline: 29 - self.state.steps)
        second = run()
    assert second["parts"] == {"linear": "cached", "network": "ran"}
    assert "the network stopped after 30 steps" in second["warnings"][-1]

    third = run()
    assert third["parts"] == {"linear": "cached", "network": "ran"}
    assert third["reasons"] == {"train": "a time limit cut the last run short"}
    assert "cut_short" not in third
    assert weights(third) == weights(first_run[1])


def test_the_linear_model_starts_before_word2vec_ends_and_changes_nothing(
    first_run, tmp_path, monkeypatch
):
    from lgda_core.vectors import embed

    train_word2vec, deadline = embed.train_word2vec, time.monotonic() + 120

    def after_the_baseline(*arguments):
        while not list(tmp_path.glob("store/linear/*/manifest.json")):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return train_word2vec(*arguments)

    for module in (pipeline, runner):
        monkeypatch.setattr(module, "has_room_for_two", lambda: True)
    monkeypatch.setattr(embed, "train_word2vec", after_the_baseline)
    facts = lgda.run(
        first_run[0] / "reviews.csv", settings=QUICK, workspace=tmp_path, until="train"
    )
    assert facts["parts"] == {"linear": "ran", "network": "ran"}
    assert Path(facts["model"]).parent.name == Path(first_run[1]["model"]).parent.name
    assert weights(facts) == weights(first_run[1])


def test_a_limit_that_is_too_short_is_refused_before_a_workspace_is_made(tmp_path):
    data = write_rows(tmp_path / "reviews.csv", planted_rows(240))
    with pytest.raises(lgda.InputError, match="too short for even the quickest model"):
        lgda.run(data, time_limit=0.5, workspace=tmp_path / "workspace")
    assert not (tmp_path / "workspace").exists()
