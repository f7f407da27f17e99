"""Find a model, by its folder or its registered name, and label a file with it."""

import os
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from lgda.environment import quieten_libraries
from lgda_core.console import say, showing_progress
from lgda_core.errors import InputError
from lgda_core.prediction.classifier import Predictor
from lgda_core.prediction.routing import Routing
from lgda_core.settings.schema import ReadSettings

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion


def model_folder(model: str | Path) -> Path | None:
    """Return the model's folder, or None if `model` is a registered name."""
    folder = Path(os.path.expanduser(model))  # noqa: PTH111 - Path's raises on an unknown user.
    if folder.exists():
        return folder
    if "@" not in str(model) or os.sep in str(model):
        raise InputError(
            f"There is no model at {model}. Give the folder that `lgda run` printed, "
            "or a registered name such as reviews@champion."
        )
    return None


@dataclass(frozen=True)
class OpenedModel:
    name: str  # A folder as it was given, or a registered name with its version's number.
    classifier: Predictor
    version: "ModelVersion | None" = None


def open_model(model: str | Path, device: str, workspace: str | Path | None) -> OpenedModel:
    if folder := model_folder(model):
        return OpenedModel(str(model), Predictor(folder, device))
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


def load_model(model: str | Path, device: str, workspace: str | Path | None) -> Predictor:
    return open_model(model, device, workspace).classifier


def predict_file(
    model: str,
    data: str,
    out: Path,
    routing: Routing,
    explain: bool,
    reading: ReadSettings,
    device: str,
    workspace: str | None,
) -> int:
    """Write the predictions for `data` to `out`, and return the number of rows."""
    from lgda.tasks.cache.sources import locate_data  # Loading a model needs none of the readers.
    from lgda_core.dataset.predictions import check_output, write_predictions

    source = locate_data(data, reading.query)
    check_output(source, out)
    classifier = load_model(model, device, workspace)
    routing.check(classifier.card)
    if warning := routing.warning(classifier.card):
        say(f"Warning: {warning}")
    with showing_progress("predict") as progress:
        return write_predictions(
            source,
            reading,
            out,
            partial(classifier.route, routing=routing),
            trained_on=classifier.card.text_columns,
            progress=progress,
            annotate=classifier.add_evidence if explain else None,
        )
