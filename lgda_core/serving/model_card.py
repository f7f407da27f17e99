"""An export's README.md, in the Hugging Face Hub's format. It quotes no text of the data."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from huggingface_hub import EvalResult, ModelCardData
from jinja2 import Template

from lgda_core.prediction.classifier import Predictor

_TASK = "text-classification"
_LABELS_LISTED = 100


@dataclass(frozen=True)
class Origin:
    """Which model it is, and what its training run logged, where that is known."""

    name: str
    version: int | None = None
    data: str = ""
    rows: int = 0
    digest: str = ""
    measured_on: str = ""
    scores: dict[str, tuple[float, float, float]] = field(default_factory=dict)  # With intervals.


def write_model_card(model: Predictor, origin: Origin, has_server: bool, path: Path) -> None:
    encoders = [each.record for each in model.members.values() if hasattr(each, "record")]
    results = [
        EvalResult(
            task_type=_TASK,
            dataset_type=origin.data,
            dataset_name=origin.data,
            dataset_revision=origin.digest,
            dataset_split=origin.measured_on,
            metric_type=name,
            metric_value=score,
            metric_args={"interval_95": interval},
        )
        for name, (score, *interval) in origin.scores.items()
    ]
    header = ModelCardData(
        model_name=origin.name,
        pipeline_tag=_TASK,
        library_name="onnx",
        tags=["lgda", *(["multi-label"] if model.task == "multi" else [])],
        base_model=[each.name for each in encoders if each.revision] or None,
        eval_results=results or None,
    )
    template = Template(Path(__file__).with_suffix(".md").read_text("utf-8"), trim_blocks=True)
    text = template.render(
        header=header.to_yaml(),
        origin=origin,
        model=model,
        labels=json.dumps(model.labels[:_LABELS_LISTED], ensure_ascii=False),
        is_cut=len(model.labels) > _LABELS_LISTED,
        encoders=encoders,
        has_server=has_server,
        code=_as_code,
    )
    path.write_text(text, encoding="utf-8")


def _as_code(name: str) -> str:
    """In a code span, a name is neither Markdown nor HTML."""
    return "`" + re.sub(r"[`\s]", " ", name) + "`"
