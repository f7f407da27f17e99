"""Models on planted rows, each trained once for all the tests of a process."""

import tempfile
from functools import cache
from pathlib import Path

import torch

from lgda_core.prediction.classifier import Predictor
from tests.corpus import planted_rows, tagged_rows
from tests.training_data import train_in

_HOME = tempfile.TemporaryDirectory()


@cache
def model_folder(task):
    """A linear model, with 300 validation rows."""
    rows = (planted_rows if task == "single" else tagged_rows)(2_100)
    train_in(Path(_HOME.name, task), "linear", torch.device("cpu"), rows=rows)
    return Path(_HOME.name, task, "model")


def saved_model(task="single"):
    return Predictor(model_folder(task), "cpu")
