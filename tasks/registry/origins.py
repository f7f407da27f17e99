"""What a model's training run logged of its data and scores, for an export's model card."""

import json
from dataclasses import replace
from pathlib import Path

from mlflow.entities import Run

from lgda.tasks.registry.loading import OpenedModel
from lgda.tasks.registry.model_runs import training_run
from lgda.tasks.registry.registered import has_registry
from lgda.tasks.runtime.mlflow_store import mlflow_client
from lgda.tasks.runtime.workspace import Workspace
from lgda.tasks.tracking.log_run import MEASURED_TAG
from lgda_core.artifacts import TrainedModel
from lgda_core.console import warn
from lgda_core.errors import RunError
from lgda_core.serving.model_card import Origin


def find_origin(model: OpenedModel, workspace: str | Path | None) -> Origin:
    if model.version:
        origin = Origin(model.version.name, model.number)
    else:
        folder = Path(model.name).expanduser().resolve()
        origin, model = Origin(folder.name), replace(model, name=str(folder))
        if folder.name != TrainedModel.model.name:  # The run's scores are not its linear model's.
            return origin
        homes = (each for each in folder.parents if (each / "workspace.json").exists())
        workspace = next(homes, workspace)
    if not has_registry(workspace):
        return origin
    try:
        with mlflow_client(Workspace(workspace, to_read=True)) as client:
            run = training_run(client, model)
    except RunError as error:
        warn(f"The model card has no scores. {str(error).partition('. ')[0]}.")
        return origin
    return _with_run(origin, run) if run else origin


def _with_run(origin: Origin, run: Run) -> Origin:
    if not (run.inputs and run.inputs.dataset_inputs):
        return origin
    data, logged = run.inputs.dataset_inputs[0].dataset, run.data.metrics
    scores = {
        name: (score, logged[f"interval/{name}_low"], logged[f"interval/{name}_high"])
        for name, score in sorted(logged.items())
        if f"interval/{name}_low" in logged
    }
    return replace(
        origin,
        data=data.name,
        rows=json.loads(str(data.profile))["num_rows"],
        digest=data.digest,
        measured_on=run.data.tags.get(MEASURED_TAG, "test rows"),
        scores=scores,
    )
