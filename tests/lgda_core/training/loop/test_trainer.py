import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from lgda_core.deadline import OutOfTimeError
from lgda_core.errors import RunError
from lgda_core.training.loop import trainer as trainer_module
from lgda_core.training.members.network import prepare_network
from tests.corpus import planted_rows
from tests.training_data import Countdown, make_job, make_training_data, train_in

CPU = torch.device("cpu")


def model_files(folder):
    return {path.name: path.read_bytes() for path in (folder / "model").iterdir()}


def make_trainer(folder, changes=None, rows=None):
    torch.manual_seed(0)
    data = make_training_data(folder, "lgda", changes, rows)
    return prepare_network(make_job(folder, "network", data, CPU))


def test_another_seed_gives_other_weights(tmp_path):
    for seed in (0, 1):
        train_in(tmp_path / str(seed), "lgda", CPU, {"train.seed": seed, "train.epochs": 1})
    assert model_files(tmp_path / "0") != model_files(tmp_path / "1")


def test_the_momentum_of_an_unused_word_never_becomes_subnormal(tmp_path, monkeypatch):
    monkeypatch.setattr(trainer_module, "_STEPS_BETWEEN_SWEEPS", 2)
    trainer = make_trainer(tmp_path)
    trainer.take_steps([np.arange(8)])
    momentum = trainer._step.optimizer.state[trainer.network.embedding.weight]["exp_avg"]
    momentum.fill_(1e-38)
    trainer.take_steps([np.arange(1)])
    assert momentum.any()
    assert momentum[momentum != 0].abs().min() > torch.finfo().tiny


@pytest.mark.parametrize("optimizer", ["adam", "adamw", "rmsprop", "sgd"])
def test_each_optimizer_learns_around_frozen_vectors(tmp_path, optimizer):
    rate = 0.05 if optimizer == "sgd" else 0.005
    changes = {"train.optimizer": optimizer, "train.learning_rate": rate, "train.warm_up": 10}
    changes |= {"train.freeze_vectors": True, "train.vector_scale": 0, "train.adversarial": 0.1}
    checks = train_in(tmp_path, "lgda", CPU, changes | {"train.epochs": 5})["checks"]
    assert checks[-1]["loss"] < checks[0]["loss"]
    kept = load_file(tmp_path / "model/weights.safetensors")["network/embedding.weight"]
    assert torch.equal(kept, load_file(tmp_path / "data/vectors.safetensors")["vectors"])


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(True, id="averaged"),
        pytest.param(False, id="not averaged", marks=pytest.mark.slow),
    ],
)
def undisturbed(request, tmp_path_factory):
    """The settings, checks and files of three epochs of 85 steps."""
    folder = tmp_path_factory.mktemp("undisturbed")
    changes = {"train.batch_size": 2, "train.epochs": 3, "train.average": request.param}
    return changes, train_in(folder, "lgda", CPU, changes)["checks"], model_files(folder)


@pytest.mark.parametrize("stop_at", [30, 86])
def test_a_stopped_run_goes_on_to_the_same_model(tmp_path, monkeypatch, stop_at, undisturbed):
    monkeypatch.setattr(trainer_module, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
    changes, checks, files = undisturbed

    def interrupt(done, total, note, check):
        if done >= stop_at:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_in(tmp_path / "stopped", "lgda", CPU, changes, progress=interrupt)
    resumed = train_in(tmp_path / "stopped", "lgda", CPU, changes)
    assert resumed["resumed_at_step"] >= stop_at
    assert resumed["checks"] == checks
    assert model_files(tmp_path / "stopped") == files


def test_a_time_limit_gives_a_model_and_more_time_gives_the_whole_one(tmp_path, undisturbed):
    changes, checks, files = undisturbed
    cut = train_in(tmp_path, "lgda", CPU, changes, deadline=Countdown(40))
    assert (cut["cut_short"], cut["best"]["step"]) == ("stopped after 40 steps", 40)
    assert model_files(tmp_path) != files
    shutil.rmtree(tmp_path / "model")
    resumed = train_in(tmp_path, "lgda", CPU, changes)
    assert (resumed["resumed_at_step"], resumed["checks"]) == (40, checks)
    assert "cut_short" not in resumed
    assert model_files(tmp_path) == files


def test_a_few_steps_are_no_model(tmp_path):
    with pytest.raises(OutOfTimeError):
        train_in(tmp_path, "lgda", CPU, deadline=Countdown(3))


def test_a_truncated_checkpoint_starts_training_afresh(tmp_path):
    train_in(tmp_path / "whole", "lgda", CPU, {"train.epochs": 1})
    checkpoint = (tmp_path / "whole/scratch/network/checkpoint.pt").read_bytes()
    (tmp_path / "cut/scratch/network").mkdir(parents=True)
    (tmp_path / "cut/scratch/network/checkpoint.pt").write_bytes(checkpoint[:-100])
    assert train_in(tmp_path / "cut", "lgda", CPU, {"train.epochs": 1})["resumed_at_step"] == 0
    assert model_files(tmp_path / "cut") == model_files(tmp_path / "whole")


def test_training_stops_early_halves_its_rate_and_keeps_the_best_weights(tmp_path):
    rows = planted_rows(240)
    for index, row in enumerate(rows):  # Nothing that training learns holds on validation rows.
        if row["split"] == "validation":
            row["label"] = rows[index + 1]["label"]
    trainer = make_trainer(tmp_path, {"train.epochs": 100, "train.learning_rate": 0.005}, rows)
    trainer.fit()
    best, last = trainer.state.best(), trainer.state.checks[-1]
    assert best["epoch"] < last["epoch"] < 20
    assert last["learning_rate"] <= 0.0025
    assert trainer.validator(trainer.best_network) == {
        name: best[name] for name in ("loss", "score")
    }


def test_a_loss_that_is_nan_from_the_start_names_the_learning_rate(tmp_path):
    with pytest.raises(RunError, match=r"NaN.*train\.learning_rate"):
        train_in(tmp_path, "lgda", CPU, {"train.learning_rate": 1e30})
    assert not (tmp_path / "model").exists()


def test_a_loss_that_turns_nan_later_keeps_the_best_weights_from_before(tmp_path):
    trainer = make_trainer(tmp_path)

    def ruin_after_two_validations(done, total, note, check):
        if len(trainer.state.checks) == 2:
            trainer.state.learning_rate = 1e30

    trainer.fit(ruin_after_two_validations)
    assert trainer.state.diverged
    assert trainer.validator(trainer.best_network)["loss"] == trainer.state.best()["loss"]


def test_training_leaves_the_callers_random_numbers_alone(tmp_path):
    before = torch.get_rng_state()
    train_in(tmp_path, "lgda", CPU, {"train.epochs": 1})
    assert torch.equal(torch.get_rng_state(), before)
