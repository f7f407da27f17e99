"""Every network, as a row of parts. This file needs no torch, so that `lgda models` is instant."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from lgda_core.errors import InputError, suggestion
from lgda_core.settings.schema import ModelSettings, Settings, Task

Encoder = Literal["residual_bigru", "bilstm", "convolutions"]


@dataclass(frozen=True)
class Preset:
    task: Task
    paper: Literal["LGDA", "MSAPA"]
    role: Literal["model", "baseline", "ablation"]
    # Each encoder gets its own pair of attentions, and a gate joins two encoders.
    encoders: tuple[Encoder, ...]
    rectified_queries: bool = False


PRESETS: Mapping[str, Preset] = {
    "lgda": Preset("single", "LGDA", "model", ("residual_bigru",), rectified_queries=True),
    "msapa": Preset("multi", "MSAPA", "model", ("bilstm", "convolutions")),
}

PARTS = ("linear", "network", "pretrained")
MODEL_NAMES = ("auto", "linear", *PRESETS)
# The network within `auto`.
AUTO: Mapping[Task, str] = {"single": "lgda", "multi": "msapa"}

_TASK_IN_WORDS = {"single": "one label a text", "multi": "many labels a text"}


def list_models() -> list[dict[str, str | None]]:
    models: list[dict[str, str | None]] = [
        {"name": "auto", "task": "both", "paper": None, "role": "model"},
        {"name": "linear", "task": "both", "paper": None, "role": "baseline"},
    ]
    for name, preset in PRESETS.items():
        models.append(
            {"name": name, "task": preset.task, "paper": preset.paper, "role": preset.role}
        )
    return models


def require_known_model(name: str) -> None:
    if name not in MODEL_NAMES:
        raise InputError(f"There is no model {name!r}. {suggestion(name, MODEL_NAMES)}")


def require_fitting_model(name: str, task: Task) -> None:
    if name in PRESETS and PRESETS[name].task != task:
        fitting = [model["name"] for model in list_models() if model["task"] in (task, "both")]
        raise InputError(
            f"The model {name} is for {_TASK_IN_WORDS[PRESETS[name].task]}, but the data has "
            f"{_TASK_IN_WORDS[task]}. Models that fit: {', '.join(map(str, fitting))}. "
            "If the data was misjudged, set --task."
        )


def parts_of(settings: Settings) -> list[str]:
    """The parts that a run trains."""
    has_encoder = bool(settings.encoder.name)
    match settings.model.name:
        case "linear":
            return ["linear"]
        case "auto":
            return list(PARTS) if has_encoder else ["linear", "network"]
        case _:
            return ["pretrained"] if has_encoder else ["network"]


def is_calibrated(name: str) -> bool:
    """The papers' models keep the probabilities that they were trained to give."""
    return name not in PRESETS


def network_settings(settings: ModelSettings, task: Task) -> ModelSettings:
    return replace(settings, name=AUTO[task]) if settings.name == "auto" else settings
