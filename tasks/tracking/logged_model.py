"""A model folder as an MLflow pyfunc, which `mlflow models serve` runs."""

import json
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas
from mlflow import MlflowClient, pyfunc
from mlflow.entities import LoggedModelOutput
from mlflow.models import Model, ModelSignature
from mlflow.types.schema import Array, ColSpec, DataType, ParamSchema, ParamSpec, Schema

import lgda_core
from lgda_core.artifacts import TrainedModel
from lgda_core.personal_data import redaction
from lgda_core.training.members.table import MEMBER_BY_NAME

# All that prediction imports, with the package's own code logged beside the model.
_REQUIREMENTS = ("torch", "numpy", "pyarrow", "safetensors", "pandas")
# A parameter needs a default of its own type, so 0 stands for "not asked for".
_PARAMS = ParamSchema(
    [
        ParamSpec("precision", DataType.double, 0.0),
        ParamSpec("per_label", DataType.boolean, False),
        ParamSpec("top", DataType.long, 0),
        ParamSpec("unfamiliar", DataType.boolean, False),
    ]
)


def log_model(
    client: MlflowClient,
    experiment_id: str,
    run_id: str,
    model: TrainedModel,
    parameters: dict[str, str],
    record: Path,
) -> str:
    """Give the model's id. The record of its rows goes with it, as it may outlive its run."""
    card = json.loads((model.model / "model.json").read_bytes())["card"]
    requirements = list(_REQUIREMENTS)
    if card["tokenize"]["tokenizer"] == "stanza":
        requirements += ["stanza", "platformdirs"]
    if card.get("redact"):
        requirements += redaction.PACKAGES
    for name in model.report["used"]:
        requirements += MEMBER_BY_NAME[name].packages
    logged = client.create_logged_model(experiment_id, "model", run_id, params=parameters)
    with tempfile.TemporaryDirectory() as temporary:
        pyfunc.save_model(
            path=temporary,
            loader_module="lgda_core.prediction.pyfunc",
            data_path=str(model.model),
            code_paths=[str(Path(lgda_core.__file__).parent)],
            mlflow_model=Model(run_id=run_id, model_id=logged.model_id),
            signature=_signature(card),
            input_example=pandas.DataFrame({"text": ["A text to classify."]}),
            # A local version such as +cpu names a build that no public index has.
            pip_requirements=[f"{name}=={version(name).split('+')[0]}" for name in requirements],
        )
        shutil.copy(record, temporary)
        client.log_model_artifacts(logged.model_id, temporary)
    client.finalize_logged_model(logged.model_id, "READY")
    client.log_outputs(run_id, [LoggedModelOutput(logged.model_id, step=0)])
    return logged.model_id


def _signature(card: dict[str, Any]) -> ModelSignature:
    """Either `text` or the columns that the model was trained on will do."""
    names = list(dict.fromkeys(["text", *card["text_columns"]]))
    if len(names) > 1:
        # MLflow can then give a bare list of texts no name, and passes it as column 0.
        names.insert(0, 0)
    inputs = [ColSpec(DataType.string, name, required=len(names) == 1) for name in names]
    labels = Array(DataType.string)
    prediction = DataType.string if card["task"] == "single" else labels
    with_probability = [] if card["blend"].get("shortlists") else card["label_counts"]
    outputs = [
        ColSpec(prediction, "prediction"),
        ColSpec(DataType.double, "confidence"),
        ColSpec(DataType.boolean, "accepted", required=False),
        ColSpec(DataType.string, "accepted_label", required=False),
        ColSpec(labels, "top", required=False),
        ColSpec(Array(DataType.double), "top_probabilities", required=False),
        ColSpec(DataType.double, "familiarity", required=False),
        ColSpec(DataType.boolean, "unfamiliar", required=False),
        ColSpec(prediction, "prediction_name", required=False),
        *(ColSpec(DataType.double, f"p_{label}") for label, _ in with_probability),
    ]
    return ModelSignature(Schema([*inputs]), Schema([*outputs]), _PARAMS)
