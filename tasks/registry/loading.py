"""Find a model, by its folder or its registered name."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lgda.environment import quieten_libraries
from lgda.tasks.runtime.workspace import LATEST_MODEL, workspace_path
from lgda_core.errors import InputError
from lgda_core.prediction.classifier import Predictor

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion


def model_folder(model: str | Path, workspace: str | Path | None) -> Path | None:
    """Return the model's folder, or None if `model` is a registered name."""
    folder = Path(os.path.expanduser(model))  # noqa: PTH111 - Path's raises on an unknown user.
    if folder.exists():
        return folder
    if model == "latest":
        return _latest_model(workspace)
    if "@" not in str(model) or os.sep in str(model):
        raise InputError(
            f"There is no model at {model}. Give the folder that `lgda run` printed, "
            "the word latest, or a registered name such as reviews@champion."
        )
    return None


def _latest_model(workspace: str | Path | None) -> Path:
    root = workspace_path(workspace)
    note = root / LATEST_MODEL
    if not note.is_file() or not (folder := root / note.read_text(encoding="utf-8")).is_dir():
        raise InputError(
            f"The workspace {root} has no latest model. Train one with lgda run, or name the "
            "workspace that has it with --workspace."
        )
    return folder


@dataclass(frozen=True)
class OpenedModel:
    name: str  # A folder as it was given, or a registered name with its version's number.
    classifier: Predictor
    version: "ModelVersion | None" = None

    @property
    def number(self) -> int | None:
        return int(self.version.version) if self.version else None


def open_model(model: str | Path, device: str, workspace: str | Path | None) -> OpenedModel:
    if folder := model_folder(model, workspace):
        return OpenedModel(str(folder if model == "latest" else model), Predictor(folder, device))
    quieten_libraries()
    from lgda.tasks.registry.registered import open_registered  # A folder loads without MLflow.

    name, _, which = str(model).rpartition("@")
    with (
        open_registered(name, workspace, to_read=True) as registered,
        tempfile.TemporaryDirectory() as scratch,
    ):
        version = registered.require(which)
        classifier = Predictor(registered.download(version, Path(scratch)), device)
    return OpenedModel(f"{name}@{version.version}", classifier, version)
